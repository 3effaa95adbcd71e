package io.topoplan.plan.internal.mapping;

import java.util.Arrays;

/**
 * Bounds the cost of an assignment from below, by the dual prices of the Hungarian method. It runs
 * at every branch of {@link BranchAndBound}, where building a graph for JGraphT's would take longer
 * than solving.
 */
final class LinearAssignment {
  private final long[][] cost;
  private final long[] rowPrice;
  private final long[] columnPrice;
  private final int[] rowOf;
  private long least;

  LinearAssignment(long[][] cost) {
    int size = cost.length;
    this.cost = cost;
    rowPrice = new long[size];
    columnPrice = new long[size + 1];
    rowOf = new int[size + 1];
    Arrays.fill(rowOf, -1);
    for (int row = 0; row < size; row++) {
      insert(row);
    }
  }

  /** Returns a lower bound on the cost of an assignment that gives this row this column. */
  long leastWith(int row, int column) {
    return least + cost[row][column] - rowPrice[row] - columnPrice[column];
  }

  /** Finds the cheapest chain of displacements, from a spare column that holds the new row. */
  private void insert(int newRow) {
    int spare = cost.length;
    long[] distance = new long[spare];
    int[] cameFrom = new int[spare];
    boolean[] reached = new boolean[spare + 1];
    Arrays.fill(distance, Long.MAX_VALUE);
    rowOf[spare] = newRow;
    int at = spare;
    while (rowOf[at] >= 0) {
      reached[at] = true;
      int row = rowOf[at];
      int nearest = -1;
      for (int column = 0; column < spare; column++) {
        long reduced = cost[row][column] - rowPrice[row] - columnPrice[column];
        if (!reached[column] && reduced < distance[column]) {
          distance[column] = reduced;
          cameFrom[column] = at;
        }
        if (!reached[column] && (nearest < 0 || distance[column] < distance[nearest])) {
          nearest = column;
        }
      }
      long step = distance[nearest];
      least += step;
      for (int column = 0; column <= spare; column++) {
        if (reached[column]) {
          rowPrice[rowOf[column]] += step;
          columnPrice[column] -= step;
        } else {
          distance[column] -= step;
        }
      }
      at = nearest;
    }
    for (; at != spare; at = cameFrom[at]) {
      rowOf[at] = rowOf[cameFrom[at]];
    }
  }
}
