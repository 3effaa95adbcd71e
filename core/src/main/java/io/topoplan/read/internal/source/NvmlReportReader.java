package io.topoplan.read.internal.source;

import static java.util.Objects.requireNonNullElse;

import com.google.common.primitives.Ints;
import io.topoplan.input.InputException;
import io.topoplan.internal.Limits;
import io.topoplan.json.internal.JsonValue;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DeviceMinor;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Link;
import io.topoplan.model.NumaId;
import io.topoplan.model.PathClass;
import io.topoplan.model.PciAddress;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.LinkRates;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.FabricLink;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.PairFact;
import io.topoplan.read.internal.facts.PciIds;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;

/** Interprets what NVML returned, as the host package wrote it down. Its numbers are nvml.h's. */
final class NvmlReportReader {
  private static final int REMOTE_GPU = 0;
  private static final int REMOTE_POWER_CPU = 1;
  private static final int P2P_OK = 0;
  private static final int P2P_UNKNOWN = 6;
  private static final int NO_PERMISSION = 4;

  /** The generation of each value of nvmlNvlinkVersion_t. */
  private static final List<Integer> NVLINK_GENERATIONS = List.of(0, 1, 2, 2, 3, 3, 4, 5);

  private final Facts facts;
  private final Map<Integer, DeviceFacts> gpus = new TreeMap<>();

  private NvmlReportReader(String source) {
    facts = new Facts(Format.NVML, source, 0);
    facts.showsDriverView = true;
    facts.showsFabric = true;
  }

  static Facts read(JsonValue json) throws InputException {
    json.checkSchema("topoplan/nvml/1");
    NvmlReportReader reader = new NvmlReportReader(json.source());
    List<JsonValue> gpus = json.get("gpus").list(gpu -> gpu);
    for (JsonValue gpu : gpus) {
      reader.readGpu(gpu);
    }
    for (JsonValue gpu : gpus) {
      reader.readLinks(gpu);
    }
    for (JsonValue pair : json.get("pairs").list(pair -> pair)) {
      reader.readPair(pair);
    }
    return reader.facts;
  }

  private static int number(JsonValue json, String field, int ifAbsent) throws InputException {
    return json.get(field)
        .optional(value -> Ints.saturatedCast(value.wholeNumber()))
        .orElse(ifAbsent);
  }

  private void readGpu(JsonValue json) throws InputException {
    int index = json.get("index").index();
    int error = number(json, "error", 0);
    if (error != 0 && error != NO_PERMISSION) {
      facts.report(
          Diagnostic.Kind.GPU_LOST,
          "NVML cannot use its GPU " + index + ": " + json.get("errorText").string() + ".");
    }
    if (!json.get("pci").isPresent()) {
      return;
    }
    DeviceFacts gpu = facts.addGpu(Vendor.NVIDIA, 0);
    gpus.put(index, gpu);
    gpu.index = index;
    gpu.lost = error != 0;
    gpu.pci = json.get("pci").pci();
    gpu.uuid = json.get("uuid").orNull(JsonValue::string);
    gpu.model = json.get("name").orNull(JsonValue::string);
    gpu.minor = json.get("minor").orNull(minor -> new DeviceMinor(minor.index()));
    gpu.migEnabled = json.get("migMode").orNull(mode -> mode.index() == 1);
    gpu.vbios = json.get("vbios").orNull(JsonValue::string);
    gpu.persistenceMode = json.get("persistenceMode").orNull(mode -> mode.index() == 1);
    gpu.pcieLink =
        PciIds.link(
            number(json, "maxPcieGeneration", 0),
            number(json, "maxPcieWidth", 0),
            number(json, "pcieWidth", 0));
    gpu.fabricGigabytesPerLink = LinkRates.nvlinkOfCapability(number(json, "computeCapability", 0));
    // NVML narrows the mask to the caller's CPUs, so it is a lower bound like the matrix's.
    gpu.cpus =
        json.get("cpuAffinity")
            .optional(JsonValue::cpus)
            .filter(cpus -> !cpus.isEmpty())
            .orElse(null);
    facts.cpus.online = facts.cpus.online.union(requireNonNullElse(gpu.cpus, CpuSet.empty()));
    gpu.numaNode =
        json.get("memoryAffinity")
            .optional(JsonValue::cpus)
            .filter(nodes -> nodes.size() == 1)
            .map(nodes -> new NumaId(nodes.first()))
            .orElse(null);
    int memoryNode = number(json, "numaNodeId", Limits.NUMA_NODES);
    gpu.memoryNode = memoryNode < Limits.NUMA_NODES ? new NumaId(memoryNode) : null;
  }

  private void readLinks(JsonValue json) throws InputException {
    DeviceFacts gpu = gpus.get(json.get("index").index());
    if (gpu == null) {
      return;
    }
    Map<FabricLink, Integer> counts = new LinkedHashMap<>();
    int inactive = 0;
    List<JsonValue> links = json.get("nvlinks").list(link -> link);
    for (JsonValue link : links) {
      if (!link.get("active").bool()) {
        inactive++;
        continue;
      }
      int version = number(link, "version", 0);
      if (gpu.fabricGigabytesPerLink == null && version < NVLINK_GENERATIONS.size()) {
        gpu.fabricGigabytesPerLink = LinkRates.nvlinkOfGeneration(NVLINK_GENERATIONS.get(version));
      }
      farEnd(gpu, link).ifPresent(single -> counts.merge(single, 1, Integer::sum));
    }
    gpu.activeNvlinks = links.isEmpty() ? null : links.size() - inactive;
    counts.forEach(
        (link, count) ->
            facts.fabricLinks.add(
                new FabricLink(gpu, link.end(), link.peer(), link.kind(), count)));
    if (inactive > 0 && !counts.isEmpty()) {
      facts.report(
          Diagnostic.Kind.NOTE,
          "NVLinks inactive on the GPU at " + gpu.pci + ": " + inactive + ".");
    }
  }

  /** Like NCCL, this takes a far end of unknown type that is no GPU of ours for a switch. */
  private Optional<FabricLink> farEnd(DeviceFacts gpu, JsonValue link) throws InputException {
    PciAddress remote = PciIds.addressOrNull(link.get("remotePci").orNull(JsonValue::string));
    for (DeviceFacts peer : gpus.values()) {
      if (Objects.equals(peer.pci, remote)) {
        return Optional.of(FabricLink.toGpu(gpu, peer, Link.Kind.NVLINK, 1));
      }
    }
    return switch (number(link, "remoteType", -1)) {
      case REMOTE_GPU -> Optional.empty();
      case REMOTE_POWER_CPU -> Optional.of(FabricLink.nvlinkTo(gpu, FabricLink.End.CPU, 1));
      default -> Optional.of(FabricLink.nvlinkTo(gpu, FabricLink.End.SWITCH, 1));
    };
  }

  private void readPair(JsonValue json) throws InputException {
    DeviceFacts a = gpus.get(json.get("a").index());
    DeviceFacts b = gpus.get(json.get("b").index());
    if (a == null || b == null) {
      return;
    }
    PathClass pathClass =
        switch (number(json, "commonAncestor", -1)) {
          case 0, 10 -> PathClass.PIX;
          case 20 -> PathClass.PXB;
          case 30 -> PathClass.PHB;
          case 40 -> PathClass.NODE;
          case 50 -> PathClass.SYS;
          default -> null;
        };
    int p2p = number(json, "p2pRead", P2P_UNKNOWN);
    facts.pairs.add(new PairFact(a, b, pathClass, 0, p2p >= P2P_UNKNOWN ? null : p2p == P2P_OK));
  }
}
