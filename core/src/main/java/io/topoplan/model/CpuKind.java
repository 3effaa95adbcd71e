package io.topoplan.model;

/** A family of CPUs, as far as it decides how fast PCIe and the links between sockets are. */
public enum CpuKind {
  /** Intel's Broadwell and earlier. */
  INTEL_BROADWELL("Intel Broadwell"),
  /** Intel's Skylake, Cascade Lake and Cooper Lake. */
  INTEL_SKYLAKE("Intel Skylake"),
  /** Intel's Ice Lake. */
  INTEL_ICE_LAKE("Intel Ice Lake"),
  /** Intel's Sapphire Rapids, and later models that NCCL treats alike. */
  INTEL_SAPPHIRE_RAPIDS("Intel Sapphire Rapids"),
  /** Intel's Emerald Rapids. */
  INTEL_EMERALD_RAPIDS("Intel Emerald Rapids"),
  /** AMD's Milan and earlier. */
  AMD_MILAN("AMD Milan"),
  /** AMD's Genoa and later. */
  AMD_GENOA("AMD Genoa"),
  /** IBM's POWER. */
  POWER("POWER"),
  /** Any Arm CPU, such as Grace or Kunpeng. */
  ARM("Arm");

  private final String label;

  CpuKind(String label) {
    this.label = label;
  }

  /** Returns the name by which people know it. */
  public String label() {
    return label;
  }

  /** Returns whether Intel makes it. */
  public boolean isIntel() {
    return compareTo(AMD_MILAN) < 0;
  }

  /** Returns whether AMD makes it. */
  public boolean isAmd() {
    return this == AMD_MILAN || this == AMD_GENOA;
  }
}
