package io.topoplan.json.internal;

import com.google.common.collect.Lists;
import io.topoplan.input.InputException;
import io.topoplan.internal.Limits;
import io.topoplan.model.CpuKind;
import io.topoplan.model.CpuLayout;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Device;
import io.topoplan.model.DeviceId;
import io.topoplan.model.DeviceMinor;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.GpuId;
import io.topoplan.model.MigInstance;
import io.topoplan.model.Nic;
import io.topoplan.model.NicId;
import io.topoplan.model.NumaId;
import io.topoplan.model.NumaNode;
import io.topoplan.model.PcieLink;
import io.topoplan.model.Port;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Writes and reads {@code topoplan/topology/1}. An absent field counts as null. */
public final class TopologyCodec {
  private static final String SCHEMA = "topoplan/topology/1";

  private TopologyCodec() {}

  public static JsonObject write(Topology topology) {
    CpuLayout cpus = topology.cpus();
    List<CpuSet> looseCores =
        cpus.cores().stream()
            .filter(core -> cpus.packages().stream().noneMatch(socket -> socket.containsAll(core)))
            .toList();
    return new JsonObject()
        .put("schema", SCHEMA)
        .put("hostName", topology.hostName())
        .put("memoryBytes", topology.memoryBytes())
        .put("cpus", cpus.online().isEmpty() ? null : cpus.online())
        .put("cpusComplete", cpus.complete())
        .put("cpuKind", cpus.kind())
        .put("offlineCpus", cpus.offline())
        .put("efficiencyCpus", cpus.efficiency())
        .put("isolatedCpus", cpus.isolated())
        .put(
            "allowedMemoryNodes",
            cpus.allowedMemoryNodes().map(nodes -> Lists.transform(nodes, NumaId::index)))
        .put("allowedCpus", cpus.allowed())
        .put("packageCount", cpus.packageCount())
        .put("threadsPerCore", cpus.threadsPerCore())
        .put("packages", cpus.packages(), socket -> socket(socket, cpus))
        .put("coresOutsidePackages", looseCores)
        .put("l3Caches", cpus.l3Caches())
        .put("numaNodes", topology.numaNodes(), TopologyCodec::numaNode)
        .put("numaDistances", distances(topology.numaNodes()))
        .put("gpus", topology.gpus(), TopologyCodec::gpu)
        .put("nics", topology.nics(), TopologyCodec::nic)
        .put("portGuids", NetworkCodec.portGuids(topology))
        .put("paths", paths(topology, GpuId.class), CommonCodec::write)
        .put("nicPaths", paths(topology, NicId.class), CommonCodec::write)
        .put("links", topology.links(), CommonCodec::write)
        .put("assumptions", topology.assumptions(), CommonCodec::write)
        .put("diagnostics", topology.diagnostics(), CommonCodec::write);
  }

  public static Topology read(JsonValue json) throws InputException {
    json.checkSchema(SCHEMA);
    List<NumaNode> nodes = numaNodes(json);
    List<Gpu> gpus = limited(json.get("gpus"), Limits.GPUS).list(TopologyCodec::gpu);
    List<DevicePath> paths = json.get("paths").list(CommonCodec::path);
    paths.addAll(json.get("nicPaths").list(CommonCodec::path));
    return Topology.builder()
        .hostName(json.get("hostName").orNull(JsonValue::string))
        .memoryBytes(json.get("memoryBytes").orNull(JsonValue::wholeNumber))
        .cpus(layout(json, nodes, gpus))
        .numaNodes(nodes)
        .gpus(gpus)
        .nics(limited(json.get("nics"), Limits.NICS).list(TopologyCodec::nic))
        .portGuids(NetworkCodec.portGuids(json.get("portGuids")))
        .paths(paths)
        .links(json.get("links").list(CommonCodec::link))
        .assumptions(json.get("assumptions").list(CommonCodec::assumption))
        .diagnostics(json.get("diagnostics").list(CommonCodec::diagnostic))
        .build();
  }

  private static List<DevicePath> paths(Topology topology, Class<? extends DeviceId> from) {
    return topology.paths().stream().filter(path -> from.isInstance(path.a())).toList();
  }

  private static JsonValue limited(JsonValue array, int limit) throws InputException {
    if (array.node().size() > limit) {
      throw array.error("has more than the limit of " + limit + " entries");
    }
    return array;
  }

  private static JsonObject socket(CpuSet socket, CpuLayout cpus) {
    return new JsonObject()
        .put("cpus", socket)
        .put("cores", cpus.cores().stream().filter(socket::containsAll).toList());
  }

