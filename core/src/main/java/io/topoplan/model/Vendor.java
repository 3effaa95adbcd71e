package io.topoplan.model;

/** Who made a GPU, which decides its tools, device files and environment variables. */
public enum Vendor {
  /** NVIDIA GPUs. */
  NVIDIA,
  /** AMD GPUs and APUs. */
  AMD,
  /** Huawei's Ascend NPUs. */
  HUAWEI
}
