package io.topoplan.model;

import java.util.List;

/**
 * Hosts that are one hop apart, and the leaf switches that join them. In a rail-optimised fabric
 * each of those leaves is one rail: it takes the same adapter of every host.
 *
 * @param name the leaf's own if there is just one, and otherwise {@code group1} and so on
 * @param hosts those that are cabled alike, but for faults
 * @param otherHosts those with a port or two on these leaves, such as a login node
 */
public record LeafGroup(
    String name, List<Network.Switch> leaves, List<String> hosts, List<String> otherHosts) {
  /** Copies the lists. */
  public LeafGroup {
    leaves = List.copyOf(leaves);
    hosts = List.copyOf(hosts);
    otherHosts = List.copyOf(otherHosts);
  }
}
