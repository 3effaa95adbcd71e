package io.topoplan.slurm.internal.generate;

import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import io.topoplan.input.InputException;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.network.HostJoin;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.internal.SlurmFeature;
import io.topoplan.slurm.internal.site.Site;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Collects what a topology is written from, and decides which hosts it has. */
public final class NetworkChoice {
  private final io.topoplan.model.Cluster.Builder nodes = io.topoplan.model.Cluster.builder();
  private final Set<String> named = new LinkedHashSet<>();
  private Optional<Network> given = Optional.empty();
  private boolean hasNodes;

  public void set(Network network) {
    given = Optional.of(network);
  }

  public boolean isGiven() {
    return given.isPresent();
  }

  public void addNames(Collection<String> hosts) {
    named.addAll(hosts);
  }

  /** Keeps a node only if it has something to say of the network. */
  public void add(List<String> names, Topology node) {
    if (!names.isEmpty() && (given.isPresent() || HostJoin.clique(node).isPresent())) {
      hasNodes = true;
      if (names.size() == 1) {
        nodes.add(names.get(0), node);
      } else {
        nodes.addAll(names, node);
      }
    }
  }

  /**
   * Returns the writer, if a network was given, hosts share an NVLink domain, or the topology that
   * an earlier run wrote lacks a host.
   *
   * @param defined the hosts that Slurm will have, as far as they are known
   */
  public Optional<TopologyWriter> writer(Set<String> defined, SlurmOptions options, Site site)
      throws InputException {
    Map<String, Topology> topologies = Map.of();
    if (hasNodes) {
      io.topoplan.model.Cluster all = nodes.build();
      topologies = Maps.toMap(all.hosts(), all::topology);
    }
    Set<String> hosts = new LinkedHashSet<>(Sets.union(defined, named));
    boolean hasBlocks =
        !HostJoin.blocks(topologies).isEmpty()
            && !SlurmFeature.BLOCKS.isMissingFrom(options.version());
    Optional<Network> network = given;
    if (network.isEmpty() && (hasBlocks || site.path().isEmpty())) {
      network =
          site.topology()
              .filter(earlier -> hasBlocks || !Set.copyOf(earlier.hosts()).containsAll(hosts));
      // The nodes that were not read stay in their blocks, so those are written anew only from all.
      if (hasBlocks && topologies.keySet().containsAll(hosts)) {
        network =
            Optional.of(network.map(Network::withoutBlocks).orElse(Network.builder().build()));
      }
    }
    if (network.isEmpty()) {
      return Optional.empty();
    }
    Network joined = HostJoin.of(network.get(), hosts, topologies);
    // One node's sources say nothing of which others are nodes.
    if (site.path().isEmpty()
        && options.newCluster().isEmpty()
        && named.isEmpty()
        && hosts.size() <= 1) {
      joined
          .groups()
          .forEach(
              group ->
                  Iterables.addAll(hosts, Iterables.concat(group.hosts(), group.otherHosts())));
      joined.blocks().values().forEach(hosts::addAll);
    }
    hosts.forEach(HostList::checkName);
    return Optional.of(new TopologyWriter(joined, hosts, options, site));
  }
}
