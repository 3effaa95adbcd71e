package io.topoplan.model;

import static com.google.common.base.Preconditions.checkArgument;

/**
 * The number in {@code /dev/nvidiaN}, or in AMD's {@code /dev/dri/renderDN}. The driver assigns it
 * apart from the nvidia-smi index, and it can change at boot.
 *
 * @param number the minor number of the device file
 */
public record DeviceMinor(int number) {
  /** Checks that the number is not negative. */
  public DeviceMinor {
    checkArgument(number >= 0, "device minor must not be negative: %s", number);
  }

  @Override
  public String toString() {
    return Integer.toString(number);
  }
}
