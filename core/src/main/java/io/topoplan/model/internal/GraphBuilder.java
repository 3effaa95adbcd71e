package io.topoplan.model.internal;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toCollection;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.MultimapBuilder;
import com.google.common.collect.Multiset;
import com.google.common.collect.SetMultimap;
import io.topoplan.model.Device;
import io.topoplan.model.DeviceId;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Junction;
import io.topoplan.model.Link;
import io.topoplan.model.NumaId;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import io.topoplan.model.Vertex;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jgrapht.alg.util.UnionFind;

/**
 * Completes a node's graph with the switches and host bridges that its path classes imply.
 *
 * <p>The classes nest: devices that are PIX apart share a switch, those within PXB an outer switch,
 * within PHB a host bridge, and within NODE a NUMA node. So each class, from the outside in, groups
 * the devices that it joins under one new junction. Junctions that a source showed stay as they
 * are.
 */
public final class GraphBuilder {
  /** A pair of devices whose PCIe class is known. */
  private record Cell(Device a, Device b, PathClass pathClass) {}

  private final Topology node;
  private final List<Device> devices = new ArrayList<>();
  private final List<Cell> cells = new ArrayList<>();

  /** Each vertex's link towards its NUMA node. */
  private final Map<Vertex, Link> uplinks = new LinkedHashMap<>();

  private final Multiset<Junction.Kind> inferred = HashMultiset.create();

  /**
   * Starts from a node's links, less what was inferred before, since its paths may have changed.
   */
  public GraphBuilder(Topology node) {
    this.node = node;
    devices.addAll(node.gpus());
    devices.addAll(node.nics());
    Map<DeviceId, Device> byId = Maps.uniqueIndex(devices, Device::id);
    for (DevicePath path : node.paths()) {
      // NODE and SYS alone may be guesses from the NUMA nodes, and imply no junction.
      PathClass known =
          path.pcieClass()
              .orElse(
                  path.pathClass().isAtLeast(PathClass.PHB) ? path.pathClass() : PathClass.UNKNOWN);
      if (!known.isFabric() && known != PathClass.UNKNOWN) {
        cells.add(
            new Cell(
                requireNonNull(byId.get(path.a())), requireNonNull(byId.get(path.b())), known));
      }
    }
    cells.sort(comparing(Cell::pathClass));
    Routes given = Routes.of(node.links());
    for (Link link : node.links()) {
      List<Vertex> read =
          given.above(link.a()).stream().filter(vertex -> !Junction.isInferred(vertex)).toList();
      if (given.uplink(link.a()).equals(Optional.of(link)) && !Junction.isInferred(link.a())) {
        uplinks.put(link.a(), link);
        hang(link.a(), read.get(read.size() - 1));
      }
    }
    for (Device device : devices) {
      Vertex root = device.numaNode().map(Vertex.class::cast).orElse(unnumbered(0));
      uplinks.putIfAbsent(
          device.id(), Link.of(device.id(), root, Link.Kind.PCIE, 1, LinkRates.ASSUMED_PCIE, true));
    }
  }

  /**
   * Returns all the links: the GPU fabric's, each device's way up, and those between NUMA nodes.
   */
  public List<Link> build() {
    assignNumaNodes();
    joinTreesThatWereRead();
    group(PathClass.PHB, Junction.Kind.HOST_BRIDGE, Routes::isRoot);
    group(PathClass.PXB, Junction.Kind.PCIE_SWITCH, parent -> !isSwitch(parent));
    group(
        PathClass.PIX,
        Junction.Kind.PCIE_SWITCH,
        parent -> !isSwitch(parent) || Junction.isInferred(parent));
    separateWithinOuterSwitches();
    Set<Link> links = new LinkedHashSet<>(FabricLinks.of(node));
    for (Vertex vertex : Iterables.concat(Lists.transform(devices, Device::id), uplinks.keySet())) {
      links.addAll(Lists.reverse(wayUp(vertex)));
    }
    links.addAll(NumaLinks.of(node, links));
    return List.copyOf(links);
  }

  /**
   * Returns a note on the first path whose class the finished links do not give, if there is one.
   */
  public Optional<Diagnostic> unexplainedPath(List<Link> links) {
    Routes routes = Routes.of(links);
    return cells.stream()
        .filter(cell -> routes.classOf(cell.a(), cell.b()) != cell.pathClass())
        .findFirst()
        .map(
            cell ->
                Diagnostic.of(
                    Diagnostic.Kind.UNEXPLAINED_PATHS,
                    "No PCIe tree on these NUMA nodes has all the paths: %s to %s is %s, where the graph has %s. Plans use the paths as they were read."
                        .formatted(
                            cell.a().id(),
                            cell.b().id(),
                            cell.pathClass(),
                            routes.classOf(cell.a(), cell.b()))));
  }

  /**
   * Puts what has no NUMA node with the devices that it is within NODE of, and apart from those at
   * SYS.
   */
  private void assignNumaNodes() {
    Set<Vertex> tops = devices.stream().map(this::top).collect(toCollection(LinkedHashSet::new));
    if (tops.stream().allMatch(top -> parent(top) instanceof NumaId)) {
      return;
    }
    UnionFind<Vertex> together = new UnionFind<>(tops);
    SetMultimap<Vertex, Vertex> apart = MultimapBuilder.hashKeys().hashSetValues().build();
    for (Cell cell : cells) {
      if (cell.pathClass() == PathClass.SYS) {
        apart.put(top(cell.a()), top(cell.b()));
        apart.put(top(cell.b()), top(cell.a()));
      } else {
        together.union(top(cell.a()), top(cell.b()));
      }
    }
    int next =
        uplinks.values().stream()
                .map(Link::b)
                .filter(root -> Junction.is(Junction.Kind.UNNUMBERED_NUMA, root))
                .mapToInt(Vertex::index)
                .max()
                .orElse(0)
            + 1;
    Set<Vertex> placed = new HashSet<>();
    for (List<Vertex> group : groups(tops, together)) {
      Vertex root =
          group.stream()
              .map(this::parent)
              .filter(NumaId.class::isInstance)
              .findFirst()
              .orElse(parent(group.get(0)));
      boolean taken =
          group.stream()
              .flatMap(top -> apart.get(top).stream())
              .anyMatch(other -> placed.contains(other) && parent(other).equals(root));
      Vertex own = taken && !(root instanceof NumaId) ? unnumbered(next++) : root;
      group.stream().filter(top -> !(parent(top) instanceof NumaId)).forEach(top -> hang(top, own));
      placed.addAll(group);
    }
  }

