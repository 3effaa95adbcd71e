package io.topoplan.read.internal.source;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import io.topoplan.input.InputException;
import io.topoplan.model.Assumption;
import io.topoplan.model.CpuLayout;
import io.topoplan.model.Device;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Junction;
import io.topoplan.model.Link;
import io.topoplan.model.MigInstance;
import io.topoplan.model.Nic;
import io.topoplan.model.NumaNode;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import io.topoplan.model.Vertex;
import io.topoplan.model.internal.Routes;
import io.topoplan.read.internal.facts.CpuFacts;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.FabricLink;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.MeasuredRate;
import io.topoplan.read.internal.facts.MigFacts;
import io.topoplan.read.internal.facts.NumaFacts;
import io.topoplan.read.internal.facts.PairFact;
import io.topoplan.read.internal.facts.PciRoute;
import io.topoplan.read.internal.facts.Throughput;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Turns a stored topology back into facts, without its assumptions, to merge with others. */
final class StoredTopology {
  private final Topology topology;
  private final Facts facts;
  private final Map<Vertex, DeviceFacts> devices = new HashMap<>();
  private final Routes routes;

  private StoredTopology(String source, Topology topology) {
    this.topology = topology;
    this.facts = new Facts(Format.TOPOLOGY_JSON, source, 0);
    this.routes = Routes.of(topology);
  }

  static Facts asFacts(String source, Topology topology) throws InputException {
    StoredTopology stored = new StoredTopology(source, topology);
    stored.copyCpus();
    for (Gpu gpu : topology.gpus()) {
      stored.copy(gpu);
    }
    for (Nic nic : topology.nics()) {
      stored.copy(nic);
    }
    topology.paths().forEach(stored::copy);
    if (!stored.assumes(Assumption.Fact.FABRIC_SWITCH)) {
      topology.links().forEach(stored::copy);
    }
    stored.facts.showsFabric = !stored.assumes(Assumption.Fact.FABRIC);
    stored.facts.hostName = topology.hostName().orElse(null);
    stored.facts.memoryBytes = topology.memoryBytes().orElse(null);
    stored.facts.diagnostics.addAll(topology.diagnostics());
    stored.facts.assumptions.addAll(topology.assumptionsAbout(Assumption.Fact.GPU_ORDER));
    return stored.facts;
  }

  private boolean assumes(Assumption.Fact fact) {
    return !topology.assumptionsAbout(fact).isEmpty();
  }

  private void copyCpus() {
    CpuLayout layout = topology.cpus();
    CpuFacts cpus = facts.cpus;
    cpus.online = layout.online();
    cpus.complete = layout.complete();
    cpus.offline = layout.offline();
    cpus.kind = layout.kind().orElse(null);
    cpus.efficiency = layout.efficiency();
    cpus.isolated = layout.isolated();
    cpus.allowedMemoryNodes = layout.allowedMemoryNodes().orElse(null);
    cpus.allowed = layout.allowed().orElse(null);
    cpus.threadsPerCore = layout.threadsPerCore().orElse(null);
    cpus.packageCount = layout.packageCount().filter(count -> count > 0).orElse(null);
    cpus.l3Caches.addAll(layout.l3Caches());
    cpus.cores.addAll(assumes(Assumption.Fact.SMT_SIBLINGS) ? List.of() : layout.cores());
    cpus.packages.addAll(assumes(Assumption.Fact.PACKAGES) ? List.of() : layout.packages());
    for (NumaNode node : topology.numaNodes()) {
      NumaFacts copy = facts.numaNode(node.id());
      copy.cpus = node.cpus().orElse(null);
      copy.memoryBytes = node.memoryBytes().orElse(null);
      copy.distances.putAll(node.distances());
    }
  }

  private void copy(Gpu gpu) throws InputException {
    DeviceFacts copy = copyCommon(gpu, facts.addGpu(gpu.vendor(), 0));
    copy.cpusComplete = gpu.cpusComplete();
    copy.copyFrom(gpu);
    copy.lost = !gpu.usable();
    gpu.migInstances().ifPresent(instances -> copy(instances, copy));
    routes
        .uplink(gpu.id())
        .filter(Link::bandwidthMeasured)
        .ifPresent(
            link -> facts.measured.add(new MeasuredRate(copy, null, link.gigabytesPerSecond())));
  }

