package io.topoplan.read.internal.facts;

/** The kinds of source, most trusted first. Where two differ on a fact, the earlier one wins. */
public enum Format {
  /** Nothing outranks the driver's own path classes, but its CPU lists are only lower bounds. */
  MATRIX,
  SYSFS,
  NVML,
  DRIVER_QUERY,
  NVLINK_STATUS,
  P2P_MATRIX,
  HWLOC,
  LSCPU_TABLE,
  LSCPU,
  NUMACTL,
  SLURMD,
  TOPOLOGY_JSON,
  /** Last, since vendors write these files by hand as hints. */
  NCCL_XML
}
