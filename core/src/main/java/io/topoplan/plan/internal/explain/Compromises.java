package io.topoplan.plan.internal.explain;

import io.topoplan.model.GpuId;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.model.internal.LinkRates;
import io.topoplan.model.internal.RangeList;
import io.topoplan.plan.Compromise;
import io.topoplan.plan.GpuChoice;
import io.topoplan.plan.GpuRequest;
import io.topoplan.plan.internal.cpu.CpuAssignment;
import io.topoplan.plan.internal.hosts.PlannedHost;
import io.topoplan.plan.internal.node.NodeLayout;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Lists what a plan gave up. */
public final class Compromises {
  /** What can be given up, with the id of the audit rule that would find it. */
  private enum Shortfall {
    SHARED_GPU(
        "duplicate-gpu",
        "GPUs are shared by %s, as asked. NCCL refuses that within one communicator."),
    ONE_CORE(
        "rank-cpu-starved", "One core is all there is for %s, so each rank's threads take turns."),
    SHARED_CORES("rank-cpu-overlap", "There are too few cores for %s, so some are shared."),
    SHARED_CPUS("rank-cpu-overlap", "There are too few CPUs for %s, so some are shared."),
    NO_NEAR_CPU("cpuset-misses-gpu", "No free CPU is near the GPUs of %s."),
    REMOTE_CORES("rank-cpu-remote", "Local cores ran out for %s; the nearest others were taken."),
    UNBOUND("rank-unbound", "No CPUs are bound for %s: which are near is unknown."),
    SPLIT_GROUPS(
        "gpu-set-suboptimal",
        "The tensor groups of %s cross the network: no NVLink domains have room for them whole."),
    RING_ON_PCIE("gpu-set-suboptimal", "The ring of %s crosses PCIe, while that of %s would not.");

    final String rule;
    final String format;

    Shortfall(String rule, String format) {
      this.rule = rule;
      this.format = format;
    }
  }

  /**
   * A compromise without its ranks. Only {@link Shortfall#RING_ON_PCIE} has better GPUs to name.
   */
  private record Loss(Shortfall kind, List<GpuId> betterGpus) {}

  private Compromises() {}

  /** Takes also the ranks whose tensor groups the network divides. */
  public static List<Compromise> of(
      List<PlannedHost> parts, int[] rankInSlot, List<Integer> inSplitGroups) {
    Map<NodeLayout, Map<Loss, List<Integer>>> byLayout = new HashMap<>();
    Map<Loss, List<Integer>> ranks = new LinkedHashMap<>();
    for (PlannedHost part : parts) {
      byLayout
          .computeIfAbsent(part.layout(), unused -> slotsByLoss(part))
          .forEach(
              (loss, slots) ->
                  slots.forEach(
                      slot ->
                          ranks
                              .computeIfAbsent(loss, unused -> new ArrayList<>())
                              .add(rankInSlot[part.firstSlot() + slot])));
    }
    if (!inSplitGroups.isEmpty()) {
      ranks.put(new Loss(Shortfall.SPLIT_GROUPS, List.of()), inSplitGroups);
    }
    return ranks.entrySet().stream()
        .map(entry -> describe(entry.getKey(), entry.getValue().stream().sorted().toList()))
        .toList();
  }

  public static Compromise ofSplitGroups(List<Integer> ranks) {
    return describe(new Loss(Shortfall.SPLIT_GROUPS, List.of()), ranks);
  }

  /** Returns the same compromise for other ranks. */
  public static Compromise renumbered(Compromise loss, List<Integer> ranks) {
    return Compromise.of(loss.rule(), ranks, loss.text().replace(name(loss.ranks()), name(ranks)));
  }

  private static String name(List<Integer> ranks) {
    return (ranks.size() == 1 ? "rank " : "ranks ")
        + RangeList.of(ranks.stream().mapToInt(Integer::intValue));
  }

  private static Map<Loss, List<Integer>> slotsByLoss(PlannedHost part) {
    List<GpuId> better = betterGpus(part);
    Map<Loss, List<Integer>> found = new LinkedHashMap<>();
    for (Shortfall kind : Shortfall.values()) {
      List<Integer> slots =
          IntStream.range(0, part.layout().slots.size())
              .filter(slot -> applies(kind, part, slot, better))
              .boxed()
              .toList();
      if (!slots.isEmpty()) {
        found.put(new Loss(kind, kind == Shortfall.RING_ON_PCIE ? better : List.of()), slots);
      }
    }
    return found;
  }

  private static boolean applies(
      Shortfall kind, PlannedHost part, int slot, List<GpuId> betterGpus) {
    List<NodeLayout.Slot> slots = part.layout().slots;
    CpuAssignment cpus = part.layout().cpus;
    boolean bound = slots.get(slot).cpus().isPresent();
    return switch (kind) {
      case SPLIT_GROUPS -> false;
      case SHARED_GPU ->
          part.capacity().job.wantsWholeGpus()
              && slots.stream().filter(other -> other.gpus().equals(slots.get(slot).gpus())).count()
                  > 1;
      case ONE_CORE ->
          bound
              && part.capacity().job.wantsGpus()
              && (cpus.share() == 1 || cpus.sharing() != CpuAssignment.Sharing.NOTHING);
      case SHARED_CORES -> bound && cpus.sharing() == CpuAssignment.Sharing.CORES;
      case SHARED_CPUS -> bound && cpus.sharing() == CpuAssignment.Sharing.CPUS;
      case NO_NEAR_CPU ->
          !cpus.near(slot).isEmpty() && !cpus.near(slot).intersects(part.capacity().supply.cpus);
      case REMOTE_CORES -> cpus.lacksNearCores(slot);
      case UNBOUND -> !bound;
      case RING_ON_PCIE -> !betterGpus.isEmpty();
    };
  }

  /**
   * Returns as many GPUs of the idle node whose ring stays on the GPU fabric, if the chosen ring
   * does not.
   */
  private static List<GpuId> betterGpus(PlannedHost part) {
    GpuChoice chosen = part.layout().choice;
    return chosen.weakestLink().isPresent()
            && !part.capacity().job.wantsMig()
            && part.capacity()
                    .node
                    .chooseGpus(
                        GpuRequest.builder(chosen.gpus().size())
                            .hosts(part.capacity().usesNics(part.layout().slots.size()) ? 2 : 1)
                            .build())
                instanceof GpuChoice idle
            && LinkRates.avoidsPcie(idle.weakestLink().orElseThrow(), chosen.weakestLink().get())
        ? idle.gpus()
        : List.of();
  }

  private static Compromise describe(Loss loss, List<Integer> ranks) {
    return Compromise.of(
        loss.kind().rule,
        ranks,
        loss.kind().format.formatted(name(ranks), DeviceNumbers.gpus(loss.betterGpus())));
  }
}
