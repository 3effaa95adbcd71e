package io.topoplan.plan.internal.mapping;

import com.google.common.primitives.Ints;

/**
 * Improves a bisection of a graph by the method of Fiduccia and Mattheyses (1982): move the best
 * vertices one by one, even at a loss, and keep the best state passed on the way.
 */
final class FmRefiner {
  private static final int MAX_PASSES = 8;

  private final TrafficGraph graph;

  /** How many ranks each vertex stands for. */
  private final int[] ranks;

  private final int wanted;

  /** How far from {@link #wanted} side 0 may be; nothing, where each vertex is one rank. */
  private final int tolerance;

  private final long[] gain;
  private final boolean[] onBoundary;
  private final boolean[] moved;
  private final int[] moves;
  private final GainHeap[] candidates;
  private byte[] side;
  private int surplus;
  private long weight;

  /** Prepares cuts with {@code wanted} ranks on side 0. */
  FmRefiner(TrafficGraph graph, int[] ranks, int wanted) {
    this.graph = graph;
    this.ranks = ranks;
    this.wanted = wanted;
    this.tolerance = Ints.max(ranks) - 1;
    this.side = new byte[0];
    this.gain = new long[graph.size];
    this.onBoundary = new boolean[graph.size];
    this.moved = new boolean[graph.size];
    this.moves = new int[graph.size];
    this.candidates = new GainHeap[] {new GainHeap(gain), new GainHeap(gain)};
  }

  /** Balances and improves the sides in place, and returns the traffic between them. */
  long improve(byte[] sides) {
    side = sides;
    surplus = -wanted;
    long twice = 0;
    for (int vertex = 0; vertex < graph.size; vertex++) {
      long across = 0;
      long all = 0;
      for (int edge = graph.start[vertex]; edge < graph.start[vertex + 1]; edge++) {
        all += graph.weight[edge];
        across += graph.weight[edge] * (side[graph.neighbour[edge]] ^ side[vertex]);
      }
      gain[vertex] = 2 * across - all;
      onBoundary[vertex] = across > 0;
      surplus += side[vertex] == 0 ? ranks[vertex] : 0;
      twice += across;
    }
    weight = twice / 2;
    boolean improved = true;
    for (int pass = 0; improved && pass < MAX_PASSES; pass++) {
      improved = pass();
    }
    return weight;
  }

  private int imbalance() {
    return Math.max(0, Math.abs(surplus) - tolerance);
  }

  private boolean pass() {
    for (int vertex = 0; vertex < graph.size; vertex++) {
      if (onBoundary[vertex]) {
        candidates[side[vertex]].offer(vertex);
      }
    }
    int patience = Ints.constrainToRange(graph.size / 8, 4, 80);
    int count = 0;
    int kept = 0;
    int bestImbalance = imbalance();
    long bestWeight = weight;
    while (count - kept < patience) {
      int vertex = next();
      if (vertex < 0) {
        break;
      }
      moved[vertex] = true;
      moves[count++] = vertex;
      flip(vertex, /* offerNeighbours= */ true);
      if (imbalance() < bestImbalance || (imbalance() == bestImbalance && weight < bestWeight)) {
        bestImbalance = imbalance();
        bestWeight = weight;
        kept = count;
      }
    }
    candidates[0].clear();
    candidates[1].clear();
    while (count > 0) {
      moved[moves[--count]] = false;
      if (count >= kept) {
        flip(moves[count], /* offerNeighbours= */ false);
      }
    }
    return kept > 0;
  }

  private int next() {
    boolean fromZero =
        imbalance() > 0 ? surplus > 0 : candidates[0].bestGain() >= candidates[1].bestGain();
    int from = fromZero ? 0 : 1;
    // A side with no boundary left can still be too full, if the graph is in pieces.
    if (candidates[from].isEmpty() && imbalance() > 0) {
      for (int vertex = 0; vertex < graph.size; vertex++) {
        if (side[vertex] == from && !moved[vertex]) {
          candidates[from].offer(vertex);
        }
      }
    }
    return candidates[from].isEmpty() ? -1 : candidates[from].poll();
  }

  private void flip(int vertex, boolean offerNeighbours) {
    weight -= gain[vertex];
    gain[vertex] = -gain[vertex];
    surplus += side[vertex] == 0 ? -ranks[vertex] : ranks[vertex];
    side[vertex] = (byte) (1 - side[vertex]);
    for (int edge = graph.start[vertex]; edge < graph.start[vertex + 1]; edge++) {
      int other = graph.neighbour[edge];
      gain[other] += graph.weight[edge] * (4 * (side[other] ^ side[vertex]) - 2);
      if (offerNeighbours && !moved[other]) {
        onBoundary[other] = true;
        candidates[side[other]].offer(other);
      }
    }
  }
}
