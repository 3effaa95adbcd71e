package io.topoplan.read.internal.facts;

/** The kinds of source, most trusted first. Where two differ on a fact, the earlier one wins. */
public enum Format {
  /** First, since its path classes are the driver's own. Its CPU lists may be incomplete. */
  MATRIX,
  SYSFS,
  NVML,
  DRIVER_QUERY,
  NVLINK_STATUS,
  MIG_TABLE,
  P2P_MATRIX,
  NVBANDWIDTH,
  HWLOC,
  LSPCI_TREE,
  LSCPU_TABLE,
  LSCPU,
  NUMACTL,
  SLURMD,
  TOPOLOGY_JSON,
  /** Last, since vendors write these files by hand as hints. */
  NCCL_XML
}
