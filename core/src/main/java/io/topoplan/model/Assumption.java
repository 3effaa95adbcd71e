package io.topoplan.model;

import com.google.auto.value.AutoValue;

/** A fact that was not read, and so is guessed or left unknown. */
@AutoValue
public abstract class Assumption {
  /** What an assumption is about. */
  public enum Fact {
    /** Which CPUs are near a GPU. */
    GPU_CPUS,
    /** Which NUMA node a GPU is on. */
    GPU_NUMA_NODE,
    /** Which GPU of one source is which GPU of another. */
    GPU_ORDER,
    /** Which CPUs share a core. */
    SMT_SIBLINGS,
    /** Which CPUs share a package. */
    PACKAGES,
    /** Which NUMA node a NIC is on. */
    NIC_NUMA_NODE,
    /** What the NICs are called. */
    NIC_NAMES,
    /** Whether the NICs' ports are up. */
    NIC_STATE,
    /** Whether NVLink or another fabric joins the GPUs. */
    FABRIC,
    /** Whether the fabric's links meet at a switch. */
    FABRIC_SWITCH,
    /** How fast one link of the fabric is. */
    FABRIC_BANDWIDTH,
    /** How many links join each two GPUs, on XGMI. */
    FABRIC_WIDTH,
    /** Where the devices sit on the PCI tree. */
    PCIE_TREE,
    /** How fast the PCIe links are. */
    PCIE_BANDWIDTH,
    /** Which generation the GPUs are of. */
    GPU_GENERATION,
    /** Which kind the CPUs are of. */
    CPU_KIND,
    /** Whether GPUs can read each other's memory over PCIe. */
    PEER_ACCESS,
    /** How fast the NICs' ports are. */
    NIC_RATE,
    /** Which instances a GPU in MIG mode has. */
    MIG_INSTANCES,
    /** How much memory the node has. */
    MEMORY
  }

  Assumption() {}

  /** Returns an assumption with these values. */
  public static Assumption of(Fact fact, String text, String settledBy) {
    return new AutoValue_Assumption(fact, text, settledBy);
  }

  /** Returns what it is about. */
  public abstract Fact fact();

  /** Returns what was assumed instead, as a sentence. */
  public abstract String text();

  /** Returns the command whose output, added as a source, would settle it; empty if none would. */
  public abstract String settledBy();
}
