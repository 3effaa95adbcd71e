package io.topoplan.plan.internal.mapping;

import java.util.Random;

/**
 * Taillard's robust tabu search (1991). Each move is the best swap that does not put both ranks
 * back where they lately were; a swap to slots that neither has had for long is taken at once.
 */
final class TabuSearch {
  private final QuadraticAssignment problem;
  private final int size;
  private final long[][] flow;
  private final int[] slotOf;

  /** For each rank and slot, the cost of its traffic if it alone moved there. */
  private final long[][] costAt;

  /** For each rank and slot, the move until which it may not go back there. */
  private final long[][] barredUntil;

  private final Random random = new Random(1);
  private int first;
  private int second;

  TabuSearch(QuadraticAssignment problem, int[] start) {
    this.problem = problem;
    this.size = problem.size;
    this.flow = problem.flow;
    this.slotOf = start.clone();
    this.costAt = new long[size][size];
    this.barredUntil = new long[size][size];
    for (int rank = 0; rank < size; rank++) {
      for (int slot = 0; slot < size; slot++) {
        barredUntil[rank][slot] = -((long) size * rank + slot);
        for (int other = 0; other < size; other++) {
          costAt[rank][slot] += flow[rank][other] * problem.cost[slot][slotOf[other]];
        }
      }
    }
  }

  /**
   * Returns the best assignment met in so many moves, or the first that costs only {@code floor}.
   */
  int[] best(long moves, long floor) {
    int[] best = slotOf.clone();
    long cost = problem.costOf(slotOf);
    long bestCost = cost;
    for (long move = 1; move <= moves && bestCost > floor; move++) {
      if (chooseSwap(move, bestCost - cost)) {
        cost += change(first, second);
        barredUntil[first][slotOf[first]] = move + tenure();
        barredUntil[second][slotOf[second]] = move + tenure();
        swap(first, second);
        if (cost < bestCost) {
          bestCost = cost;
          best = slotOf.clone();
        }
      }
    }
    return best;
  }

  private long tenure() {
    double draw = random.nextDouble();
    return (long) (draw * draw * draw * 8 * size);
  }

  private long change(int a, int b) {
    int here = slotOf[a];
    int there = slotOf[b];
    return costAt[a][there]
        - costAt[a][here]
        + costAt[b][here]
        - costAt[b][there]
        + 2 * flow[a][b] * problem.cost[here][there];
  }

  private boolean chooseSwap(long move, long toBeatTheBest) {
    long longAgo = move - 5L * size * size;
    long least = Long.MAX_VALUE;
    boolean urgentFound = false;
    for (int a = 0; a < size; a++) {
      for (int b = a + 1; b < size; b++) {
        long change = change(a, b);
        long barred = Math.min(barredUntil[a][slotOf[b]], barredUntil[b][slotOf[a]]);
        boolean urgent = barred < longAgo || change < toBeatTheBest;
        if (urgent
            ? !urgentFound || change < least
            : !urgentFound && barred < move && change < least) {
          first = a;
          second = b;
          least = change;
          urgentFound = urgent;
        }
      }
    }
    return least != Long.MAX_VALUE;
  }

  private void swap(int a, int b) {
    int[] from = problem.cost[slotOf[a]];
    int[] to = problem.cost[slotOf[b]];
    for (int rank = 0; rank < size; rank++) {
      long pull = flow[rank][a] - flow[rank][b];
      long[] row = costAt[rank];
      for (int slot = 0; pull != 0 && slot < size; slot++) {
        row[slot] += pull * (to[slot] - from[slot]);
      }
    }
    int slot = slotOf[a];
    slotOf[a] = slotOf[b];
    slotOf[b] = slot;
  }
}
