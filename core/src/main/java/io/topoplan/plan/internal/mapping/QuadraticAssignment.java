package io.topoplan.plan.internal.mapping;

import static java.util.Objects.requireNonNullElse;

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

  /**
   * The pairs of ranks that the job's floor applies to, and the pairs of slots that they may not
   * have.
   */
  private final boolean[][] needsFloor;

  final boolean[][] belowFloor;

  public QuadraticAssignment(long[][] flow, int[][] cost) {
    this(flow, cost, new boolean[flow.length][flow.length], new boolean[flow.length][flow.length]);
  }

  QuadraticAssignment(long[][] flow, int[][] cost, boolean[][] needsFloor, boolean[][] belowFloor) {
    this.size = flow.length;
    this.flow = flow;
    this.cost = cost;
    this.needsFloor = needsFloor;
    this.belowFloor = belowFloor;
  }

  boolean breaksFloor(int rank, int slot, int otherRank, int otherSlot) {
    return needsFloor[rank][otherRank] && belowFloor[slot][otherSlot];
  }

  boolean keepsFloor(int[] slotOf) {
    for (int a = 0; a < size; a++) {
      for (int b = 0; b < a; b++) {
        if (breaksFloor(a, slotOf[a], b, slotOf[b])) {
          return false;
        }
      }
    }
    return true;
  }

  /**
   * Returns the best assignment found, which is {@code start} unless another costs less. It is for
   * problems without a floor.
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
    BranchAndBound search =
        new BranchAndBound(
            this, costOf(start), problems == 1 ? MAX_BRANCHES : MAX_BRANCHES / 20 / problems);
    return new Solution(requireNonNullElse(search.solve(), start), search.branchesLeft() >= 0);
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
  long lowerBound() {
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
        && Arrays.deepEquals(cost, that.cost)
        && Arrays.deepEquals(needsFloor, that.needsFloor)
        && Arrays.deepEquals(belowFloor, that.belowFloor);
  }

  @Override
  public int hashCode() {
    return 31 * Arrays.deepHashCode(flow) + Arrays.deepHashCode(cost);
  }
}
