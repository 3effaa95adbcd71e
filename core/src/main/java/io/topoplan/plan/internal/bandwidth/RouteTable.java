package io.topoplan.plan.internal.bandwidth;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Comparators;
import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Lists;
import com.google.common.collect.Table;
import com.google.common.primitives.Ints;
import io.topoplan.model.Device;
import io.topoplan.model.DeviceId;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.GpuId;
import io.topoplan.model.Junction;
import io.topoplan.model.Link;
import io.topoplan.model.Nic;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import io.topoplan.model.Vertex;
import io.topoplan.model.internal.Generations;
import io.topoplan.model.internal.Routes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jgrapht.Graph;
import org.jgrapht.GraphPath;
import org.jgrapht.alg.shortestpath.DijkstraShortestPath;
import org.jgrapht.graph.AsWeightedGraph;
import org.jgrapht.graph.MaskSubgraph;
import org.jspecify.annotations.Nullable;

/**
 * The routes between a node's GPUs, and between them and its NICs, that do not depend on which GPUs
 * a job has. GPUs are positions in index order. Immutable once it is built.
 */
final class RouteTable {
  /** A job can use no more NICs than it has rings, but needs a choice among them. */
  private static final int MAX_NICS = 64;

  /** Intel's root complex cuts a GPU's writes into small packets, which cost a fifth more. */
  private static final int LOAD_THROUGH_INTEL = 1_200;

  /** Before Ampere, a GPU that receives from a NIC sends an eighth as much back. */
  private static final int LOAD_OF_FLUSHING = 125;

  final Topology node;
  final Hardware hardware;
  final boolean acrossHosts;

  /** Whether rates inside the host were measured. NCCL's list of rates then does not round them. */
  final boolean isMeasured;

  final Arcs arcs;
  final int[] capacities;
  final List<Nic> nics;

  /** The route over NVLink or XGMI, or null. */
  final @Nullable Route[][] fabric;

  final Route[][] pcie;

  /** By GPU and NIC. */
  final Route[][] toNic;

  final Route[][] fromNic;

  final Routes tree;
  private final GpuGeneration[] generations;
  private final int[] slots;
  private final Map<GpuId, Integer> forwarded = new HashMap<>();
  private final Map<Vertex, Integer> numaPorts = new HashMap<>();
  private final MeasuredLimits measured;

  /** The links between GPUs, to a fabric switch, and between NUMA nodes, by their two ends. */
  private final Table<Vertex, Vertex, Link> across = HashBasedTable.create();

  RouteTable(Topology node, Hardware hardware, boolean acrossHosts) {
    this.acrossHosts = acrossHosts;
    this.isMeasured = !acrossHosts && node.paths().stream().anyMatch(DevicePath::bandwidthMeasured);
    this.node = node;
    this.hardware = hardware;
    this.arcs = new Arcs(node, hardware);
    this.measured = new MeasuredLimits(arcs);
    this.tree = Routes.of(node);
    this.nics = acrossHosts ? node.jobNics().stream().limit(MAX_NICS).toList() : List.of();
    for (Link link : node.links()) {
      if (link.kind().isFabric() || link.kind() == Link.Kind.SMP) {
        across.put(link.a(), link.b(), link);
        across.put(link.b(), link.a(), link);
      }
    }
    addMeasured();
    List<Gpu> gpus = node.gpus();
    fabric = new Route[gpus.size()][gpus.size()];
    pcie = new Route[gpus.size()][gpus.size()];
    toNic = new Route[gpus.size()][nics.size()];
    fromNic = new Route[gpus.size()][nics.size()];
    generations = new GpuGeneration[gpus.size()];
    slots = new int[gpus.size()];
    for (int a = 0; a < gpus.size(); a++) {
      generations[a] = hardware.generationOf(gpus.get(a));
      slots[a] = arcs.from(gpus.get(a).id(), uplink(gpus.get(a).id()));
      for (int b = 0; b < gpus.size(); b++) {
        if (a != b) {
          fabric[a][b] = overFabric(gpus.get(a).id(), gpus.get(b).id());
          pcie[a][b] = betweenGpus(gpus.get(a), gpus.get(b));
        }
      }
    }
    IntStream.range(0, nics.size()).forEach(this::addNic);
    capacities = arcs.capacities();
  }

