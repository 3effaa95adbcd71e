package io.topoplan.model;

import static com.google.common.base.Preconditions.checkArgument;

/**
 * The kernel's number for a NUMA node. Numbers may be sparse, and a node is not a socket.
 *
 * @param index the number that {@code numactl} takes
 */
public record NumaId(int index) implements Vertex, Comparable<NumaId> {
  /** Checks that the number is not negative. */
  public NumaId {
    checkArgument(index >= 0, "NUMA node must not be negative: %s", index);
  }

  @Override
  public int compareTo(NumaId other) {
    return Integer.compare(index, other.index);
  }

  @Override
  public String toString() {
    return "NUMA" + index;
  }
}
