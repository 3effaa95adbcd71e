package io.topoplan.model.internal.network;

import static java.util.Comparator.comparingInt;

import io.topoplan.internal.Limits;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.HostNames;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Picks the hosts of a network that one node's description can stand for. */
public final class LikeHosts {
  private LikeHosts() {}

  /**
   * Leaves out file servers, login nodes, and groups that have far more or fewer ports on each host
   * than those that fit the node's NICs best.
   */
  public static List<String> of(Network network, Topology node) {
    if (network.cabling().isEmpty()) {
      Set<String> others = new HashSet<>();
      if (!LeafComparison.underSeveralLeaves(network).isEmpty()) {
        others.addAll(network.withoutBlocks().hosts());
        network.groups().forEach(group -> group.hosts().forEach(others::remove));
      }
      return network.hosts().stream().filter(host -> !others.contains(host)).toList();
    }
    NetworkLayout layout = new NetworkLayout(network);
    List<Rails> groups = layout.groups().stream().map(group -> new Rails(layout, group)).toList();
    int nics = node.jobNics().isEmpty() ? Limits.NICS : node.jobNics().size();
    int best =
        groups.stream()
            .map(Rails::portsPerHost)
            .min(comparingInt(ports -> ports > nics ? 2 * (ports - nics) : nics - ports))
            .orElse(0);
    return groups.stream()
        .filter(rails -> 2 * rails.portsPerHost() > best && rails.portsPerHost() < 2 * best)
        .flatMap(rails -> rails.group.hosts().stream())
        .sorted(HostNames.ORDER)
        .toList();
  }
}