  /** Moves a device that no PCI tree shows next to its nearest neighbour that one does show. */
  private void joinTreesThatWereRead() {
    for (Cell cell : cells) {
      boolean aIsLoose = Routes.isRoot(parent(cell.a().id()));
      DeviceId loose = (aIsLoose ? cell.a() : cell.b()).id();
      List<Link> way = wayUp((aIsLoose ? cell.b() : cell.a()).id());
      if (cell.pathClass().isAtLeast(PathClass.PHB)
          && way.size() > 1
          && parent(loose).equals(way.get(way.size() - 1).b())) {
        int hostBridge = way.size() - 2;
        int step =
            switch (cell.pathClass()) {
              case PIX -> 0;
              case PXB -> Math.max(0, hostBridge - 1);
              default -> hostBridge;
            };
        hang(loose, way.get(step).b());
      }
    }
  }

  /**
   * Puts a junction above each set of siblings that paths of this class or better join, if one is
   * of this class.
   */
  private void group(PathClass level, Junction.Kind kind, Predicate<Vertex> mayBeParent) {
    Set<Vertex> ids = new LinkedHashSet<>(Lists.transform(devices, Device::id));
    UnionFind<Vertex> together = new UnionFind<>(ids);
    Set<Vertex> needJunction = new HashSet<>();
    for (Cell cell : cells) {
      if (cell.pathClass().isAtLeast(level)
          && areSiblings(cell)
          && mayBeParent.test(parent(cell.a().id()))) {
        together.union(cell.a().id(), cell.b().id());
        if (cell.pathClass() == level && !Routes.isOneCard(cell.a(), cell.b())) {
          needJunction.add(cell.a().id());
        }
      }
    }
    groups(ids, together).stream()
        .filter(group -> !Collections.disjoint(group, needJunction))
        .forEach(group -> insert(kind, group));
  }

  /**
   * Two devices directly on one switch are PIX, so those that must be PXB each get an inner switch.
   */
  private void separateWithinOuterSwitches() {
    cells.stream()
        .filter(cell -> cell.pathClass() == PathClass.PXB && areSiblings(cell))
        .flatMap(cell -> Stream.of(cell.a(), cell.b()))
        .filter(
            device ->
                isSwitch(parent(device.id()))
                    && (Junction.isInferred(parent(device.id())) || device.pci().isEmpty()))
        .map(Device::id)
        .collect(toCollection(TreeSet::new))
        .forEach(device -> insert(Junction.Kind.PCIE_SWITCH, List.of(device)));
  }

  /**
   * Puts a new junction between siblings and their parent. Its uplink is assumed to be as fast as
   * their fastest.
   */
  private void insert(Junction.Kind kind, List<Vertex> siblings) {
    Junction junction = new Junction(kind, inferred.add(kind, 1), /* inferred= */ true);
    double fastest =
        siblings.stream()
            .mapToDouble(each -> uplink(each).gigabytesPerSecond())
            .max()
            .orElseThrow();
    boolean bridge = kind == Junction.Kind.HOST_BRIDGE;
    uplinks.put(
        junction,
        Link.of(
            junction,
            parent(siblings.get(0)),
            bridge ? Link.Kind.HOST : Link.Kind.PCIE,
            1,
            bridge ? LinkRates.INSIDE_CPU : fastest,
            true));
    siblings.forEach(each -> hang(each, junction));
  }

  private void hang(Vertex vertex, Vertex parent) {
    uplinks.put(vertex, uplink(vertex).leadingTo(parent));
  }

  private static Collection<List<Vertex>> groups(Set<Vertex> vertices, UnionFind<Vertex> sets) {
    return vertices.stream()
        .collect(groupingBy(sets::find, LinkedHashMap::new, Collectors.toList()))
        .values();
  }

  private boolean areSiblings(Cell cell) {
    return parent(cell.a().id()).equals(parent(cell.b().id()));
  }

  private Link uplink(Vertex vertex) {
    return requireNonNull(uplinks.get(vertex));
  }

  private Vertex parent(Vertex vertex) {
    return uplink(vertex).b();
  }

  private List<Link> wayUp(Vertex vertex) {
    List<Link> way = new ArrayList<>();
    for (Link link = uplinks.get(vertex); link != null; link = uplinks.get(link.b())) {
      way.add(link);
    }
    return way;
  }

  /** Returns the vertex directly under a NUMA node that a device is, or is below. */
  private Vertex top(Device device) {
    List<Link> way = wayUp(device.id());
    return way.get(way.size() - 1).a();
  }

  private static boolean isSwitch(Vertex vertex) {
    return Junction.is(Junction.Kind.PCIE_SWITCH, vertex);
  }

  private static Junction unnumbered(int index) {
    return new Junction(Junction.Kind.UNNUMBERED_NUMA, index, /* inferred= */ false);
  }
}
