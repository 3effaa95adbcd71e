package io.topoplan.plan.internal.mapping;

import java.util.Arrays;
import java.util.BitSet;
import java.util.function.IntUnaryOperator;

/**
 * Tells which orders keep a job's tensor groups whole. Cutting a ring crosses only two of its
 * edges, so by cost alone a large group would be split; but the whole ring then runs at the
 * network's speed.
 */
final class TensorGroups {
  private final SlotTree slots;
  private final int size;
  private final int stride;

  TensorGroups(SlotTree slots, int size, int stride) {
    this.slots = slots;
    this.size = size;
    this.stride = stride;
  }

  boolean exist() {
    return size > 1 && slots.hosts.size() > 1;
  }

  /** Returns the order in which the groups follow each other. */
  int[] order() {
    int[] order = new int[slots.root.size];
    Arrays.setAll(
        order,
        slot -> slot / size / stride * stride * size + slot / size % stride + slot % size * stride);
    return order;
  }

  /** Returns the ranks of the groups that are in several NVLink domains. */
  BitSet split(int[] order) {
    if (!exist()) {
      return new BitSet();
    }
    int[] slotOf = SlotTree.inverse(order);
    return split(order.length, size, stride, rank -> slots.domainOf(slotOf[rank]));
  }

  static BitSet split(int ranks, int size, int stride, IntUnaryOperator domainOf) {
    IntUnaryOperator lowest = rank -> rank - rank / stride % size * stride;
    BitSet split = new BitSet();
    for (int rank = 0; rank < ranks; rank++) {
      if (domainOf.applyAsInt(rank) != domainOf.applyAsInt(lowest.applyAsInt(rank))) {
        split.set(lowest.applyAsInt(rank));
      }
    }
    for (int rank = 0; rank < ranks && !split.isEmpty(); rank++) {
      split.set(rank, split.get(lowest.applyAsInt(rank)));
    }
    return split;
  }

  /** Returns whether an order splits fewer groups than another (negative), as many, or more. */
  int compare(int[] one, int[] other) {
    return Integer.compare(split(one).cardinality(), split(other).cardinality());
  }
}
