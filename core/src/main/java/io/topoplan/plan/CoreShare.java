package io.topoplan.plan;

/** How many cores a job's ranks get, where it does not ask for a number. */
public enum CoreShare {
  /**
   * The most that all ranks can have near their GPUs. It suits a job that has its hosts to itself.
   */
  NEAR,

  /**
   * For each GPU its even share of the node, whatever else is free, so that every later job finds
   * its own. No share reaches into another socket.
   */
  FAIR,

  /** Every free core, the nearest first. */
  ALL
}
