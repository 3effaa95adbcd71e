package io.topoplan.plan.internal.gpu;

import com.google.common.math.LongMath;
import com.google.common.primitives.Longs;
import io.topoplan.model.PathClass;
import io.topoplan.plan.internal.mapping.CostNode;
import io.topoplan.plan.internal.mapping.HostTraffic;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The cost of the best mapping of a host's traffic onto a set, negated. It rejects a set on which
 * no mapping keeps the floor, and one that costs more than a set that it has already seen.
 */
final class TrafficCriterion implements Criterion {
  private final GpuTable gpus;
  private final HostTraffic traffic;
  private final @Nullable PathClass floor;
  private final Map<CostNode.Interior, Long> known = new HashMap<>();
  private final long branchesForOne;
  private long branchesLeft;
  private long least = Long.MAX_VALUE;
  private boolean proved = true;

  TrafficCriterion(GpuTable gpus, HostTraffic traffic, @Nullable PathClass floor, long branches) {
    this.gpus = gpus;
    this.traffic = traffic;
    this.floor = floor;
    this.branchesLeft = branches;
    this.branchesForOne = Math.max(traffic.ranks(), branches / 4);
  }

  /** Returns whether every search for a mapping ran to its end. */
  boolean proved() {
    return proved;
  }

  @Override
  public long bound(int[] set) {
    return traffic.isMostlyInside() ? -traffic.leastCost(slots(set)) : 0;
  }

  @Override
  public long value(int[] set) {
    return known.computeIfAbsent(slots(set), this::search);
  }

  private long search(CostNode.Interior slots) {
    // Once the budget is spent, a set still gets the branches of one descent.
    long branches = Longs.constrainToRange(branchesLeft, traffic.ranks(), branchesForOne);
    HostTraffic.Fit fit = traffic.fit(slots, LongMath.saturatedAdd(least, 1), branches);
    branchesLeft -= branches - Math.max(0, fit.branchesLeft());
    proved &= fit.branchesLeft() >= 0 || (fit.slotOf() != null && !traffic.isMostlyInside());
    if (fit.slotOf() == null) {
      return REJECTED;
    }
    if (!traffic.isMostlyInside()) {
      return 0;
    }
    least = fit.cost();
    return -least;
  }

  private CostNode.Interior slots(int[] set) {
    return Slots.costs(gpus, Slots.divide(gpus, set, traffic.ranks()), floor);
  }
}
