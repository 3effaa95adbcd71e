package io.topoplan.plan.internal.gpu;

import io.topoplan.model.PathClass;
import io.topoplan.model.internal.LinkRates;
import io.topoplan.plan.internal.mapping.CostNode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Divides a set of GPUs among ranks, and puts costs on the paths between their shares. */
public final class Slots {
  private Slots() {}

  /**
   * Returns each rank's GPUs, taken in this order where that is as good as any. Ranks that share a
   * GPU are consecutive, and spread evenly. A rank with several gets the best-joined ones.
   */
  public static List<int[]> divide(GpuTable gpus, int[] order, int ranks) {
    if (order.length == 0) {
      return Collections.nCopies(ranks, order);
    }
    if (ranks < order.length) {
      return RankGroups.best(gpus, order, order.length / ranks);
    }
    List<int[]> slots = new ArrayList<>();
    for (int rank = 0; rank < ranks; rank++) {
      slots.add(new int[] {order[rank * order.length / ranks]});
    }
    return slots;
  }

  /** Returns whether {@link #divide} is sure to find the best division of these GPUs. */
  public static boolean dividesExactly(GpuTable gpus, int[] members, int ranks) {
    return ranks == 1
        || ranks >= members.length
        || members.length <= RankGroups.MAX_EXACT
        || gpus.areEquallyJoined(members);
  }

  /**
   * Returns the costs between slots. Between slots of several GPUs, it is the mean over their
   * pairs.
   */
  public static CostNode.Interior costs(
      GpuTable gpus, List<int[]> slots, @Nullable PathClass floor) {
    int size = slots.size();
    int[][] cost = new int[size][size];
    boolean[][] onFabric = new boolean[size][size];
    boolean[][] belowFloor = new boolean[size][size];
    for (int a = 0; a < size; a++) {
      for (int b = 0; b < size; b++) {
        onFabric[a][b] = slots.get(a).length > 0;
        for (int from : a == b ? new int[0] : slots.get(a)) {
          for (int to : slots.get(b)) {
            if (from != to) {
              PathClass path = gpus.path(from, to).pathClass();
              cost[a][b] += LinkRates.costInHost(gpus.weight[from][to]);
              onFabric[a][b] &= path.isFabric();
              belowFloor[a][b] |= floor != null && !path.isAtLeast(floor);
            }
          }
        }
        cost[a][b] =
            slots.get(a).length > 0
                ? cost[a][b] / (slots.get(a).length * slots.get(b).length)
                : a == b ? 0 : 1;
      }
    }
    return new CostNode.Interior(cost, onFabric, belowFloor);
  }
}
