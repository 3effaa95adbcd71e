package io.topoplan.plan.internal.bandwidth;

/** How far a hop of a ring goes, nearest first. NCCL's name for each is in brackets. */
enum Reach {
  /** Over NVLink or XGMI, directly or through NVSwitch (NVL). */
  FABRIC,
  /** Over the fabric, through another GPU (NVB). */
  RELAY,
  /** Through one PCIe switch (PIX). */
  ONE_SWITCH,
  /** Through several PCIe switches (PXB). */
  SWITCHES,
  /** Over NVLink to a GPU beside a NIC, and on to that NIC (PXN). */
  NIC_RELAY,
  /** Through the CPU, within one NUMA node (PHB). */
  ONE_NUMA_NODE,
  /** Through the link between NUMA nodes (SYS). */
  ACROSS_NUMA_NODES;

  /** Returns whether this goes no farther than the other. */
  boolean isWithin(Reach other) {
    return compareTo(other) <= 0;
  }
}
