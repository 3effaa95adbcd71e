package io.topoplan.plan.internal.mapping;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.Random;
import org.jspecify.annotations.Nullable;

/**
 * Halves a graph by the multilevel method (Hendrickson and Leland, 1995): merge the vertices that
 * talk most until few are left, cut those, and improve the cut while undoing the merges.
 */
final class Bisector {
  private static final int FEW_VERTICES = 48;
  private static final int SEEDS = 2;

  /** The side, 0 or 1, of each vertex, and the traffic between the sides. */
  static final class Halves {
    final byte[] side;
    final long weight;

    Halves(byte[] side, long weight) {
      this.side = side;
      this.weight = weight;
    }

    Halves orBetter(@Nullable Halves other) {
      return other != null && other.weight <= weight ? other : this;
    }
  }

  private final Random random = new Random(1);

  /** Puts exactly {@code wanted} vertices on side 0. */
  Halves bisect(TrafficGraph graph, int wanted) {
    return bisect(graph, ones(graph.size), graph.size, wanted);
  }

  private Halves bisect(TrafficGraph graph, int[] ranks, int total, int wanted) {
    FmRefiner cut = new FmRefiner(graph, ranks, wanted);
    if (graph.size <= FEW_VERTICES) {
      return grown(graph, cut);
    }
    int[] groupOf = new int[graph.size];
    int groups = match(graph, ranks, Math.max(2, 3 * total / FEW_VERTICES), groupOf);
    if (groups > graph.size * 0.9) {
      return grown(graph, cut);
    }
    int[] merged = new int[groups];
    for (int vertex = 0; vertex < graph.size; vertex++) {
      merged[groupOf[vertex]] += ranks[vertex];
    }
    byte[] coarse = bisect(graph.contracted(groupOf, groups), merged, total, wanted).side;
    byte[] side = new byte[graph.size];
    for (int vertex = 0; vertex < graph.size; vertex++) {
      side[vertex] = coarse[groupOf[vertex]];
    }
    return new Halves(side, cut.improve(side));
  }

  static int[] ones(int size) {
    int[] ones = new int[size];
    Arrays.fill(ones, 1);
    return ones;
  }

  /**
   * Returns a bisection grown from one vertex. Balancing a side of one vertex grows it greedily.
   */
  private Halves grown(TrafficGraph graph, FmRefiner cut) {
    Halves best = null;
    for (int seed = 0; seed < SEEDS; seed++) {
      byte[] side = new byte[graph.size];
      side[random.nextInt(graph.size)] = 1;
      best = new Halves(side, cut.improve(side)).orBetter(best);
    }
    return requireNonNull(best);
  }

  /**
   * Pairs each vertex with the free neighbour of most traffic for its size, and counts the groups.
   */
  private int match(TrafficGraph graph, int[] ranks, int mostRanks, int[] groupOf) {
    int[] visits = new int[graph.size];
    for (int vertex = 0; vertex < graph.size; vertex++) {
      int other = random.nextInt(vertex + 1);
      visits[vertex] = visits[other];
      visits[other] = vertex;
    }
    int[] mate = new int[graph.size];
    Arrays.fill(mate, -1);
    for (int vertex : visits) {
      if (mate[vertex] < 0) {
        int best = vertex;
        double bestRating = 0;
        for (int edge = graph.start[vertex]; edge < graph.start[vertex + 1]; edge++) {
          int other = graph.neighbour[edge];
          if (mate[other] < 0
              && (double) graph.weight[edge] > bestRating * ranks[other]
              && ranks[vertex] + ranks[other] <= mostRanks) {
            best = other;
            bestRating = (double) graph.weight[edge] / ranks[other];
          }
        }
        mate[vertex] = best;
        mate[best] = vertex;
      }
    }
    int groups = 0;
    for (int vertex = 0; vertex < graph.size; vertex++) {
      groupOf[vertex] = mate[vertex] < vertex ? groupOf[mate[vertex]] : groups++;
    }
    return groups;
  }
}
