package io.topoplan.model;

/** Who made a GPU, which decides its tools, device files and environment variables. */
public enum Vendor {
  /** NVIDIA GPUs. */
  NVIDIA("/dev/nvidia"),
  /** AMD GPUs and APUs. */
  AMD("/dev/dri/renderD"),
  /** Huawei's Ascend NPUs. */
  HUAWEI("/dev/davinci");

  private final String devicePrefix;

  Vendor(String devicePrefix) {
    this.devicePrefix = devicePrefix;
  }

  /** Returns the path of this vendor's device file with that minor. */
  public String deviceFile(DeviceMinor minor) {
    return devicePrefix + minor;
  }
}
