package io.topoplan.plan;

/**
 * What makes one set of GPUs better than another. Ties go, in this order, to enough free local
 * cores, the fewest NUMA nodes, the nearest NICs, the best-connected GPUs left over for later jobs,
 * and the lowest indexes. For a job that spans hosts, NICs come before NUMA nodes.
 */
public enum Goal {
  /**
   * For all-reduce and its like: the highest {@linkplain Prediction predicted bandwidth}, then the
   * best weakest link of the best ring, then as pairwise. If the request has traffic, its cost
   * comes before these.
   */
  COLLECTIVE,
  /** For traffic between all pairs: the highest sum of pair weights. */
  PAIRWISE,
  /**
   * For copies through the host: the fewest pairs that share a PCIe uplink, then the fewest that
   * share a NUMA node. The tie-break on fewest NUMA nodes does not apply.
   */
  HOST_BANDWIDTH
}
