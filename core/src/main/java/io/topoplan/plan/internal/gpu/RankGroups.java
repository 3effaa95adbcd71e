package io.topoplan.plan.internal.gpu;

import static java.util.Objects.requireNonNull;

import com.google.common.primitives.Ints;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Splits a job's GPUs into equal groups, one for each rank. The best split has the highest sum of
 * pair weights in its worst group, then in all, and then the fewest NUMA nodes in each.
 *
 * <p>Up to 16 GPUs it is exact, by dynamic programming over the sets that are left to split. For
 * more, it tries only the ways of cutting their order into runs.
 */
final class RankGroups {
  static final int MAX_EXACT = 16;

  /** More than there can be NUMA nodes in all groups, so that any weight outweighs them. */
  private static final int WEIGHT_SCALE = 1 << 10;

  private static final long IMPOSSIBLE = Long.MIN_VALUE / 2;

  private final GpuTable gpus;
  private final int[] order;
  private final int size;

  /**
   * By a set of places in the order, the best value of splitting it, and the group to start with.
   */
  private final Map<Integer, Long> values = new HashMap<>();

  private final Map<Integer, Integer> firstGroups = new HashMap<>();

  /** Once it is known, the weight that every group must reach; until then, it is what is sought. */
  private @Nullable Long leastWeight;

  private RankGroups(GpuTable gpus, int[] order, int size) {
    this.gpus = gpus;
    this.order = order;
    this.size = size;
  }

  /** Returns the groups. Where runs of the order are as good as any split, it takes those. */
  static List<int[]> best(GpuTable gpus, int[] order, int size) {
    RankGroups search = new RankGroups(gpus, order, size);
    List<int[]> best = search.runs(0);
    for (int offset = 1; offset < size && size < order.length; offset++) {
      best = search.better(best, search.runs(offset));
    }
    return order.length <= MAX_EXACT && size < order.length
        ? search.better(best, search.exact())
        : best;
  }

  /** Returns the least sum of pair weights among some groups. */
  static long leastWeight(GpuTable gpus, List<int[]> groups) {
    return groups.stream().mapToLong(gpus::weightSum).min().orElseThrow();
  }

  private List<int[]> runs(int offset) {
    int[] rotated = order.clone();
    Ints.rotate(rotated, offset);
    return IntStream.range(0, order.length / size)
        .mapToObj(rank -> Arrays.copyOfRange(rotated, rank * size, (rank + 1) * size))
        .toList();
  }

  private List<int[]> better(List<int[]> first, List<int[]> second) {
    return Arrays.compare(score(second), score(first)) > 0 ? second : first;
  }

  private long[] score(List<int[]> groups) {
    return new long[] {leastWeight(gpus, groups), groups.stream().mapToLong(this::value).sum()};
  }

  private long value(int[] group) {
    BitSet localities = new BitSet();
    for (int gpu : group) {
      localities.set(gpus.locality[gpu]);
    }
    return gpus.weightSum(group) * WEIGHT_SCALE - localities.cardinality();
  }

  private List<int[]> exact() {
    int all = (1 << order.length) - 1;
    leastWeight = split(all);
    values.clear();
    split(all);
    List<int[]> groups = new ArrayList<>();
    for (int left = all; left != 0; ) {
      int group = requireNonNull(firstGroups.get(left));
      groups.add(members(group));
      left &= ~group;
    }
    return groups;
  }

  private long split(int left) {
    if (left == 0) {
      return leastWeight == null ? Long.MAX_VALUE : 0;
    }
    if (!values.containsKey(left)) {
      values.put(left, IMPOSSIBLE);
      grow(left, Integer.lowestOneBit(left), left & (left - 1));
    }
    return requireNonNull(values.get(left));
  }

  /** Tries each way of filling up a group from some candidates, the earliest first. */
  private void grow(int left, int group, int candidates) {
    if (Integer.bitCount(group) < size) {
      for (int rest = candidates; rest != 0; rest &= rest - 1) {
        grow(left, group | Integer.lowestOneBit(rest), rest & (rest - 1));
      }
      return;
    }
    int[] members = members(group);
    long weight = gpus.weightSum(members);
    long value =
        leastWeight == null
            ? Math.min(weight, split(left & ~group))
            : weight < leastWeight || split(left & ~group) == IMPOSSIBLE
                ? IMPOSSIBLE
                : value(members) + split(left & ~group);
    if (value > split(left)) {
      values.put(left, value);
      firstGroups.put(left, group);
    }
  }

  private int[] members(int group) {
    int[] members = new int[size];
    for (int i = 0, rest = group; rest != 0; rest &= rest - 1) {
      members[i++] = order[Integer.numberOfTrailingZeros(rest)];
    }
    return members;
  }
}
