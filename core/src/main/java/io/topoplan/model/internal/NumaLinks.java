package io.topoplan.model.internal;

import static java.util.Comparator.comparingInt;

import io.topoplan.model.Link;
import io.topoplan.model.NumaId;
import io.topoplan.model.NumaNode;
import io.topoplan.model.Topology;
import io.topoplan.model.Vertex;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;

/** Joins a node's NUMA nodes to each other. */
final class NumaLinks {
  private static final int UNKNOWN_DISTANCE = 255;

  private NumaLinks() {}

  /**
   * Returns a link between each two nodes that have CPUs or devices, and from each other node, such
   * as a GPU's memory, to the nearest of those. A link that the node already has keeps its
   * bandwidth.
   */
  static List<Link> of(Topology node, Collection<Link> others) {
    Set<Vertex> hosts = new LinkedHashSet<>();
    node.numaNodes().stream()
        .filter(numa -> !numa.lacksCpus())
        .forEach(numa -> hosts.add(numa.id()));
    others.stream().map(Link::b).filter(Routes::isRoot).forEach(hosts::add);
    Map<Set<Vertex>, Link> given = new HashMap<>();
    node.links().stream()
        .filter(link -> link.kind() == Link.Kind.SMP)
        .forEach(link -> given.put(Set.of(link.a(), link.b()), link));
    BiFunction<Vertex, Vertex, Link> between =
        (a, b) ->
            given.getOrDefault(
                Set.of(a, b), Link.of(a, b, Link.Kind.SMP, 1, LinkRates.BETWEEN_NUMA_NODES, true));
    List<Vertex> peers = List.copyOf(hosts);
    List<Link> links = new ArrayList<>();
    for (int i = 0; i < peers.size(); i++) {
      for (Vertex other : peers.subList(i + 1, peers.size())) {
        links.add(between.apply(peers.get(i), other));
      }
    }
    for (NumaNode numa : node.numaNodes()) {
      if (!hosts.contains(numa.id())) {
        peers.stream()
            .min(
                comparingInt(
                    host ->
                        host instanceof NumaId id
                            ? numa.distances().getOrDefault(id, UNKNOWN_DISTANCE)
                            : UNKNOWN_DISTANCE))
            .ifPresent(host -> links.add(between.apply(numa.id(), host)));
      }
    }
    return links;
  }
}
