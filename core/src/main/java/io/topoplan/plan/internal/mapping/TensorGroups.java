package io.topoplan.plan.internal.mapping;

import java.util.Arrays;
import java.util.BitSet;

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

  /** Returns the lowest rank of a rank's group. */
  private int leader(int rank) {
    return rank - rank / stride % size * stride;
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
    BitSet split = new BitSet();
    if (exist()) {
      int[] slotOf = SlotTree.inverse(order);
      for (int rank = 0; rank < order.length; rank++) {
        if (slots.domainOf(slotOf[rank]) != slots.domainOf(slotOf[leader(rank)])) {
          split.set(leader(rank));
        }
      }
      for (int rank = 0; rank < order.length && !split.isEmpty(); rank++) {
        split.set(rank, split.get(leader(rank)));
      }
    }
    return split;
  }

  /** Returns whether an order splits fewer groups than another (negative), as many, or more. */
  int compare(int[] one, int[] other) {
    return Integer.compare(split(one).cardinality(), split(other).cardinality());
  }
}