  private static CpuLayout layout(JsonValue json, List<NumaNode> nodes, List<Gpu> gpus)
      throws InputException {
    List<CpuSet> packages = json.get("packages").list(socket -> socket.get("cpus").cpus());
    List<CpuSet> cores = json.get("coresOutsidePackages").list(JsonValue::cpus);
    json.get("packages")
        .list(socket -> socket.get("cores").list(JsonValue::cpus))
        .forEach(cores::addAll);
    List<CpuSet> named = new ArrayList<>(packages);
    nodes.forEach(node -> node.cpus().ifPresent(named::add));
    gpus.forEach(gpu -> gpu.cpus().ifPresent(named::add));
    return CpuLayout.builder()
        .online(json.get("cpus").optional(JsonValue::cpus).orElse(CpuSet.unionOf(named)))
        .complete(json.get("cpusComplete").bool(!packages.isEmpty()))
        .offline(json.get("offlineCpus").optional(JsonValue::cpus).orElse(CpuSet.empty()))
        .efficiency(json.get("efficiencyCpus").optional(JsonValue::cpus).orElse(CpuSet.empty()))
        .isolated(json.get("isolatedCpus").optional(JsonValue::cpus).orElse(CpuSet.empty()))
        .allowedMemoryNodes(
            json.get("allowedMemoryNodes").orNull(all -> all.list(CommonCodec::numaId)))
        .allowed(json.get("allowedCpus").orNull(JsonValue::cpus))
        .packageCount(json.get("packageCount").orNull(JsonValue::index))
        .threadsPerCore(json.get("threadsPerCore").orNull(JsonValue::index))
        .kind(json.get("cpuKind").orNull(kind -> kind.constant(CpuKind.class)))
        .packages(packages)
        .cores(cores)
        .l3Caches(json.get("l3Caches").list(JsonValue::cpus))
        .build();
  }

  private static JsonObject numaNode(NumaNode node) {
    return new JsonObject()
        .put("id", node.id().index())
        .put("cpus", node.cpus())
        .put("memoryBytes", node.memoryBytes());
  }

  private static @Nullable List<List<Optional<Integer>>> distances(List<NumaNode> nodes) {
    if (nodes.stream().allMatch(node -> node.distances().isEmpty())) {
      return null;
    }
    return nodes.stream()
        .map(NumaNode::distances)
        .map(row -> nodes.stream().map(to -> Optional.ofNullable(row.get(to.id()))).toList())
        .toList();
  }

  private static List<NumaNode> numaNodes(JsonValue json) throws InputException {
    List<JsonValue> entries =
        limited(json.get("numaNodes"), Limits.NUMA_NODES).list(entry -> entry);
    List<NumaId> ids = json.get("numaNodes").list(entry -> CommonCodec.numaId(entry.get("id")));
    List<List<Optional<Integer>>> rows =
        json.get("numaDistances").list(row -> row.list(cell -> cell.optional(JsonValue::index)));
    if (!rows.isEmpty()
        && (rows.size() != ids.size() || rows.stream().anyMatch(row -> row.size() != ids.size()))) {
      throw json.get("numaDistances").error("must have a row and a column for each NUMA node");
    }
    List<NumaNode> nodes = new ArrayList<>();
    for (int from = 0; from < ids.size(); from++) {
      Map<NumaId, Integer> distances = new TreeMap<>();
      for (int to = 0; to < rows.size(); to++) {
        NumaId other = ids.get(to);
        rows.get(from).get(to).ifPresent(distance -> distances.put(other, distance));
      }
      JsonValue entry = entries.get(from);
      Optional<CpuSet> cpus = entry.get("cpus").optional(JsonValue::cpus);
      Optional<Long> memory = entry.get("memoryBytes").optional(JsonValue::wholeNumber);
      nodes.add(NumaNode.of(ids.get(from), cpus, memory, distances));
    }
    return nodes;
  }

  private static JsonObject device(Device device) {
    return new JsonObject()
        .put("index", device.id().index())
        .put("pci", device.pci())
        .put("numaNode", device.numaNode().map(NumaId::index))
        .put("cpus", device.cpus());
  }

  static JsonObject gpu(Gpu gpu) {
    return device(gpu)
        .put("cpusComplete", gpu.cpusComplete())
        .put("minor", gpu.minor().map(DeviceMinor::number))
        .put("vendor", gpu.vendor())
        .put("model", gpu.model())
        .put("generation", gpu.generation())
        .put("uuid", gpu.uuid())
        .put("memoryNode", gpu.memoryNode().map(NumaId::index))
        .put("migEnabled", gpu.migEnabled())
        .put(
            "migInstances",
            gpu.migInstances().map(all -> Lists.transform(all, TopologyCodec::migInstance)))
        .put("memoryBytes", gpu.memoryBytes())
        .put("rocmNumbers", gpu.rocmNumbers())
        .put("inUse", gpu.inUse())
        .put("fabric", gpu.fabric().map(NetworkCodec::fabric))
        .put("vbios", gpu.vbios())
        .put("persistenceMode", gpu.persistenceMode())
        .put("activeNvlinks", gpu.activeNvlinks())
        .put("usable", gpu.usable())
        .put("pcieLink", gpu.pcieLink().map(TopologyCodec::pcieLink));
  }