  /** Returns the oldest generation among some GPUs. */
  GpuGeneration oldest(int[] gpus) {
    GpuGeneration oldest = generations[gpus[0]];
    for (int gpu : gpus) {
      oldest = Comparators.min(oldest, generations[gpu]);
    }
    return oldest;
  }

  /** Returns whether each two of these GPUs reach each other through NVSwitch. */
  boolean areOnSwitch(int[] gpus) {
    for (int a : gpus) {
      for (int b : gpus) {
        Route route = fabric[a][b];
        if (a != b && (route == null || route.reach != Reach.FABRIC || route.arcs.length != 2)) {
          return false;
        }
      }
    }
    return true;
  }

  /** Returns whether no PCIe switch lies between a GPU and its CPU. */
  boolean isOnCpu(int gpu) {
    return !Junction.is(Junction.Kind.PCIE_SWITCH, arcs.link(slots[gpu]).b());
  }

  /** Returns the capacity of a GPU's own PCIe link. */
  int slotCapacity(int gpu) {
    return capacities[slots[gpu]];
  }

  private @Nullable Route overFabric(GpuId a, GpuId b) {
    DevicePath path = node.path(a, b);
    if (!path.pathClass().isFabric() || !path.peerAccess().orElse(true)) {
      return null;
    }
    Optional<Vertex> hub =
        across.row(a).keySet().stream()
            .filter(end -> Junction.is(Junction.Kind.FABRIC_SWITCH, end) && across.contains(end, b))
            .findFirst();
    if (hub.isPresent()) {
      Route route = along(Reach.FABRIC, List.of(a, hub.get(), b));
      Link own = requireNonNull(across.get(a, hub.get()));
      double rate = path.gigabytesPerSecond().orElse(0.0);
      boolean slower =
          path.bandwidthMeasured()
              && rate
                  < Math.min(
                      own.gigabytesPerSecond(),
                      requireNonNull(across.get(b, hub.get())).gigabytesPerSecond());
      return slower ? through(route, arcs.addMeasured(own, rate)) : route;
    }
    if (across.contains(a, b)) {
      return along(Reach.FABRIC, List.of(a, b));
    }
    // XGMI forwards in hardware, through GPUs that need not be the job's: by the fewest hops, and
    // then the widest.
    Graph<Vertex, Link> amongGpus =
        new MaskSubgraph<>(node.graph(), vertex -> !(vertex instanceof GpuId), link -> false);
    GraphPath<Vertex, Link> way =
        DijkstraShortestPath.findPathBetween(
            new AsWeightedGraph<>(amongGpus, link -> 1_000 + link.cost(), false, false), a, b);
    if (way == null) {
      return null;
    }
    // RCCL's search does not see the links of other GPUs, and so cannot spread its rings over them.
    int limit =
        forwarded.computeIfAbsent(a, unused -> arcs.addForwarding(way.getEdgeList().get(0)));
    return through(along(Reach.RELAY, way.getVertexList()), limit);
  }

  /** Returns a route that also loads these arcs. */
  private Route through(Route route, int... limits) {
    return route.then(route(route.reach, limits, false), route.reach);
  }

  private Route along(Reach reach, List<Vertex> stops) {
    return route(
        reach,
        IntStream.range(1, stops.size())
            .map(
                i ->
                    arcs.from(
                        stops.get(i - 1),
                        requireNonNull(across.get(stops.get(i - 1), stops.get(i)))))
            .toArray(),
        false);
  }

  private void addMeasured() {
    for (DevicePath path : node.paths()) {
      if (path.bandwidthMeasured()
          && !path.pathClass().isFabric()
          && path.a() instanceof GpuId a
          && path.b() instanceof GpuId b) {
        int[] way = overPcie(node.gpu(a), node.gpu(b), true).arcs;
        measured.add(path, a, b, uplink(a), way);
        measured.add(path, b, a, uplink(b), way);
      }
    }
  }

