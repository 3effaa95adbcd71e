package io.topoplan.model;

/** How two devices reach each other, in nvidia-smi's words. Declared best first. */
public enum PathClass {
  /** NVLink, direct or through NVSwitch. */
  NVLINK("NVLink"),
  /** AMD's Infinity Fabric. */
  XGMI("AMD's Infinity Fabric"),
  /** The bus between the two dies of one Ascend package. */
  SIO("the bus inside one Ascend package"),
  /** Huawei's link between Ascend NPUs, direct or through a switch. */
  HCCS("Huawei's link between NPUs"),
  /** PCIe, through at most one switch. */
  PIX("PCIe, through at most one switch"),
  /** PCIe, through several switches but no host bridge. */
  PXB("PCIe, through several switches"),
  /** PCIe, through one host bridge. */
  PHB("PCIe, through one host bridge (the CPU)"),
  /** PCIe, between host bridges of one NUMA node. */
  NODE("PCIe, between host bridges of one NUMA node"),
  /** PCIe, and the link between NUMA nodes. Older drivers call it SOC. */
  SYS("PCIe, and the link between NUMA nodes"),
  /** No source says. */
  UNKNOWN("no source says");

  private final String meaning;

  PathClass(String meaning) {
    this.meaning = meaning;
  }

  /** Returns a few words that explain the class. */
  public String meaning() {
    return meaning;
  }

  /** Returns whether this is a GPU vendor's own interconnect, and so not PCIe. */
  public boolean isFabric() {
    return compareTo(PIX) < 0;
  }

  /** Returns whether this class is as good as the other, or better. */
  public boolean isAtLeast(PathClass other) {
    return compareTo(other) <= 0;
  }
}
