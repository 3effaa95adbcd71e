package io.topoplan.plan.internal.mapping;

import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import com.google.common.math.LongMath;
import com.google.common.primitives.Ints;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jgrapht.alg.util.UnionFind;
import org.jspecify.annotations.Nullable;

/**
 * Recovers the coordinates of a stencil or a grid of process groups from its traffic alone, however
 * its ranks are numbered. Such a graph is a Cartesian product, in which two edges from a vertex are
 * on different axes just if they span one square. That gives the axes at one vertex, and a
 * breadth-first search spreads them, after Feder (1992). It takes linear time.
 */
final class LatticeFinder {
  private static final int MAX_DEGREE = 256;
  private static final int MAX_AXES = 12;

  /** Measured traffic is never quite even. */
  private static final double MAX_SPREAD = 1.25;

  private final TrafficGraph graph;
  private final int origin;
  private final int[] depth;

  /** For each axis, the vertices on its line through the origin, nearest first. */
  private final List<List<Integer>> lines = new ArrayList<>();

  private LatticeFinder(TrafficGraph graph, int origin) {
    this.graph = graph;
    this.origin = origin;
    this.depth = new int[graph.size];
  }

  /** Finds the lattice of a graph, or of what is left of it without a few light flows. */
  static @Nullable Lattice find(TrafficGraph graph) {
    Lattice first = null;
    for (long least : graph.weightsAboveLightFlows()) {
      Lattice lattice = findExactly(graph.atLeast(least));
      if (lattice != null && lattice.regular) {
        return lattice;
      }
      first = first == null ? lattice : first;
    }
    return first;
  }

  private static @Nullable Lattice findExactly(TrafficGraph graph) {
    // Where an axis has ends, a vertex of least degree is at one.
    int corner = 0;
    for (int vertex = 1; vertex < graph.size; vertex++) {
      corner = graph.degree(vertex) < graph.degree(corner) ? vertex : corner;
    }
    return graph.degree(corner) == 0 || graph.degree(corner) > MAX_DEGREE
        ? null
        : new LatticeFinder(graph, corner).find();
  }

  private @Nullable Lattice find() {
    findAxes();
    if (lines.size() > MAX_AXES) {
      return null;
    }
    int[][] coordinates = new int[lines.size()][graph.size];
    if (!spread(coordinates) || !isOneToOne(coordinates)) {
      return null;
    }
    for (int axis = 0; axis < coordinates.length; axis++) {
      int[] along = walk(lines.get(axis), coordinates[axis]);
      int[] coordinate = coordinates[axis];
      Arrays.setAll(coordinate, vertex -> along[coordinate[vertex]]);
    }
    // Any connected graph passes for a single axis.
    Lattice lattice = measure(coordinates);
    return lattice.regular || coordinates.length > 1 ? lattice : null;
  }

  private Set<Integer> neighbours(int vertex) {
    return new LinkedHashSet<>(
        Ints.asList(graph.neighbour).subList(graph.start[vertex], graph.start[vertex + 1]));
  }

  private void findAxes() {
    Map<Integer, Set<Integer>> beyond = new LinkedHashMap<>();
    Set<Integer> near = neighbours(origin);
    near.forEach(vertex -> beyond.put(vertex, neighbours(vertex)));
    UnionFind<Integer> axes = new UnionFind<>(near);
    beyond.forEach(
        (a, ofA) ->
            beyond.forEach(
                (b, ofB) -> {
                  // The origin is one common neighbour, and the square's far corner the other.
                  if (!axes.inSameSet(a, b)
                      && (ofA.contains(b) || Sets.intersection(ofA, ofB).size() != 2)) {
                    axes.union(a, b);
                  }
                }));
    Map<Integer, List<Integer>> byAxis = new LinkedHashMap<>();
    near.forEach(
        vertex ->
            byAxis
                .computeIfAbsent(axes.find(vertex), unused -> Lists.newArrayList(origin))
                .add(vertex));
    lines.addAll(byAxis.values());
  }

