package io.topoplan.plan.internal;

import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Solves a small {@link QuadraticAssignment} exactly. It places the busiest ranks first, tries only
 * one of several places that are alike, and cuts branches by the bound of Gilmore (1962) and Lawler
 * (1963). All costs are doubled, since that bound sees each pair of unplaced ranks from both ends.
 */
final class BranchAndBound {
  private final QuadraticAssignment problem;
  private final int size;
  private final int[] ranks;
  private final int[] placeOf;

  /** For each place, the earlier places that differ from it in nothing, as a bit mask. */
  private final int[] earlierTwins;

  /** For each depth and rank from there on, its flows to the other such ranks, descending. */
  private final long[][][] flowsAhead;

  private int[] best;
  private long bestCost;
  private long branchesLeft;

  BranchAndBound(QuadraticAssignment problem, int[] start, long branches) {
    this.problem = problem;
    this.size = problem.size;
    this.best = start;
    this.bestCost = 2 * problem.costOf(start);
    this.branchesLeft = branches;
    this.placeOf = new int[size];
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

  /** Each next rank is the one with most traffic to those before it, so that costs show early. */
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

  private int earlierTwins(int place) {
    int[][] cost = problem.cost;
    return IntStream.range(0, place)
        .filter(
            twin ->
                IntStream.range(0, size)
                    .allMatch(
                        other ->
                            other == place
                                || other == twin
                                || cost[place][other] == cost[twin][other]))
        .map(twin -> 1 << twin)
        .sum();
  }

  QuadraticAssignment.Solution solve() {
    branch(0, (1 << size) - 1, 0);
    return new QuadraticAssignment.Solution(best, branchesLeft >= 0);
  }

  private void branch(int depth, int vacant, long cost) {
    if (depth == size) {
      if (cost < bestCost) {
        bestCost = cost;
        best = placeOf.clone();
      }
      return;
    }
    if (--branchesLeft < 0) {
      return;
    }
    int[] places = IntStream.range(0, size).filter(place -> (vacant >> place & 1) != 0).toArray();
    LinearAssignment bound = new LinearAssignment(leastCosts(depth, places));
    for (int column = 0; column < places.length; column++) {
      int place = places[column];
      if ((earlierTwins[place] & vacant) == 0 && cost + bound.leastWith(0, column) < bestCost) {
        placeOf[ranks[depth]] = place;
        branch(depth + 1, vacant & ~(1 << place), cost + toPlaced(ranks[depth], place, depth));
      }
    }
  }

  /** Returns the least that each unplaced rank can cost at each vacant place. */
  private long[][] leastCosts(int depth, int[] places) {
    long[][] least = new long[places.length][places.length];
    int[] costs = new int[places.length];
    for (int column = 0; column < places.length; column++) {
      for (int other = 0; other < places.length; other++) {
        costs[other] = problem.cost[places[column]][places[other]];
      }
      Arrays.sort(costs);
      for (int row = 0; row < places.length; row++) {
        long sum = toPlaced(ranks[depth + row], places[column], depth);
        // The first cost is the place's zero to itself.
        for (int other = 1; other < places.length; other++) {
          sum += flowsAhead[depth][depth + row][other - 1] * costs[other];
        }
        least[row][column] = sum;
      }
    }
    return least;
  }

  private long toPlaced(int rank, int place, int depth) {
    long sum = 0;
    for (int i = 0; i < depth; i++) {
      sum += problem.flow[rank][ranks[i]] * problem.cost[place][placeOf[ranks[i]]];
    }
    return 2 * sum;
  }
}
