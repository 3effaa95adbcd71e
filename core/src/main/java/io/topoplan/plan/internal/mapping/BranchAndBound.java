package io.topoplan.plan.internal.mapping;

import com.google.common.math.LongMath;
import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Solves a small {@link QuadraticAssignment} exactly. It places the busiest ranks first, tries only
 * one of several slots that are alike, and cuts branches by the bound of Gilmore (1962) and Lawler
 * (1963). All costs are doubled, since that bound sees each pair of unplaced ranks from both ends.
 */
final class BranchAndBound {
  private final QuadraticAssignment problem;
  private final int size;
  private final int[] ranks;
  private final int[] slotOf;

  /** For each slot, the earlier slots that differ from it in nothing, as a bit mask. */
  private final int[] earlierTwins;

  /** For each depth and rank from there on, its flows to the other such ranks, descending. */
  private final long[][][] flowsAhead;

  private int @Nullable [] best;
  private long bestCost;
  private long branchesLeft;

  /** Prepares to search for an assignment that costs less than {@code toBeat}. */
  BranchAndBound(QuadraticAssignment problem, long toBeat, long branches) {
    this.problem = problem;
    this.size = problem.size;
    this.bestCost = LongMath.saturatedMultiply(2, toBeat);
    this.branchesLeft = branches;
    this.slotOf = new int[size];
    this.ranks = busiestFirst(problem.flow);
    this.earlierTwins = IntStream.range(0, size).map(this::earlierTwins).toArray();
    this.flowsAhead = new long[size][size][];
    for (int depth = 0; depth < size; depth++) {
      for (int i = depth; i < size; i++) {
        long[] flows = new long[size - depth];
        for (int j = depth; j < size; j++) {
          flows[j - depth] = problem.flow[ranks[i]][ranks[j]];
        }
        Longs.sortDescending(flows);
        flowsAhead[depth][i] = flows;
      }
    }
  }

  /**
   * Returns the order in which to assign ranks. Each next rank is the one with most traffic to
   * those before it, so that costs show early.
   */
  private static int[] busiestFirst(long[][] flow) {
    List<Integer> left = new ArrayList<>(IntStream.range(0, flow.length).boxed().toList());
    List<Integer> order = new ArrayList<>();
    while (!left.isEmpty()) {
      Integer next =
          Collections.max(
              left,
              Comparator.<Integer>comparingLong(
                      rank -> order.stream().mapToLong(other -> flow[rank][other]).sum())
                  .thenComparingLong(rank -> Arrays.stream(flow[rank]).sum()));
      left.remove(next);
      order.add(next);
    }
    return Ints.toArray(order);
  }

  private int earlierTwins(int slot) {
    int[][] cost = problem.cost;
    return IntStream.range(0, slot)
        .filter(
            twin ->
                IntStream.range(0, size)
                    .allMatch(
                        other ->
                            other == slot
                                || other == twin
                                || (cost[slot][other] == cost[twin][other]
                                    && problem.belowFloor[slot][other]
                                        == problem.belowFloor[twin][other])))
        .map(twin -> 1 << twin)
        .sum();
  }

  /** Returns each rank's slot in the best assignment found, or null if none was. */
  int @Nullable [] solve() {
    branch(0, (1 << size) - 1, 0);
    return best;
  }

  /** Returns what is left of the budget; less than 0 if the search was cut short. */
  long branchesLeft() {
    return branchesLeft;
  }

  private void branch(int depth, int vacant, long cost) {
    if (depth == size) {
      if (cost < bestCost) {
        bestCost = cost;
        best = slotOf.clone();
      }
      return;
    }
    if (--branchesLeft < 0) {
      return;
    }
    int[] slots = IntStream.range(0, size).filter(slot -> (vacant >> slot & 1) != 0).toArray();
    LinearAssignment bound = new LinearAssignment(leastCosts(depth, slots));
    for (int column = 0; column < slots.length; column++) {
      int slot = slots[column];
      if ((earlierTwins[slot] & vacant) == 0
          && cost + bound.leastWith(0, column) < bestCost
          && keepsFloor(depth, slot)) {
        slotOf[ranks[depth]] = slot;
        branch(depth + 1, vacant & ~(1 << slot), cost + toPlaced(ranks[depth], slot, depth));
      }
    }
  }

  /** Returns the least that each unplaced rank can cost at each vacant slot. */
  private long[][] leastCosts(int depth, int[] slots) {
    long[][] least = new long[slots.length][slots.length];
    int[] costs = new int[slots.length];
    for (int column = 0; column < slots.length; column++) {
      for (int other = 0; other < slots.length; other++) {
        costs[other] = problem.cost[slots[column]][slots[other]];
      }
      Arrays.sort(costs);
      for (int row = 0; row < slots.length; row++) {
        long sum = toPlaced(ranks[depth + row], slots[column], depth);
        // The first cost is the slot's zero to itself.
        for (int other = 1; other < slots.length; other++) {
          sum += flowsAhead[depth][depth + row][other - 1] * costs[other];
        }
        least[row][column] = sum;
      }
    }
    return least;
  }

  private boolean keepsFloor(int depth, int slot) {
    for (int i = 0; i < depth; i++) {
      if (problem.breaksFloor(ranks[depth], slot, ranks[i], slotOf[ranks[i]])) {
        return false;
      }
    }
    return true;
  }

  private long toPlaced(int rank, int slot, int depth) {
    long sum = 0;
    for (int i = 0; i < depth; i++) {
      sum += problem.flow[rank][ranks[i]] * problem.cost[slot][slotOf[ranks[i]]];
    }
    return 2 * sum;
  }
}
