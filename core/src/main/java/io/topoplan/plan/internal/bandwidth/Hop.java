package io.topoplan.plan.internal.bandwidth;

/**
 * A step of a ring, between GPUs that are known by their position in the job's set.
 *
 * @param nic the NIC through which it enters or leaves the host, or {@link #OUTSIDE}
 */
record Hop(int from, int to, int nic, Route route) {
  /** Stands for the network at one end of a hop, and for no NIC. */
  static final int OUTSIDE = -1;
}
