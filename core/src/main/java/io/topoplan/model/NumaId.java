package io.topoplan.model;

import static com.google.common.base.Preconditions.checkArgument;

import org.jspecify.annotations.Nullable;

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

  // Written out, since linking a record's own costs a short-lived process tens of milliseconds.
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof NumaId that && index == that.index;
  }

  @Override
  public int hashCode() {
    return index;
  }

  @Override
  public String toString() {
    return "NUMA" + index;
  }
}
