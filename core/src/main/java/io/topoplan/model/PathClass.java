package io.topoplan.model;

/** How two devices reach each other, in nvidia-smi's words. Declared best first. */
public enum PathClass {
  /** NVLink, direct or through NVSwitch. */
  NVLINK,
  /** AMD's Infinity Fabric. */
  XGMI,
  /** The bus between the two dies of one Ascend package. */
  SIO,
  /** Huawei's link between Ascend NPUs, direct or through a switch. */
  HCCS,
  /** Another vendor's own link between GPUs, such as Xe Link or MetaXLink. */
  VENDOR_LINK,
  /** PCIe, through at most one switch. */
  PIX,
  /** PCIe, through several switches but no host bridge. */
  PXB,
  /** PCIe, through one host bridge. */
  PHB,
  /** PCIe, between host bridges of one NUMA node. */
  NODE,
  /** PCIe, and the link between NUMA nodes. Older drivers call it SOC. */
  SYS,
  /** No source says. */
  UNKNOWN;

  /** Returns whether this is a GPU vendor's own interconnect, and so not PCIe. */
  public boolean isFabric() {
    return compareTo(PIX) < 0;
  }

  /** Returns whether this class is as good as the other, or better. */
  public boolean isAtLeast(PathClass other) {
    return compareTo(other) <= 0;
  }
}
