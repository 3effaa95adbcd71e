package io.topoplan.plan.internal.mapping;

import com.google.common.primitives.Ints;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Maps any graph from the top down. It shares a node's ranks among its children by repeated
 * halving, then lets each two children that talk much trade ranks, and goes on inside each child.
 */
final class Partitioner {

  private static final int PAIRS_PER_CHILD = 2;

  private record Pair(int a, int b, long traffic) {}

  private final Bisector bisector;
  private final TrafficGraph graph;
  private final int[] bounds;

  /** Whether this is the root, whose traffic costs ten times more and is worth more work. */
  private final boolean costliest;

  private final int[] scratch;

  /** The graph's vertices, child by child. */
  private final int[] order;

  private Partitioner(Bisector bisector, TrafficGraph graph, CostNode node, boolean costliest) {
    this.bisector = bisector;
    this.graph = graph;
    this.bounds = node.bounds();
    this.costliest = costliest;
    this.scratch = new int[graph.size];
    this.order = IntStream.range(0, graph.size).toArray();
  }

  static int[] order(TrafficGraph graph, CostNode root) {
    // With neighbours near in memory, a large graph misses the cache less.
    int[] ranks = graph.breadthFirst();
    int[] order =
        new Partitioner(
                new Bisector(),
                graph.among(ranks, new int[graph.size]),
                root,
                /* costliest= */ true)
            .arrange(root);
    Arrays.setAll(order, slot -> ranks[order[slot]]);
    return order;
  }

  private int[] arrange(CostNode node) {
    halve(0, bounds.length - 1);
    trade();

    for (int child = 0; child < node.children.size(); child++) {
      CostNode below = node.children.get(child);
      if (!below.isHost()) {
        int[] own = members(child, child + 1);
        int[] inner =
            new Partitioner(bisector, graph.among(own, scratch), below, /* costliest= */ false)
                .arrange(below);
        for (int i = 0; i < own.length; i++) {
          order[bounds[child] + i] = own[inner[i]];
        }
      }
    }
    return order;
  }

  private int[] members(int firstChild, int endChild) {
    return Arrays.copyOfRange(order, bounds[firstChild], bounds[endChild]);
  }

  private void halve(int firstChild, int endChild) {
    if (endChild - firstChild > 1) {
      int middle = (firstChild + endChild) / 2;
      int[] vertices = members(firstChild, endChild);
      int wanted = bounds[middle] - bounds[firstChild];
      distribute(
          vertices,
          bisector.bisect(graph.among(vertices, scratch), wanted).side,
          firstChild,
          middle);
      halve(firstChild, middle);
      halve(middle, endChild);
    }
  }

  private void distribute(int[] vertices, byte[] side, int childOfZero, int childOfOne) {
    int[] next = {bounds[childOfZero], bounds[childOfOne]};
    for (int i = 0; i < vertices.length; i++) {
      order[next[side[i]]++] = vertices[i];
    }
  }

  /** Improves the cut between neighbouring children. At the top it also cuts their union afresh. */
  private void trade() {
    for (Pair pair : busiestPairs()) {
      int[] first = members(pair.a(), pair.a() + 1);
      int[] vertices = Ints.concat(first, members(pair.b(), pair.b() + 1));
      TrafficGraph both = graph.among(vertices, scratch);
      byte[] side = new byte[vertices.length];
      Arrays.fill(side, first.length, side.length, (byte) 1);
      Bisector.Halves best =
          new Bisector.Halves(
              side, new FmRefiner(both, Bisector.ones(both.size), first.length).improve(side));
      if (costliest) {
        best = bisector.bisect(both, first.length).orBetter(best);
      }
      distribute(vertices, best.side, pair.a(), pair.b());
    }
  }

  private List<Pair> busiestPairs() {
    int children = bounds.length - 1;
    int[] childOf = new int[graph.size];
    for (int child = 0; child < children; child++) {
      for (int at = bounds[child]; at < bounds[child + 1]; at++) {
        childOf[order[at]] = child;
      }
    }
    TrafficGraph between = graph.contracted(childOf, children);
    List<Pair> pairs = new ArrayList<>();
    for (int a = 0; a < children; a++) {
      for (int edge = between.start[a]; edge < between.start[a + 1]; edge++) {
        if (between.neighbour[edge] > a) {
          pairs.add(new Pair(a, between.neighbour[edge], between.weight[edge]));
        }
      }
    }
    pairs.sort(Comparator.comparingLong(pair -> -pair.traffic()));
    return pairs.subList(0, Math.min(pairs.size(), PAIRS_PER_CHILD * children));
  }
}
