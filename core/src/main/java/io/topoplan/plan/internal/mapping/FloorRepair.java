package io.topoplan.plan.internal.mapping;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Rearranges the ranks inside each host on which a mapping has put a heavy flow below the floor.
 */
final class FloorRepair {
  private static final long MAX_BRANCHES = 200_000;

  /** The rank of each slot, after the repair. */
  final int[] order;

  boolean moved;

  /** Whether every host now keeps the floor. */
  boolean kept = true;

  /** Whether no cheaper repair exists. */
  boolean proved = true;

  FloorRepair(TrafficGraph graph, SlotTree slots, int[] mapped) {
    this.order = mapped.clone();
    int[] scratch = new int[graph.size];
    Map<QuadraticAssignment, HostTraffic.Fit> fits = new HashMap<>();
    for (SlotTree.Span host : slots.hosts) {
      if (host.interior().hasPathsBelowFloor()) {
        int[] ranks = Arrays.copyOfRange(mapped, host.first(), host.end());
        HostTraffic traffic = HostTraffic.among(graph, ranks, scratch);
        QuadraticAssignment problem = traffic.problem(host.interior());
        if (!problem.keepsFloor(IntStream.range(0, ranks.length).toArray())) {
          apply(
              fits.computeIfAbsent(
                  problem, unused -> traffic.fit(host.interior(), Long.MAX_VALUE, MAX_BRANCHES)),
              ranks,
              host.first());
        }
      }
    }
  }

  private void apply(HostTraffic.Fit fit, int[] ranks, int firstSlot) {
    int[] slotOf = fit.slotOf();
    moved = true;
    kept &= slotOf != null;
    proved &= fit.branchesLeft() >= 0;
    for (int i = 0; slotOf != null && i < ranks.length; i++) {
      order[firstSlot + slotOf[i]] = ranks[i];
    }
  }
}
