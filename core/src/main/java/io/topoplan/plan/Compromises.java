package io.topoplan.plan;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.internal.DeviceNumbers;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Lists what a plan gave up, under the ids of the audit's rules. */
final class Compromises {
  private final List<Rank> ranks;
  private final CpuAssignment cpus;
  private final CpuSet freeCpus;
  private final List<Compromise> found = new ArrayList<>();

  Compromises(List<Rank> ranks, CpuAssignment cpus, CpuSet freeCpus) {
    this.ranks = ranks;
    this.cpus = cpus;
    this.freeCpus = freeCpus;
  }

  List<Compromise> of(GpuChoice choice, Supplier<Selection> onIdleNode) {
    Multiset<GpuId> users = HashMultiset.create();
    ranks.forEach(rank -> users.addAll(rank.gpus()));
    add(
        "duplicate-gpu",
        rank -> users.count(rank.gpus().get(0)) > 1,
        "GPUs are shared by %s, as asked. NCCL refuses that within one communicator.");
    add(
        "rank-cpu-starved",
        rank ->
            rank.cpus().isPresent()
                && (cpus.share() == 1 || cpus.sharing() != CpuAssignment.Sharing.NOTHING),
        "All threads of %s must take turns on one core each.");
    add(
        "rank-cpu-overlap",
        rank -> rank.cpus().isPresent() && cpus.sharing() != CpuAssignment.Sharing.NOTHING,
        "There are too few "
            + (cpus.sharing() == CpuAssignment.Sharing.CPUS ? "CPUs" : "cores")
            + " for %s, so some are shared.");
    add(
        "cpuset-misses-gpu",
        rank -> !cpus.near(rank.rank()).isEmpty() && !cpus.near(rank.rank()).intersects(freeCpus),
        "No free CPU is near the GPUs of %s.");
    add(
        "rank-cpu-remote",
        rank -> cpus.isRemote(rank.rank()),
        "Local cores ran out for %s; the nearest others were taken.");
    add(
        "rank-unbound",
        rank -> rank.cpus().isEmpty(),
        "No CPUs are bound for %s: which are near is unknown.");
    if (choice.weakestLink().filter(link -> !link.pathClass().isFabric()).isPresent()
        && onIdleNode.get() instanceof GpuChoice idle
        && idle.weakestLink().orElseThrow().pathClass().isFabric()) {
      add(
          "gpu-set-suboptimal",
          rank -> true,
          "The ring of %s crosses PCIe, while that of "
              + DeviceNumbers.gpus(idle.gpus())
              + " would not.");
    }
    return found;
  }

  private void add(String rule, Predicate<Rank> concerns, String text) {
    List<Integer> concerned = ranks.stream().filter(concerns).map(Rank::rank).toList();
    if (!concerned.isEmpty()) {
      found.add(Compromise.of(rule, concerned, text.replace("%s", Phrases.ranks(concerned))));
    }
  }
}
