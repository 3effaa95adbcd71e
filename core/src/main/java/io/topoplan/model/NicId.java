package io.topoplan.model;

import static com.google.common.base.Preconditions.checkArgument;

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

  @Override
  public String toString() {
    return "NIC" + index;
  }
}
