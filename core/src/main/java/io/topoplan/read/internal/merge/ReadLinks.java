package io.topoplan.read.internal.merge;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Junction;
import io.topoplan.model.Link;
import io.topoplan.model.Vertex;
import io.topoplan.model.internal.LinkRates;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.PciRoute;
import io.topoplan.read.internal.facts.Throughput;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Lists the links that the sources show: the GPU fabric and the known parts of the PCI tree. */
final class ReadLinks {
  private final Devices devices;
  private final List<Link> links = new ArrayList<>();
  private final Map<List<Object>, Junction> junctions = new HashMap<>();
  private final Multiset<Junction.Kind> counts = HashMultiset.create();
  private final Map<Vertex, Link> uplinks = new LinkedHashMap<>();

  ReadLinks(Devices devices) {
    this.devices = devices;
  }

  List<Link> links(Fabric fabric) {
    fabric.bundles.forEach(bundle -> addFabric(fabric, bundle));
    devices.all.forEach(this::addUplinks);
    links.addAll(uplinks.values());
    return links;
  }

  private void addFabric(Fabric fabric, Fabric.Bundle bundle) {
    Vertex end =
        switch (bundle.end()) {
          case GPU -> requireNonNull(bundle.peer()).id();
          case SWITCH -> new Junction(Junction.Kind.FABRIC_SWITCH, 0, fabric.switchInferred);
          case CPU -> host(bundle.gpu());
        };
    Double perLink = fabric.perLink(bundle);
    double bandwidth =
        bundle.count() * requireNonNullElse(perLink, LinkRates.assumedPerLink(bundle.kind()));
    links.add(
        Link.of(bundle.gpu().id(), end, bundle.kind(), bundle.count(), bandwidth, perLink == null));
  }

  private void addUplinks(JoinedDevice device) {
    Vertex above = host(device);
    Throughput own = device.pcieThroughput();
    double ownRate = own == null ? LinkRates.ASSUMED_PCIE : own.gigabytesPerSecond();
    Facts tree = Trust.firstWhere(devices.trees, facts -> device.route(facts) != null);
    if (tree != null) {
      PciRoute route = requireNonNull(device.route(tree));
      above = device.numaNode != null ? above : nodeOfNeighbours(tree, route).orElse(above);
      // A VM can put devices of several NUMA nodes on one root bus.
      Junction bridge = junction(Junction.Kind.HOST_BRIDGE, tree, route.hostBridge(), above);
      attach(Link.of(bridge, above, Link.Kind.HOST, 1, LinkRates.INSIDE_CPU, true));
      above = bridge;
      for (PciRoute.Switch hop : route.switches()) {
        Junction next = junction(Junction.Kind.PCIE_SWITCH, tree, hop.name());
        attach(pcie(next, above, hop.uplink(), ownRate));
        above = next;
      }
    }
    attach(pcie(device.id(), above, own, ownRate));
  }

  /** Adds a vertex's uplink. If its speed is unknown, the fastest device below sets it. */
  private void attach(Link uplink) {
    Link first = uplinks.get(uplink.a());
    if (first == null
        || (uplink.b().equals(first.b())
            && first.bandwidthAssumed()
            && uplink.gigabytesPerSecond() > first.gigabytesPerSecond())) {
      uplinks.put(uplink.a(), uplink);
    }
  }

  /** Returns the NUMA node of any device under the same host bridge. */
  private Optional<Vertex> nodeOfNeighbours(Facts tree, PciRoute route) {
    for (JoinedDevice other : devices.all) {
      PciRoute its = other.numaNode == null ? null : other.route(tree);
      if (its != null && its.hostBridge().equals(route.hostBridge())) {
        return Optional.ofNullable(other.numaNode);
      }
    }
    return Optional.empty();
  }

  private static Link pcie(
      Vertex below, Vertex above, @Nullable Throughput read, double otherwise) {
    return read == null
        ? Link.of(below, above, Link.Kind.PCIE, 1, otherwise, true)
        : Link.of(below, above, Link.Kind.PCIE, 1, read.gigabytesPerSecond(), false)
            .withHealth(read.healthPercent());
  }

  /** Returns a device's NUMA node. Devices on no known node share one if their CPUs are equal. */
  private Vertex host(JoinedDevice device) {
    return device.numaNode != null
        ? device.numaNode
        : junction(Junction.Kind.UNNUMBERED_NUMA, requireNonNullElse(device.cpus, CpuSet.empty()));
  }

  private Junction junction(Junction.Kind kind, Object... identity) {
    return junctions.computeIfAbsent(
        List.of(kind, List.of(identity)),
        unused -> new Junction(kind, counts.add(kind, 1), /* inferred= */ false));
  }
}