  private void copy(List<MigInstance> instances, DeviceFacts gpu) {
    List<MigFacts> all = instances.stream().map(MigFacts::of).toList();
    // Only a list of devices gives UUIDs. Without one, the profiles may be those of GPU instances.
    if (assumes(Assumption.Fact.MIG_INSTANCES)
        && !all.isEmpty()
        && all.stream().allMatch(each -> each.uuid() == null && each.gpuInstanceId() != null)) {
      gpu.gpuInstances.addAll(all);
    } else {
      gpu.migDevices = all;
    }
  }

  private void copy(Nic nic) throws InputException {
    DeviceFacts copy = copyCommon(nic, facts.addNic(0));
    if (nic.pci().isEmpty()) {
      copy.numaNode = null;
      copy.cpus = null;
    }
    copy.cpusComplete = topology.cpus().complete();
    nic.name().ifPresent(copy.names::add);
    copy.ports.addAll(nic.ports());
    copy.portGuids.putAll(Maps.filterValues(topology.portGuids(), nic.label()::equals));
    copy.bond = nic.bond().orElse(null);
    copy.rdma = nic.rdma();
    copy.managesSwitches = nic.managesSwitches();
    copy.virtualFunction = nic.virtualFunction();
  }

  private DeviceFacts copyCommon(Device device, DeviceFacts copy) {
    devices.put(device.id(), copy);
    copy.index = device.id().index();
    copy.pci = device.pci().orElse(null);
    copy.pcieLink = device.pcieLink().orElse(null);
    copy.numaNode = device.numaNode().orElse(null);
    copy.cpus = device.cpus().orElse(null);
    copy.pcieThroughput = throughput(device.id());
    List<PciRoute.Switch> hops =
        routes.above(device.id()).stream()
            .skip(1)
            .filter(vertex -> !Junction.isInferred(vertex))
            .map(vertex -> new PciRoute.Switch(vertex.toString(), throughput(vertex)))
            .toList();
    if (!hops.isEmpty()) {
      copy.route = new PciRoute(hops.get(0).name(), hops.subList(1, hops.size()));
    }
    return copy;
  }

  private @Nullable Throughput throughput(Vertex below) {
    return routes
        .uplink(below)
        .filter(link -> !link.bandwidthAssumed() && !link.bandwidthMeasured())
        .map(link -> new Throughput(link.gigabytesPerSecond(), link.healthPercent()))
        .orElse(null);
  }

  private void copy(DevicePath path) {
    DeviceFacts a = requireNonNull(devices.get(path.a()));
    DeviceFacts b = requireNonNull(devices.get(path.b()));
    if (path.pathClass().isFabric()) {
      facts.pairs.add(PairFact.path(a, b, path.pathClass(), path.links()));
      if (!path.bandwidthAssumed()
          && !path.bandwidthMeasured()
          && !assumes(Assumption.Fact.FABRIC_WIDTH)
          && path.gigabytesPerSecond().orElse(0.0) > 0) {
        a.fabricGigabytesPerLink = path.gigabytesPerSecond().orElseThrow() / path.links();
        b.fabricGigabytesPerLink = a.fabricGigabytesPerLink;
      }
    }
    for (double rate :
        path.gigabytesPerSecond().filter(known -> path.bandwidthMeasured() && known > 0).stream()
            .toList()) {
      facts.measured.add(new MeasuredRate(a, b, rate));
      facts.measured.add(new MeasuredRate(b, a, rate));
    }
    boolean classWasRead =
        !path.pathClass().isFabric()
            && path.pathClass() != PathClass.UNKNOWN
            && !assumes(Assumption.Fact.PCIE_TREE);
    PathClass pcieClass = path.pcieClass().orElse(classWasRead ? path.pathClass() : null);
    facts.pairs.add(new PairFact(a, b, pcieClass, 0, path.peerAccess().orElse(null)));
  }

  private void copy(Link link) {
    DeviceFacts gpu = devices.get(link.a());
    if (gpu == null || !link.kind().isFabric()) {
      return;
    }
    boolean toSwitch = Junction.is(Junction.Kind.FABRIC_SWITCH, link.b());
    FabricLink.End end =
        link.b() instanceof GpuId
            ? FabricLink.End.GPU
            : toSwitch ? FabricLink.End.SWITCH : FabricLink.End.CPU;
    int count =
        link.kind() == Link.Kind.XGMI && assumes(Assumption.Fact.FABRIC_WIDTH) ? 1 : link.count();
    facts.fabricLinks.add(new FabricLink(gpu, end, devices.get(link.b()), link.kind(), count));
  }
}
