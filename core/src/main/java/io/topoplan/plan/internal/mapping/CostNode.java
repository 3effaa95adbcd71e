package io.topoplan.plan.internal.mapping;

import com.google.common.primitives.Booleans;
import com.google.common.primitives.Ints;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A node of the tree that ranks are mapped onto: a host with its slots for ranks, or a switch or
 * block with its children. {@link SlotTree} numbers the slots depth first, so each node has a run
 * of them.
 */
public final class CostNode {
  /** What joins the children of a node. */
  public enum Reach {
    FABRIC,
    ONE_SWITCH,
    SEVERAL_SWITCHES
  }

  /**
   * The cost between each two slots of a host, whether a GPU fabric joins them, and whether their
   * path is below the job's floor.
   */
  public static final class Interior {
    final int[][] cost;
    final boolean[][] onFabric;
    final boolean[][] belowFloor;

    /** Whether the order of ranks inside makes no difference. */
    final boolean uniform;

    public Interior(int[][] cost, boolean[][] onFabric, boolean[][] belowFloor) {
      this.belowFloor = belowFloor;
      this.cost = cost;
      this.onFabric = onFabric;
      this.uniform =
          IntStream.range(0, cost.length)
              .allMatch(a -> IntStream.range(0, a).allMatch(b -> cost[a][b] == cost[0][1]));
    }

    boolean hasPathsBelowFloor() {
      return Arrays.stream(belowFloor).anyMatch(row -> Booleans.contains(row, true));
    }

    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Interior that
          && Arrays.deepEquals(cost, that.cost)
          && Arrays.deepEquals(onFabric, that.onFabric)
          && Arrays.deepEquals(belowFloor, that.belowFloor);
    }

    @Override
    public int hashCode() {
      return Arrays.deepHashCode(cost);
    }

    public int highestCost() {
      return Arrays.stream(cost).mapToInt(Ints::max).max().orElse(0);
    }
  }

  final List<CostNode> children;
  final @Nullable Interior interior;
  final int cost;
  final Reach reach;
  final int size;

  /** For a host, the first rank that block order gives it. */
  final int firstInBlockOrder;

  private CostNode(
      List<CostNode> children,
      @Nullable Interior interior,
      int cost,
      Reach reach,
      int firstInBlockOrder) {
    this.children = children;
    this.interior = interior;
    this.cost = cost;
    this.reach = reach;
    this.firstInBlockOrder = firstInBlockOrder;
    this.size =
        interior != null
            ? interior.cost.length
            : children.stream().mapToInt(child -> child.size).sum();
  }

  public static CostNode host(Interior interior, int firstInBlockOrder) {
    return new CostNode(List.of(), interior, 0, Reach.FABRIC, firstInBlockOrder);
  }

  /** Returns a node in which traffic between two children has this cost; of one child, that. */
  public static CostNode above(List<CostNode> children, int cost, Reach reach) {
    return children.size() == 1
        ? children.get(0)
        : new CostNode(List.copyOf(children), null, cost, reach, 0);
  }

  boolean isHost() {
    return interior != null;
  }

  /** Returns where each child's slots start, counted from this node's, and then their number. */
  int[] bounds() {
    int[] bounds = new int[children.size() + 1];
    for (int child = 0; child < children.size(); child++) {
      bounds[child + 1] = bounds[child] + children.get(child).size;
    }
    return bounds;
  }
}
