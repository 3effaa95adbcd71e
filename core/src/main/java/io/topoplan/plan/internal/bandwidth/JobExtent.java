package io.topoplan.plan.internal.bandwidth;

/**
 * How far a job extends beyond one of its hosts.
 *
 * @param hosts the number of all its hosts
 * @param hostsInBlock how many of them share this host's NVLink fabric, as in an NVL72 rack; at
 *     least the host itself
 */
public record JobExtent(int hosts, int hostsInBlock) {
  /** Returns whether some of its traffic goes through NICs. */
  boolean usesNetwork() {
    return hosts > hostsInBlock;
  }
}
