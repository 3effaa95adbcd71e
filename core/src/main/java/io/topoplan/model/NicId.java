package io.topoplan.model;

import static com.google.common.base.Preconditions.checkArgument;

import org.jspecify.annotations.Nullable;

/**
 * A NIC's position among the node's NICs. {@code NIC1} need not be {@code mlx5_1}.
 *
 * @param index the number in {@code NIC0}
 */
public record NicId(int index) implements DeviceId {
  /** Checks that the index is not negative. */
  public NicId {
    checkArgument(index >= 0, "NIC index must not be negative: %s", index);
  }

  // Written out, since linking a record's own costs a short-lived process tens of milliseconds.
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof NicId that && index == that.index;
  }

  @Override
  public int hashCode() {
    return index;
  }

  @Override
  public String toString() {
    return "NIC" + index;
  }
}
