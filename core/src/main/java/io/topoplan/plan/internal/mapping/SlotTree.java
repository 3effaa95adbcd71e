package io.topoplan.plan.internal.mapping;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The slots that a job's ranks are mapped to, one each, and what traffic costs between them. An
 * <em>order</em> is an array with the rank of each slot.
 */
final class SlotTree {
  /** A node, where its slots start, and the node above it. */
  record Span(CostNode node, int first, @Nullable Span parent) {
    int end() {
      return first + node.size;
    }

    CostNode.Interior interior() {
      return requireNonNull(node.interior);
    }
  }

  final CostNode root;
  final List<Span> hosts = new ArrayList<>();
  private final List<Span> switches = new ArrayList<>();
  private final SortedSet<Integer> costs = new TreeSet<>();
  private final Span[] hostOf;

  SlotTree(CostNode root) {
    this.root = root;
    this.hostOf = new Span[root.size];
    number(new Span(root, 0, null));
  }

  private void number(Span span) {
    if (span.node().isHost()) {
      hosts.add(span);
      Arrays.fill(hostOf, span.first(), span.end(), span);
      return;
    }
    switches.add(span);
    costs.add(span.node().cost);
    int first = span.first();
    for (CostNode child : span.node().children) {
      number(new Span(child, first, span));
      first += child.size;
    }
  }

  int[] blockOrder() {
    int[] order = new int[root.size];
    Arrays.setAll(
        order, slot -> hostOf[slot].node().firstInBlockOrder + slot - hostOf[slot].first());
    return order;
  }

  /** Returns the first slot of a slot's block, or of its host if that is in none. */
  int domainOf(int slot) {
    Span above = hostOf[slot].parent();
    return (above != null && above.node().reach == CostNode.Reach.FABRIC ? above : hostOf[slot])
        .first();
  }

  static int[] inverse(int[] permutation) {
    int[] inverse = new int[permutation.length];
    for (int i = 0; i < permutation.length; i++) {
      inverse[permutation[i]] = i;
    }
    return inverse;
  }

  /** Returns the lowest node that has both slots, of which {@code b} is the later. */
  private Span meeting(int a, int b) {
    Span span = hostOf[a];
    while (b >= span.end()) {
      span = requireNonNull(span.parent());
    }
    return span;
  }

  private static int cost(Span span, int a, int b) {
    CostNode.Interior interior = span.node().interior;
    return interior == null ? span.node().cost : interior.cost[a - span.first()][b - span.first()];
  }

  int[][] costMatrix() {
    int[][] matrix = new int[root.size][root.size];
    for (int a = 0; a < root.size; a++) {
      for (int b = a + 1; b < root.size; b++) {
        matrix[a][b] = matrix[b][a] = cost(meeting(a, b), a, b);
      }
    }
    return matrix;
  }

  /**
   * Returns what traffic between hosts costs, which is all that tells two ways of cutting a job
   * apart. Costs rise up the tree, so it is the sum, over each rise, of the traffic that leaves the
   * nodes below it.
   */
  long costBetweenHosts(TrafficGraph graph, int[] order) {
    int[] groupOf = new int[order.length];
    long sum = 0;
    int below = 0;
    for (int cost : costs) {
      for (Span host : hosts) {
        Span top = host;
        while (top.parent != null && top.parent.node.cost < cost) {
          top = top.parent;
        }
        for (int slot = host.first(); slot < host.end(); slot++) {
          groupOf[order[slot]] = top.first();
        }
      }
      sum += (cost - below) * graph.between(groupOf);
      below = cost;
    }
    return sum;
  }

  MappingCost measure(TrafficGraph graph, int[] order) {
    int[] slotOf = inverse(order);
    MappingCost cost = new MappingCost();
    for (int a = 0; a < order.length; a++) {
      for (int edge = graph.start[order[a]]; edge < graph.start[order[a] + 1]; edge++) {
        int b = slotOf[graph.neighbour[edge]];
        if (b > a) {
          add(cost, meeting(a, b), a, b, graph.weight[edge]);
        }
      }
    }
    return cost;
  }

  /** Returns the cost of one unit between every two slots, without listing the pairs. */
  MappingCost costOfAllPairs() {
    MappingCost cost = new MappingCost();
    for (Span host : hosts) {
      for (int a = host.first(); a < host.end(); a++) {
        for (int b = a + 1; b < host.end(); b++) {
          add(cost, host, a, b, 1);
        }
      }
    }
    for (Span span : switches) {
      long twice = 0;
      for (CostNode child : span.node().children) {
        twice += (long) child.size * (span.node().size - child.size);
      }
      add(cost, span, 0, 0, twice / 2);
    }
    return cost;
  }

  private static void add(MappingCost cost, Span span, int a, int b, long amount) {
    CostNode node = span.node();
    boolean onFabric =
        node.interior == null
            ? node.reach == CostNode.Reach.FABRIC
            : node.interior.onFabric[a - span.first()][b - span.first()];
    cost.total += amount;
    cost.cost += amount * cost(span, a, b);
    cost.onFabric += onFabric ? amount : 0;
    cost.inNode += node.isHost() ? amount : 0;
    cost.underOneSwitch += node.reach == CostNode.Reach.SEVERAL_SWITCHES ? 0 : amount;
  }
}
