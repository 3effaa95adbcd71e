package io.topoplan.plan.internal.mapping;

import com.google.common.collect.Lists;
import java.util.Arrays;
import java.util.List;

/**
 * Who sends how much to whom, without direction, in compressed rows: the edges of vertex v are
 * {@code start[v]} up to {@code start[v + 1]}. Immutable.
 */
public final class TrafficGraph {
  private static final double LIGHT_SHARE = 0.05;

  final int size;
  final int[] start;
  final int[] neighbour;
  final long[] weight;

  TrafficGraph(int size, int[] start, int[] neighbour, long[] weight) {
    this.size = size;
    this.start = start;
    this.neighbour = neighbour;
    this.weight = weight;
  }

  public int size() {
    return size;
  }

  /** Returns this graph with silent vertices added. */
  public TrafficGraph paddedTo(int vertices) {
    int[] longer = Arrays.copyOf(start, vertices + 1);
    Arrays.fill(longer, size + 1, vertices + 1, start[size]);
    return new TrafficGraph(vertices, longer, neighbour, weight);
  }

  /** Returns the weight of a vertex's heaviest edge. */
  long heaviest(int vertex) {
    long most = 0;
    for (int edge = start[vertex]; edge < start[vertex + 1]; edge++) {
      most = Math.max(most, weight[edge]);
    }
    return most;
  }

  /**
   * Returns a few weights, ascending, below which the edges together are too light to matter. Those
   * below the first are too few to be an axis of a grid, which has an edge for every two vertices.
   */
  List<Long> weightsAboveLightFlows() {
    // By the position of a weight's highest bit. Each edge counts from both ends.
    int[] edges = new int[Long.SIZE];
    double[] traffic = new double[Long.SIZE];
    for (int edge = 0; edge < start[size]; edge++) {
      int bit = Long.SIZE - 1 - Long.numberOfLeadingZeros(weight[edge] | 1);
      edges[bit]++;
      traffic[bit] += (double) weight[edge];
    }
    double light = LIGHT_SHARE * Arrays.stream(traffic).sum();
    List<Long> weights = Lists.newArrayList(0L);
    long lighter = 0;
    for (int bit = 0; bit < Long.SIZE - 2 && traffic[bit] < light; bit++) {
      light -= traffic[bit];
      lighter += edges[bit];
      if (edges[bit] > 0 && lighter < size) {
        weights.set(0, 2L << bit);
      } else if (edges[bit] > 0 && edges[bit + 1] == 0) {
        weights.add(2L << bit);
      }
    }
    return weights;
  }

  /** Returns this graph without the edges below a weight. */
  TrafficGraph atLeast(long least) {
    if (least == 0) {
      return this;
    }
    int[] starts = new int[size + 1];
    int[] neighbours = new int[start[size]];
    long[] weights = new long[start[size]];
    int edges = 0;
    for (int vertex = 0; vertex < size; vertex++) {
      for (int edge = start[vertex]; edge < start[vertex + 1]; edge++) {
        if (weight[edge] >= least) {
          neighbours[edges] = neighbour[edge];
          weights[edges++] = weight[edge];
        }
      }
      starts[vertex + 1] = edges;
    }
    return new TrafficGraph(size, starts, neighbours, weights);
  }

  int degree(int vertex) {
    return start[vertex + 1] - start[vertex];
  }

  /**
   * Returns the graph among these vertices, numbered by their position in the array.
   *
   * @param scratch a zero for each vertex of this graph; it is left so
   */
  TrafficGraph among(int[] vertices, int[] scratch) {
    int most = 0;
    for (int i = 0; i < vertices.length; i++) {
      scratch[vertices[i]] = i + 1;
      most += degree(vertices[i]);
    }
    int[] starts = new int[vertices.length + 1];
    int[] neighbours = new int[most];
    long[] weights = new long[most];
    int edges = 0;
    for (int i = 0; i < vertices.length; i++) {
      for (int edge = start[vertices[i]]; edge < start[vertices[i] + 1]; edge++) {
        if (scratch[neighbour[edge]] != 0) {
          neighbours[edges] = scratch[neighbour[edge]] - 1;
          weights[edges++] = weight[edge];
        }
      }
      starts[i + 1] = edges;
    }
    for (int vertex : vertices) {
      scratch[vertex] = 0;
    }
    return new TrafficGraph(vertices.length, starts, neighbours, weights);
  }

  /** Returns the graph with a vertex for each group, and the edges between two groups added up. */
  TrafficGraph contracted(int[] groupOf, int groups) {
    int[] first = new int[groups];
    int[] next = new int[size];
    Arrays.fill(first, -1);
    for (int vertex = size - 1; vertex >= 0; vertex--) {
      next[vertex] = first[groupOf[vertex]];
      first[groupOf[vertex]] = vertex;
    }
    int[] starts = new int[groups + 1];
    int[] neighbours = new int[start[size]];
    long[] weights = new long[start[size]];
    int[] after = new int[groups];
    int edges = 0;
    for (int group = 0; group < groups; group++) {
      for (int vertex = first[group]; vertex >= 0; vertex = next[vertex]) {
        for (int edge = start[vertex]; edge < start[vertex + 1]; edge++) {
          int other = groupOf[neighbour[edge]];
          if (after[other] > starts[group]) {
            weights[after[other] - 1] += weight[edge];
          } else if (other != group) {
            neighbours[edges] = other;
            weights[edges] = weight[edge];
            after[other] = ++edges;
          }
        }
      }
      starts[group + 1] = edges;
    }
    return new TrafficGraph(groups, starts, neighbours, weights);
  }

  int[] breadthFirst() {
    int[] queue = new int[size];
    boolean[] seen = new boolean[size];
    for (int head = 0, found = 0, root = 0; head < size; head++) {
      for (; head == found; root++) {
        if (!seen[root]) {
          seen[root] = true;
          queue[found++] = root;
        }
      }
      for (int edge = start[queue[head]]; edge < start[queue[head] + 1]; edge++) {
        if (!seen[neighbour[edge]]) {
          seen[neighbour[edge]] = true;
          queue[found++] = neighbour[edge];
        }
      }
    }
    return queue;
  }

  /** Returns the traffic between vertices of different groups. */
  long between(int[] groupOf) {
    long twice = 0;
    for (int vertex = 0; vertex < size; vertex++) {
      int own = groupOf[vertex];
      for (int edge = start[vertex]; edge < start[vertex + 1]; edge++) {
        // A mask of all ones where the groups differ: a branch here could not be predicted.
        twice += weight[edge] & (-(own ^ groupOf[neighbour[edge]]) >> 31);
      }
    }
    return twice / 2;
  }

  long[][] matrix() {
    long[][] matrix = new long[size][size];
    for (int vertex = 0; vertex < size; vertex++) {
      for (int edge = start[vertex]; edge < start[vertex + 1]; edge++) {
        matrix[vertex][neighbour[edge]] = weight[edge];
      }
    }
    return matrix;
  }
}