  /**
   * Gives coordinates to the vertices, outward from a corner. A vertex has the highest coordinates
   * of its nearer neighbours, unless it extends a line.
   */
  private boolean spread(int[][] coordinates) {
    int[] queue = new int[graph.size];
    int found = 0;
    depth[origin] = 1;
    for (int axis = 0; axis < lines.size(); axis++) {
      for (int at = 1; at < lines.get(axis).size(); at++) {
        int vertex = lines.get(axis).get(at);
        coordinates[axis][vertex] = at;
        depth[vertex] = 2;
        queue[found++] = vertex;
      }
    }
    for (int head = 0; head < found; head++) {
      int vertex = queue[head];
      if (depth[vertex] > 2) {
        extendLine(vertex, coordinates);
      }
      for (int edge = graph.start[vertex]; edge < graph.start[vertex + 1]; edge++) {
        int other = graph.neighbour[edge];
        if (depth[other] == 0) {
          depth[other] = depth[vertex] + 1;
          queue[found++] = other;
        }
        if (depth[other] > depth[vertex]) {
          for (int[] coordinate : coordinates) {
            coordinate[other] = Math.max(coordinate[other], coordinate[vertex]);
          }
        }
      }
    }
    return found == graph.size - 1;
  }

  private void extendLine(int vertex, int[][] coordinates) {
    int only = -1;
    for (int axis = 0; axis < coordinates.length; axis++) {
      if (coordinates[axis][vertex] != 0) {
        if (only >= 0) {
          return;
        }
        only = axis;
      }
    }
    coordinates[only][vertex] = lines.get(only).size();
    lines.get(only).add(vertex);
  }

  private boolean isOneToOne(int[][] coordinates) {
    if (lines.stream().mapToLong(List::size).reduce(1, LongMath::saturatedMultiply) != graph.size) {
      return false;
    }
    int[] extents = lines.stream().mapToInt(List::size).toArray();
    BitSet taken = new BitSet(graph.size);
    for (int vertex = 0; vertex < graph.size; vertex++) {
      int index = 0;
      for (int axis = 0; axis < extents.length; axis++) {
        index = index * extents[axis] + coordinates[axis][vertex];
      }
      taken.set(index);
    }
    return taken.cardinality() == graph.size;
  }

  /**
   * Numbers a line's vertices along its heaviest edges, since the search went both ways round a
   * ring.
   */
  private int[] walk(List<Integer> line, int[] coordinate) {
    int[] along = new int[line.size()];
    BitSet visited = new BitSet();
    for (int step = 0, at = 0, skipped = 0; step < line.size(); step++) {
      along[at] = step;
      visited.set(at);
      int vertex = line.get(at);
      long heaviest = 0;
      skipped = visited.nextClearBit(skipped);
      at = skipped;
      for (int edge = graph.start[vertex]; edge < graph.start[vertex + 1]; edge++) {
        int next = coordinate[graph.neighbour[edge]];
        if (!visited.get(next) && graph.weight[edge] > heaviest) {
          heaviest = graph.weight[edge];
          at = next;
        }
      }
    }
    return along;
  }

  private Lattice measure(int[][] coordinates) {
    Lattice.Axis[] axes = new Lattice.Axis[coordinates.length];
    boolean regular = true;
    long counted = 0;
    for (int axis = 0; axis < axes.length; axis++) {
      int[] coordinate = coordinates[axis];
      int extent = lines.get(axis).size();
      double[] mean = new double[extent];
      long[] heaviest = new long[extent];
      for (int vertex = 0; vertex < graph.size; vertex++) {
        for (int edge = graph.start[vertex]; edge < graph.start[vertex + 1]; edge++) {
          int distance = coordinate[graph.neighbour[edge]] - coordinate[vertex];
          if (distance > 0) {
            counted++;
            mean[distance] += (double) graph.weight[edge];
            heaviest[distance] = Math.max(heaviest[distance], graph.weight[edge]);
          }
        }
      }
      for (int distance = 1; distance < extent; distance++) {
        mean[distance] /= (double) graph.size / extent * (extent - distance);
        regular &= (double) heaviest[distance] <= MAX_SPREAD * mean[distance];
      }
      axes[axis] = new Lattice.Axis(coordinate, mean);
    }
    // An edge across two axes was counted twice.
    return new Lattice(graph.size, axes, regular && 2 * counted == graph.start[graph.size]);
  }
}
