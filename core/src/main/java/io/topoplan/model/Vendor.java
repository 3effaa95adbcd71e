package io.topoplan.model;

import static io.topoplan.input.UsageException.checkUsage;

import io.topoplan.internal.Spelling;
import org.jspecify.annotations.Nullable;

/** Who made a GPU, which decides its tools, device files and environment variables. */
public enum Vendor {
  /** NVIDIA GPUs. */
  NVIDIA("/dev/nvidia"),
  /** AMD GPUs and APUs. */
  AMD("/dev/dri/renderD"),
  /** Huawei's Ascend NPUs. */
  HUAWEI("/dev/davinci"),
  /** Intel's data centre GPUs, each tile of which counts as one. */
  INTEL,
  /** MetaX GPUs. */
  METAX,
  /** Moore Threads GPUs. */
  MOORE_THREADS,
  /** Iluvatar CoreX GPUs. */
  ILUVATAR,
  /** A maker that the source does not name, or that topoplan does not know. */
  OTHER;

  private final @Nullable String devicePrefix;

  Vendor() {
    this.devicePrefix = null;
  }

  Vendor(String devicePrefix) {
    this.devicePrefix = devicePrefix;
  }

  /**
   * Returns whether topoplan knows how this vendor's runtime names its devices. Any GPU can be
   * planned on, but only those can be launched on.
   */
  public boolean canLaunch() {
    return devicePrefix != null;
  }

  /**
   * Returns the path of this vendor's device file with that minor.
   *
   * @throws IllegalArgumentException unless it {@link #canLaunch}
   */
  public String deviceFile(DeviceMinor minor) {
    checkUsage(canLaunch(), "the device files of %s's GPUs are not known", Spelling.of(this));
    return devicePrefix + minor;
  }
}
