package io.topoplan.plan;

/**
 * What makes one set of GPUs better than another. Ties go, in this order, to enough free local
 * cores, the nearest NICs, the fewest NUMA nodes, the best-connected GPUs left over for later jobs,
 * and the lowest indexes.
 */
public enum Goal {
  /** For all-reduce and its like: the best weakest link of the best ring, then as pairwise. */
  COLLECTIVE,
  /** For traffic between all pairs: the highest sum of pair weights. */
  PAIRWISE,
  /**
   * For copies through the host: the fewest pairs that share a PCIe uplink, then the fewest that
   * share a NUMA node. The tie-break on fewest NUMA nodes does not apply.
   */
  HOST_BANDWIDTH
}
