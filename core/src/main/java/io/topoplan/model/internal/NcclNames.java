package io.topoplan.model.internal;

/** NCCL's names for network devices, in its logs and its XML. */
public final class NcclNames {
  private NcclNames() {}

  /** Returns the kernel's name. From 2.27, NCCL adds an ending for a Data Direct device. */
  public static String device(String name) {
    return name.replaceFirst("_dma$", "");
  }
}