  private Route betweenGpus(Gpu a, Gpu b) {
    Route route =
        overPcie(
            a,
            b,
            node.path(a.id(), b.id()).peerAccess().orElse(hasPeerAccess(a) && hasPeerAccess(b)));
    int[] limits = measured.of(a.id(), b.id());
    if (limits.length > 0) {
      return route(route.reach, Ints.concat(route.arcs, limits), false);
    }
    // A matrix of nothing but SYS, as in a VM, puts each GPU on a NUMA node of its own. Those must
    // not get a link to each of the others.
    Vertex root = tree.above(a.id()).get(0);
    Link between = across.get(root, tree.above(b.id()).get(0));
    return between != null && Junction.is(Junction.Kind.UNNUMBERED_NUMA, root)
        ? through(route, numaPorts.computeIfAbsent(root, unused -> arcs.addPort(between)))
        : route;
  }

  private boolean hasPeerAccess(Gpu gpu) {
    return hardware.peerAccess() && gpu.model().filter(Generations::isGeForce).isEmpty();
  }

  private void addNic(int position) {
    Nic nic = nics.get(position);
    // The functions of one card share its slot.
    Nic card = nics.stream().filter(other -> Routes.isOneCard(other, nic)).findFirst().orElse(nic);
    int ports = arcs.addPorts(nic, uplink(nic.id()));
    for (int a = 0; a < toNic.length; a++) {
      Gpu gpu = node.gpus().get(a);
      boolean gpuDirect = nic.rdma() && hasPeerAccess(gpu);
      Route out = overPcie(gpu, card, gpuDirect);
      Route in = overPcie(card, gpu, gpuDirect);
      if (generations[a].compareTo(GpuGeneration.AMPERE) < 0) {
        int[] back = {slots[a]};
        in = in.then(new Route(in.reach, back, new int[] {LOAD_OF_FLUSHING}, in.width), in.reach);
      }
      toNic[a][position] = through(out, ports);
      fromNic[a][position] = route(in.reach, new int[] {ports + 1}, false).then(in, in.reach);
    }
  }

  /** Returns the route that turns at a common switch if it may, and else climbs to the CPU. */
  private Route overPcie(Device from, Device to, boolean mayTurnAtSwitch) {
    List<Link> up = wayUp(from.id());
    List<Link> down = wayUp(to.id());
    boolean turns = mayTurnAtSwitch && !Collections.disjoint(up, down);
    IntStream.Builder way = IntStream.builder();
    up.stream()
        .filter(link -> !turns || !down.contains(link))
        .forEach(link -> way.add(arcs.from(link.a(), link)));
    Vertex root = tree.above(from.id()).get(0);
    Link between = across.get(root, tree.above(to.id()).get(0));
    if (between != null) {
      way.add(arcs.from(root, between));
    }
    Lists.reverse(down).stream()
        .filter(link -> !turns || !up.contains(link))
        .forEach(link -> way.add(arcs.from(link.b(), link)));
    Reach reach =
        between != null
            ? Reach.ACROSS_NUMA_NODES
            : !turns
                ? Reach.ONE_NUMA_NODE
                : tree.classOf(from, to) == PathClass.PIX ? Reach.ONE_SWITCH : Reach.SWITCHES;
    return route(
        reach,
        way.build().toArray(),
        reach == Reach.ONE_NUMA_NODE && from instanceof Gpu && hardware.cpu().isIntel());
  }

  /** Returns the PCIe links from a device up to the CPU. Inside the CPU nothing limits. */
  private List<Link> wayUp(Vertex device) {
    List<Link> way = new ArrayList<>();
    for (Optional<Link> link = tree.uplink(device);
        link.isPresent() && link.get().kind() == Link.Kind.PCIE;
        link = tree.uplink(link.get().b())) {
      way.add(link.get());
    }
    return way;
  }

  private Link uplink(DeviceId device) {
    return tree.uplink(device).orElseThrow();
  }

  private Route route(Reach reach, int[] way, boolean throughIntel) {
    int[] loads = new int[way.length];
    int width = Integer.MAX_VALUE;
    for (int i = 0; i < way.length; i++) {
      loads[i] = throughIntel ? LOAD_THROUGH_INTEL : Route.FULL_LOAD;
      width = Math.min(width, arcs.capacity(way[i]));
    }
    return new Route(reach, way, loads, width);
  }
}