  static Gpu gpu(JsonValue json) throws InputException {
    JsonValue vendor = json.get("vendor");
    return Gpu.builder(new GpuId(json.get("index").index()))
        .pci(json.get("pci").orNull(JsonValue::pci))
        .numaNode(json.get("numaNode").orNull(CommonCodec::numaId))
        .cpus(json.get("cpus").orNull(JsonValue::cpus))
        .cpusComplete(json.get("cpusComplete").bool(false))
        .minor(json.get("minor").orNull(minor -> new DeviceMinor(minor.index())))
        .vendor(vendor.isPresent() ? vendor.constant(Vendor.class) : Vendor.NVIDIA)
        .model(json.get("model").orNull(JsonValue::string))
        .generation(json.get("generation").orNull(name -> name.constant(GpuGeneration.class)))
        .uuid(json.get("uuid").orNull(JsonValue::string))
        .memoryNode(json.get("memoryNode").orNull(CommonCodec::numaId))
        .migEnabled(json.get("migEnabled").orNull(JsonValue::bool))
        .migInstances(json.get("migInstances").orNull(all -> all.list(TopologyCodec::migInstance)))
        .memoryBytes(json.get("memoryBytes").orNull(JsonValue::wholeNumber))
        .rocmNumbers(json.get("rocmNumbers").orNull(all -> all.list(JsonValue::index)))
        .inUse(json.get("inUse").orNull(JsonValue::bool))
        .fabric(json.get("fabric").orNull(NetworkCodec::fabric))
        .vbios(json.get("vbios").orNull(JsonValue::string))
        .persistenceMode(json.get("persistenceMode").orNull(JsonValue::bool))
        .activeNvlinks(json.get("activeNvlinks").orNull(JsonValue::index))
        .usable(json.get("usable").bool(true))
        .pcieLink(json.get("pcieLink").orNull(TopologyCodec::pcieLink))
        .build();
  }

  private static JsonObject migInstance(MigInstance instance) {
    return new JsonObject()
        .put("profile", instance.profile())
        .put("uuid", instance.uuid())
        .put("gpuInstanceId", instance.gpuInstanceId())
        .put("computeInstanceId", instance.computeInstanceId());
  }

  private static MigInstance migInstance(JsonValue json) throws InputException {
    return MigInstance.of(
        json.get("profile").string(),
        json.get("uuid").optional(JsonValue::string),
        json.get("gpuInstanceId").optional(JsonValue::index),
        json.get("computeInstanceId").optional(JsonValue::index));
  }

  private static JsonObject nic(Nic nic) {
    return device(nic)
        .put("name", nic.name())
        .put("rdma", nic.rdma())
        .put("managesSwitches", nic.managesSwitches())
        .put("virtualFunction", nic.virtualFunction())
        .put("bond", nic.bond())
        .put("ports", nic.ports(), TopologyCodec::port)
        .put("pcieLink", nic.pcieLink().map(TopologyCodec::pcieLink));
  }

  private static Nic nic(JsonValue json) throws InputException {
    return Nic.builder(new NicId(json.get("index").index()))
        .name(json.get("name").orNull(JsonValue::string))
        .rdma(json.get("rdma").bool(false))
        .managesSwitches(json.get("managesSwitches").bool(false))
        .virtualFunction(json.get("virtualFunction").bool(false))
        .bond(json.get("bond").orNull(JsonValue::string))
        .ports(json.get("ports").list(TopologyCodec::port))
        .pci(json.get("pci").orNull(JsonValue::pci))
        .numaNode(json.get("numaNode").orNull(CommonCodec::numaId))
        .cpus(json.get("cpus").orNull(JsonValue::cpus))
        .pcieLink(json.get("pcieLink").orNull(TopologyCodec::pcieLink))
        .build();
  }

  private static JsonObject port(Port port) {
    return new JsonObject()
        .put("device", port.device())
        .put("number", port.number())
        .put("linkLayer", port.linkLayer())
        .put("active", port.active())
        .put("gigabitsPerSecond", port.gigabitsPerSecond());
  }

  private static Port port(JsonValue json) throws InputException {
    return Port.of(
        json.get("device").string(),
        json.get("number").index(),
        json.get("linkLayer").optional(layer -> layer.constant(Port.LinkLayer.class)),
        json.get("active").optional(JsonValue::bool),
        json.get("gigabitsPerSecond").optional(JsonValue::number));
  }

  private static JsonObject pcieLink(PcieLink link) {
    return new JsonObject()
        .put("generation", link.generation())
        .put("lanes", link.lanes())
        .put("activeLanes", link.activeLanes())
        .put("activeGeneration", link.activeGeneration());
  }

  private static PcieLink pcieLink(JsonValue json) throws InputException {
    return PcieLink.of(
            json.get("generation").index(),
            json.get("lanes").index(),
            json.get("activeLanes").index())
        .runningAt(
            Objects.requireNonNullElse(json.get("activeGeneration").orNull(JsonValue::index), 0));
  }
}
