package io.topoplan.audit.internal.join;

import com.google.common.collect.Sets;
import io.topoplan.audit.internal.facts.Allocation;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.NcclLog;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.json.internal.Observations;
import io.topoplan.json.internal.Observations.Use;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.DeviceNumbers;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Deduces which GPUs each job owns from the GPUs that its ranks use. */
final class RankAllocations {
  private RankAllocations() {}

  static List<Allocation> find(Inputs inputs, NcclLog log, List<ObservedRank> all) {
    List<Allocation> allocations = new ArrayList<>();
    Set<GpuId> busy =
        inputs.node.map(node -> busyNow(node, inputs.observations, all)).orElse(Set.of());
    // Several communicators in a log may belong to one job, which then owns all their GPUs.
    boolean showsOneWholeJob = log.showsAllRanks() && log.communicators().size() < 2;
    for (List<ObservedRank> ranks : ObservedRank.localJobs(all)) {
      ObservedRank first = ranks.get(0);
      List<GpuId> gpus =
          ranks.stream().flatMap(rank -> rank.gpus().stream()).distinct().sorted().toList();
      // Programs that merely share a parent shell do not form a job.
      boolean together =
          ranks.size() == 1
              || first.origin() != ObservedRank.Origin.PROCESS
              || ranks.stream().allMatch(rank -> rank.localRank().isPresent())
              || first.runsNccl();
      if (first.node().isPresent()
          && together
          && ranks.stream().noneMatch(rank -> rank.gpus().isEmpty())
          && (first.origin() != ObservedRank.Origin.LOG || showsOneWholeJob)) {
        String host = first.host().map(name -> " on " + name).orElse("");
        allocations.add(
            new Allocation(
                /* bySlurm= */ false,
                ranks.stream().flatMap(rank -> rank.subject().stream()).toList(),
                first.node().get(),
                Optional.empty(),
                gpus,
                Sets.difference(busy, Set.copyOf(gpus)).immutableCopy(),
                ranks.stream().anyMatch(ObservedRank::inferred),
                "the job has " + DeviceNumbers.gpus(gpus) + host));
      }
    }
    return allocations;
  }

  /** Returns the GPUs that the driver, or a running rank, shows to be in use. */
  private static Set<GpuId> busyNow(
      Topology node, Optional<Observations> observations, List<ObservedRank> ranks) {
    List<Use> uses = observations.flatMap(Observations::uses).orElse(List.of());
    Set<GpuId> busy = new HashSet<>(Hardware.gpusAt(node, uses.stream().map(Use::gpu).toList()));
    ranks.stream()
        .filter(rank -> rank.origin() == ObservedRank.Origin.PROCESS)
        .forEach(rank -> busy.addAll(rank.gpus()));
    return busy;
  }
}
