package io.topoplan.model.internal;

import com.google.common.collect.ImmutableList;
import io.topoplan.model.Device;
import io.topoplan.model.DeviceId;
import io.topoplan.model.Junction;
import io.topoplan.model.Link;
import io.topoplan.model.NumaId;
import io.topoplan.model.PathClass;
import io.topoplan.model.PciAddress;
import io.topoplan.model.Topology;
import io.topoplan.model.Vertex;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jgrapht.Graph;
import org.jgrapht.graph.MaskSubgraph;
import org.jgrapht.traverse.BreadthFirstIterator;

/** Answers questions about a node's PCIe trees, one under each NUMA node, from its graph. */
public final class Routes {
  private final Map<Vertex, Link> uplinks = new HashMap<>();

  /** For each vertex, the vertices from its NUMA node down to its parent. */
  private final Map<Vertex, List<Vertex>> ancestors = new HashMap<>();

  private Routes(Graph<Vertex, Link> graph) {
    List<Vertex> roots = graph.vertexSet().stream().filter(Routes::isRoot).toList();
    BreadthFirstIterator<Vertex, Link> walk =
        new BreadthFirstIterator<>(
            new MaskSubgraph<>(graph, vertex -> false, link -> !isUplink(link)), roots);
    while (walk.hasNext()) {
      Vertex vertex = walk.next();
      Vertex parent = walk.getParent(vertex);
      if (parent != null) {
        uplinks.put(vertex, walk.getSpanningTreeEdge(vertex));
        ancestors.put(
            vertex, ImmutableList.<Vertex>builder().addAll(above(parent)).add(parent).build());
      }
    }
  }

  public static Routes of(Topology node) {
    return new Routes(node.graph());
  }

  /** Returns the routes of links that are not yet part of a topology. */
  public static Routes of(List<Link> links) {
    return new Routes(LinkGraph.of(List.of(), links));
  }

  /** Returns whether a vertex is a NUMA node, numbered or not. */
  static boolean isRoot(Vertex vertex) {
    return vertex instanceof NumaId || Junction.is(Junction.Kind.UNNUMBERED_NUMA, vertex);
  }

  /** Returns whether a link leads from a device or junction towards its NUMA node. */
  static boolean isUplink(Link link) {
    return link.kind() == Link.Kind.PCIE || link.kind() == Link.Kind.HOST;
  }

  /** Returns a vertex's link towards its NUMA node. */
  public Optional<Link> uplink(Vertex vertex) {
    return Optional.ofNullable(uplinks.get(vertex));
  }

  /** Returns the vertices from a vertex's NUMA node down to its parent. */
  public List<Vertex> above(Vertex vertex) {
    return ancestors.getOrDefault(vertex, List.of());
  }

  /**
   * Returns the outermost switch above a device, or else the device. Those with the same share an
   * uplink.
   */
  public Vertex outermost(DeviceId device) {
    return above(device).stream()
        .filter(vertex -> Junction.is(Junction.Kind.PCIE_SWITCH, vertex))
        .findFirst()
        .orElse(device);
  }

  /** Returns the links from each of two devices up to where they meet, or to their NUMA nodes. */
  public List<Link> between(DeviceId a, DeviceId b) {
    int shared = shared(a, b);
    List<Link> links = new ArrayList<>();
    for (DeviceId device : List.of(a, b)) {
      uplink(device).ifPresent(links::add);
      above(device)
          .subList(shared, above(device).size())
          .forEach(vertex -> uplink(vertex).ifPresent(links::add));
    }
    return links;
  }

  /** Returns the PCIe class of two devices' route, as nvidia-smi would name it. */
  public PathClass classOf(Device a, Device b) {
    int shared = shared(a.id(), b.id());
    if (isOneCard(a, b)) {
      return PathClass.PIX;
    }
    if (shared == 0) {
      return PathClass.SYS;
    }
    Vertex meeting = above(a.id()).get(shared - 1);
    if (Junction.is(Junction.Kind.PCIE_SWITCH, meeting)) {
      return above(a.id()).equals(above(b.id())) ? PathClass.PIX : PathClass.PXB;
    }
    return isRoot(meeting) ? PathClass.NODE : PathClass.PHB;
  }

  private int shared(Vertex a, Vertex b) {
    List<Vertex> one = above(a);
    List<Vertex> other = above(b);
    int shared = 0;
    while (shared < Math.min(one.size(), other.size())
        && one.get(shared).equals(other.get(shared))) {
      shared++;
    }
    return shared;
  }

  /**
   * Returns whether two devices are functions of one card, which are PIX with no switch between.
   */
  public static boolean isOneCard(Device a, Device b) {
    PciAddress one = a.pci().orElse(null);
    PciAddress other = b.pci().orElse(null);
    return one != null
        && other != null
        && one.domain() == other.domain()
        && one.bus() == other.bus()
        && one.device() == other.device();
  }
}
