package io.topoplan.plan.internal.mapping;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The problem of giving n ranks n slots so that the sum of flow times cost over all pairs is least.
 * Both matrices are symmetric, with zeros on their diagonals.
 */
public final class QuadraticAssignment {
  static final int MAX_EXACT = 12;

  /** A tabu move takes about n^2 steps, and a branch about n^3. These are a second or two. */
  private static final long MAX_TABU_STEPS = 200_000_000;

  private static final long MAX_BRANCHES = 2_000_000;

  /** Each rank's slot, and whether no other assignment costs less. */
  public static final class Solution {
    public final int[] slotOf;
    public final boolean optimal;

    Solution(int[] slotOf, boolean optimal) {
      this.slotOf = slotOf;
      this.optimal = optimal;
    }
  }

  final int size;
  final long[][] flow;
  final int[][] cost;

  public QuadraticAssignment(long[][] flow, int[][] cost) {
    this.size = flow.length;
    this.flow = flow;
    this.cost = cost;
  }

  /**
   * Returns the best assignment found, which is {@code start} unless another costs less.
   *
   * @param problems how many problems share the budget
   */
  public Solution solve(int[] start, int problems) {
    long floor = lowerBound();
    long square = (long) size * size;
    long moves =
        size <= MAX_EXACT
            ? square
            : Math.min(2 * square * square, MAX_TABU_STEPS / square) / problems;
    int[] found = new TabuSearch(this, start).best(Math.max(moves, 4L * size), floor);
    if (costOf(found) == floor || size > MAX_EXACT) {
      return new Solution(found, costOf(found) == floor);
    }
    return solveExactly(found, problems);
  }

  /** Improves on {@code start} by branch and bound alone. */
  public Solution solveExactly(int[] start, int problems) {
    return new BranchAndBound(
            this, start, problems == 1 ? MAX_BRANCHES : MAX_BRANCHES / 20 / problems)
        .solve();
  }

  public long costOf(int[] slotOf) {
    long sum = 0;
    for (int a = 0; a < size; a++) {
      for (int b = 0; b < a; b++) {
        sum += flow[a][b] * cost[slotOf[a]][slotOf[b]];
      }
    }
    return sum;
  }

  /**
   * Returns a bound on the cost. No assignment does better than the heaviest flows on the cheapest
   * pairs.
   */
  private long lowerBound() {
    long[] flows = new long[size * (size - 1) / 2];
    int[] costs = new int[flows.length];
    for (int a = 0, pair = 0; a < size; a++) {
      for (int b = 0; b < a; b++) {
        flows[pair] = flow[a][b];
        costs[pair++] = cost[a][b];
      }
    }
    Arrays.sort(flows);
    Arrays.sort(costs);
    long sum = 0;
    for (int pair = 0; pair < flows.length; pair++) {
      sum += flows[pair] * costs[flows.length - 1 - pair];
    }
    return sum;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof QuadraticAssignment that
        && Arrays.deepEquals(flow, that.flow)
        && Arrays.deepEquals(cost, that.cost);
  }

  @Override
  public int hashCode() {
    return Arrays.deepHashCode(flow);
  }
}
