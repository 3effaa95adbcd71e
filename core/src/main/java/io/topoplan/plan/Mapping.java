package io.topoplan.plan;

/**
 * How near a plan keeps its job's traffic, beside block order: ranks counting up through each
 * host's GPUs, host after host.
 *
 * @param traffic the name of the pattern or file
 * @param optimal whether no other order of the ranks on these GPUs costs less
 */
public record Mapping(String traffic, Locality planned, Locality blockOrder, boolean optimal) {
  /**
   * Shares of all traffic, from 0 to 1.
   *
   * @param onFabric on NVLink or another maker's GPU fabric, inside a host or a block
   * @param inNode inside a host
   * @param underOneSwitch inside a host, a block or a switch of the lowest level
   * @param meanCost the sum of traffic times path cost, for each unit of traffic
   */
  public record Locality(double onFabric, double inNode, double underOneSwitch, double meanCost) {}
}
