package io.topoplan.read.internal.merge;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.Maps;
import io.topoplan.model.Assumption;
import io.topoplan.model.Device;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import io.topoplan.model.Link;
import io.topoplan.model.PathClass;
import io.topoplan.model.internal.LinkRates;
import io.topoplan.model.internal.Routes;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.GpuField;
import io.topoplan.read.internal.facts.PairFact;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Works out the path between each two devices: its class, bandwidth and health. */
final class PathTable {
  /** With more NICs, mostly virtual functions, paths between NICs are many and of no use. */
  private static final int MAX_NICS_PAIRED = 64;

  private final Devices devices;
  private final StatedPairs stated;
  private final Fabric fabric;
  private final Routes routes;
  private final Map<JoinedDevice, Device> built;
  private final Localities localities;
  private final Notes notes;
  private boolean treeDisagreed;

  PathTable(
      Devices devices,
      StatedPairs stated,
      Fabric fabric,
      Routes routes,
      Localities localities,
      Notes notes) {
    this.routes = routes;
    this.built =
        Maps.toMap(devices.all, each -> each.id() instanceof GpuId ? each.toGpu() : each.toNic());
    this.devices = devices;
    this.stated = stated;
    this.fabric = fabric;
    this.localities = localities;
    this.notes = notes;
  }

  List<DevicePath> paths() {
    List<DevicePath> paths = new ArrayList<>();
    for (int i = 0; i < devices.all.size(); i++) {
      JoinedDevice a = devices.all.get(i);
      for (JoinedDevice b : devices.all.subList(i + 1, devices.all.size())) {
        if (a.id() instanceof GpuId
            || devices.nics.size() <= MAX_NICS_PAIRED
            || stated.of(a, b).pcie != null) {
          paths.add(path(a, b));
        }
      }
    }
    if (devices.gpus.stream().anyMatch(gpu -> gpu.pcieThroughput() == null)) {
      notes.assume(
          Assumption.Fact.PCIE_BANDWIDTH,
          "PCIe links that were not read are listed as generation 3 x16, 15.75 GB/s. Predictions go"
              + " by the kind of GPU and CPU.",
          Notes.CAPTURE);
    }
    return paths;
  }

  private DevicePath path(JoinedDevice a, JoinedDevice b) {
    Facts tree =
        Trust.firstWhere(devices.trees, facts -> a.route(facts) != null && b.route(facts) != null);
    PathClass pcieClass = pcieClass(a, b, tree);
    Fabric.Connection connection = fabric.between(a, b);
    DevicePath.Builder path =
        connection != null
            ? overFabric(a, b, connection)
            : overPcie(a, b, pcieClass != null ? pcieClass : byLocality(a, b));
    // A GPU in MIG mode has no peers, whatever the wiring.
    boolean mig = b.id() instanceof GpuId && (isMig(a) || isMig(b));
    return path.pcieClass(pcieClass)
        .peerAccess(mig ? Boolean.FALSE : stated.of(a, b).peerAccess)
        .build();
  }

  private static boolean isMig(JoinedDevice gpu) {
    return Boolean.TRUE.equals(gpu.get(GpuField.MIG_ENABLED));
  }

  private DevicePath.Builder overFabric(
      JoinedDevice a, JoinedDevice b, Fabric.Connection connection) {
    boolean direct = connection.count() > 0;
    Double perLink = fabric.perLink(connection.kind(), a, b);
    double rate = requireNonNullElse(perLink, LinkRates.assumedPerLink(connection.kind()));
    return DevicePath.builder(a.id(), b.id(), PathClass.valueOf(connection.kind().name()))
        .links(Math.max(1, connection.count()))
        .gigabytesPerSecond(
            direct ? connection.count() * rate : LinkRates.SHARE_WHEN_FORWARDED * rate)
        .bandwidthAssumed(perLink == null || !direct);
  }

  private DevicePath.Builder overPcie(JoinedDevice a, JoinedDevice b, PathClass pathClass) {
    DevicePath.Builder path = DevicePath.builder(a.id(), b.id(), pathClass);
    if (pathClass == PathClass.UNKNOWN) {
      return path;
    }
    List<Link> hops = routes.between(a.id(), b.id());
    double slowest = hops.stream().mapToDouble(Link::gigabytesPerSecond).min().orElseThrow();
    int health = hops.stream().mapToInt(Link::healthPercent).min().orElseThrow();
    boolean capped = pathClass == PathClass.SYS && slowest > LinkRates.BETWEEN_NUMA_NODES;
    return path.gigabytesPerSecond(capped ? LinkRates.BETWEEN_NUMA_NODES : slowest)
        .bandwidthAssumed(capped || a.pcieThroughput() == null || b.pcieThroughput() == null)
        .healthPercent(health);
  }

  private @Nullable PathClass pcieClass(JoinedDevice a, JoinedDevice b, @Nullable Facts tree) {
    PairFact pair = stated.of(a, b).pcie;
    PathClass derived = tree == null ? null : byGraph(a, b);
    if (pair == null) {
      return derived;
    }
    PathClass used = requireNonNull(pair.pathClass());
    // Report only the first difference: a wrong tree is wrong for many pairs.
    if (tree != null && derived != used && !treeDisagreed && tree.format != Format.NCCL_XML) {
      treeDisagreed = true;
      String subject = "The path from " + a.id() + " to " + b.id();
      notes.disagreement(subject, used, pair.a().origin, requireNonNull(derived), tree);
    }
    return used;
  }

  private PathClass byGraph(JoinedDevice a, JoinedDevice b) {
    PathClass derived = routes.classOf(requireNonNull(built.get(a)), requireNonNull(built.get(b)));
    if (derived.isAtLeast(PathClass.PHB) || (a.numaNode != null && b.numaNode != null)) {
      return derived;
    }
    if (localities.isOneNode()) {
      return PathClass.NODE;
    }
    if (a.id() instanceof GpuId) {
      notes.assume(
          Assumption.Fact.PCIE_TREE,
          "Devices on an unknown NUMA node are taken to be SYS from those under other host"
              + " bridges.",
          "nvidia-smi topo -m");
    }
    return PathClass.SYS;
  }

  /** Returns the worst class that the devices' NUMA nodes allow, for use without a PCI tree. */
  private PathClass byLocality(JoinedDevice a, JoinedDevice b) {
    boolean located = a.numaNode != null && b.numaNode != null;
    if (a.id() instanceof GpuId) {
      notes.assume(
          Assumption.Fact.PCIE_TREE,
          located
              ? "With no PCI tree, devices on one NUMA node are taken to be NODE apart, and others"
                  + " SYS."
              : "Some paths are unknown, and count as the worst.",
          Notes.CAPTURE);
    }
    if (!located) {
      return PathClass.UNKNOWN;
    }
    return Objects.equals(a.numaNode, b.numaNode) ? PathClass.NODE : PathClass.SYS;
  }
}
