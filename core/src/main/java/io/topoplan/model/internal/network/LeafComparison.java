package io.topoplan.model.internal.network;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimap;
import com.google.common.collect.MultimapBuilder;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Multisets;
import com.google.common.collect.Sets;
import io.topoplan.model.Network;
import io.topoplan.model.Network.Switch;
import io.topoplan.model.internal.HostNames;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Compares which hosts share a leaf in Slurm's configuration with which really do. */
public final class LeafComparison {
  /** Hosts that are under a leaf in the configuration, although most of their group are not. */
  public record Misplaced(List<String> hosts, Switch configured, Switch real) {}

  private LeafComparison() {}

  /** Returns the leaf, or else the block, that each of a network's hosts is under. */
  public static Map<String, Switch> leaves(Network network) {
    NetworkTree tree = new NetworkTree(network, network.hosts());
    return Maps.transformValues(
        NetworkTree.positions(network.hosts()), host -> tree.parentOf(host).device());
  }

  /** Returns the hosts that are under several leaves, each with the names of those. */
  public static Map<String, Collection<String>> underSeveralLeaves(Network network) {
    ListMultimap<String, String> leaves =
        MultimapBuilder.linkedHashKeys().arrayListValues(1).build();
    network.switches().stream()
        .filter(device -> !device.block() && network.switchesBelow(device).isEmpty())
        .forEach(leaf -> network.hostsOn(leaf).forEach(host -> leaves.put(host, leaf.name())));
    return Maps.filterValues(leaves.asMap(), several -> several.size() > 1);
  }

  /**
   * Pairs each configured leaf with a real one, those that share most first, and returns the rest.
   */
  public static List<Misplaced> misplaced(
      Map<String, Switch> configured, Map<String, Switch> real) {
    Multimap<List<Switch>, String> byLeaves =
        Multimaps.index(
            ImmutableList.sortedCopyOf(
                HostNames.ORDER, Sets.intersection(configured.keySet(), real.keySet())),
            host -> List.of(requireNonNull(configured.get(host)), requireNonNull(real.get(host))));
    Set<Switch> pairedConfigured = new HashSet<>();
    Set<Switch> pairedReal = new HashSet<>();
    List<Misplaced> rest = new ArrayList<>();
    for (List<Switch> pair : Multisets.copyHighestCountFirst(byLeaves.keys()).elementSet()) {
      if (pairedConfigured.contains(pair.get(0)) || pairedReal.contains(pair.get(1))) {
        rest.add(new Misplaced(List.copyOf(byLeaves.get(pair)), pair.get(0), pair.get(1)));
      } else {
        pairedConfigured.add(pair.get(0));
        pairedReal.add(pair.get(1));
      }
    }
    return rest;
  }
}
