package io.topoplan.read.internal.source;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Ascii;
import com.google.common.math.LongMath;
import com.google.common.primitives.Ints;
import io.topoplan.input.InputException;
import io.topoplan.internal.Limits;
import io.topoplan.json.internal.JsonValue;
import io.topoplan.json.internal.NvmlReport;
import io.topoplan.json.internal.NvmlReport.Figure;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DeviceMinor;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Link;
import io.topoplan.model.NumaId;
import io.topoplan.model.PathClass;
import io.topoplan.model.PciAddress;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.Generations;
import io.topoplan.model.internal.GpuUse;
import io.topoplan.model.internal.LinkRates;
import io.topoplan.model.internal.MigProfiles;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.FabricLink;
import io.topoplan.read.internal.facts.FabricStates;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.GpuField;
import io.topoplan.read.internal.facts.MigFacts;
import io.topoplan.read.internal.facts.PairFact;
import io.topoplan.read.internal.facts.PciIds;
import java.math.RoundingMode;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Turns a {@link NvmlReport} into facts. */
final class NvmlReportReader {
  private static final int REMOTE_GPU = 0;
  private static final int REMOTE_POWER_CPU = 1;
  private static final int REMOTE_UNKNOWN = 0xff;
  private static final int P2P_OK = 0;
  private static final int P2P_UNKNOWN = 6;
  private static final int NO_PERMISSION = 4;
  private static final String MIG_MARKER = "mig ";

  /** The generation of each value of nvmlNvlinkVersion_t. */
  private static final List<Integer> NVLINK_GENERATIONS = List.of(0, 1, 2, 2, 3, 3, 4, 5, 6);

  private final Facts facts;
  private final Map<Integer, DeviceFacts> gpus = new TreeMap<>();

  private NvmlReportReader(String source) {
    facts = new Facts(Format.NVML, source, 0);
    facts.showsDriverView = true;
    facts.showsFabric = true;
  }

  static Facts read(JsonValue json) throws InputException {
    NvmlReport report = NvmlReport.read(json);
    NvmlReportReader reader = new NvmlReportReader(json.source());
    for (NvmlReport.Device gpu : report.gpus()) {
      reader.readGpu(gpu);
    }
    report.gpus().forEach(reader::readLinks);
    report.pairs().forEach(reader::readPair);
    return reader.facts;
  }

  private static int orElse(@Nullable Long number, int ifAbsent) {
    return number == null ? ifAbsent : Ints.saturatedCast(number);
  }

  private static @Nullable Boolean isOn(@Nullable Long mode) {
    return mode == null ? null : mode == 1;
  }

  private void readGpu(NvmlReport.Device device) throws InputException {
    NvmlReport.Failure error = device.error();
    if (error != null && error.status() != NO_PERMISSION) {
      facts.report(
          Diagnostic.Kind.GPU_LOST,
          "NVML cannot use its GPU " + device.index() + ": " + error.text() + ".");
    }
    if (device.pci() == null) {
      return;
    }
    NvmlReport.Details details = device.details();
    DeviceFacts gpu = facts.addGpu(Vendor.NVIDIA, 0);
    gpus.put(device.index(), gpu);
    gpu.index = device.index();
    gpu.lost = error != null;
    gpu.pci = PciAddress.parse(device.pci());
    gpu.set(GpuField.UUID, device.uuid());
    gpu.set(GpuField.MODEL, details.name());
    gpu.set(GpuField.VBIOS, details.vbios());
    Map<Figure, Long> figures = details.figures();
    gpu.set(GpuField.MEMORY, figures.get(Figure.MEMORY_BYTES));
    // A container may be shown none of the processes, and then only the memory tells.
    gpu.set(
        GpuField.IN_USE,
        orElse(figures.get(Figure.PROCESSES), 0) > 0
            ? Boolean.valueOf(orElse(figures.get(Figure.JOBS), 0) > 0)
            : GpuUse.byLoad(figures.get(Figure.USED_BYTES), null, null));
    NvmlReport.Fabric fabric = details.fabric();
    gpu.set(
        GpuField.FABRIC,
        fabric == null
            ? null
            : FabricStates.ofNumbers(
                fabric.state(),
                fabric.status(),
                fabric.clusterUuid(),
                fabric.cliqueId(),
                fabric.healthMask()));
    Long minor = figures.get(Figure.MINOR);
    gpu.set(
        GpuField.MINOR,
        minor != null && minor < CpuSet.LIMIT ? new DeviceMinor(Ints.saturatedCast(minor)) : null);
    gpu.set(GpuField.MIG_ENABLED, isOn(figures.get(Figure.MIG_MODE)));
    List<NvmlReport.MigDevice> instances = details.migDevices();
    gpu.migDevices =
        instances == null ? null : instances.stream().map(NvmlReportReader::migDevice).toList();
    gpu.set(GpuField.PERSISTENCE_MODE, isOn(figures.get(Figure.PERSISTENCE_MODE)));
    gpu.pcieLink =
        PciIds.link(
            orElse(figures.get(Figure.MAX_PCIE_GENERATION), 0),
            orElse(figures.get(Figure.MAX_PCIE_WIDTH), 0),
            orElse(figures.get(Figure.PCIE_WIDTH), 0));
    gpu.set(
        GpuField.GENERATION,
        Generations.ofCapability(orElse(figures.get(Figure.COMPUTE_CAPABILITY), 0)));
    // NVML narrows the mask to the caller's CPUs, so it is a lower bound like the matrix's.
    gpu.cpus = CpuSet.empty().equals(details.cpuAffinity()) ? null : details.cpuAffinity();
    facts.cpus.online = facts.cpus.online.union(requireNonNullElse(gpu.cpus, CpuSet.empty()));
    CpuSet nodes = details.memoryAffinity();
    gpu.numaNode = nodes != null && nodes.size() == 1 ? new NumaId(nodes.first()) : null;
    Long node = figures.get(Figure.NUMA_NODE_ID);
    gpu.set(
        GpuField.MEMORY_NODE,
        node != null && node < Limits.NUMA_NODES ? new NumaId(Ints.saturatedCast(node)) : null);
  }

  private static MigFacts migDevice(NvmlReport.MigDevice device) {
    return new MigFacts(
        profile(device),
        device.uuid(),
        migId(device.gpuInstanceId()),
        migId(device.computeInstanceId()));
  }

  /**
   * Names a profile as Slurm does: by the end of the device's name or, with an older driver, by its
   * slices and its memory rounded up.
   */
  private static @Nullable String profile(NvmlReport.MigDevice device) {
    String name = Ascii.toLowerCase(requireNonNullElse(device.name(), ""));
    int marker = name.indexOf(MIG_MARKER);
    NvmlReport.MigSize size = device.size();
    String profile = "";
    if (marker >= 0) {
      profile = name.substring(marker + MIG_MARKER.length());
    } else if (size != null && size.gpuSlices() > 0) {
      long gigabytes = LongMath.divide(size.mebibytes(), 1024, RoundingMode.CEILING);
      profile = MigProfiles.name(size.computeSlices(), size.gpuSlices(), gigabytes);
    }
    return MigProfiles.isName(profile) ? profile : null;
  }

  private static @Nullable Integer migId(@Nullable Long id) {
    return id == null || id >= Limits.GPU_INDEX ? null : id.intValue();
  }

  private void readLinks(NvmlReport.Device device) {
    DeviceFacts gpu = gpus.get(device.index());
    if (gpu == null) {
      return;
    }
    Map<FabricLink, Integer> counts = new LinkedHashMap<>();
    int inactive = 0;
    List<NvmlReport.Nvlink> links = device.details().nvlinks();
    for (NvmlReport.Nvlink link : links) {
      if (!link.active()) {
        inactive++;
        continue;
      }
      int version = orElse(link.version(), 0);
      if (gpu.get(GpuField.GENERATION) == null && version < NVLINK_GENERATIONS.size()) {
        gpu.fabricGigabytesPerLink = LinkRates.nvlinkOfGeneration(NVLINK_GENERATIONS.get(version));
      }
      farEnd(gpu, link).ifPresent(single -> counts.merge(single, 1, Integer::sum));
    }
    gpu.set(GpuField.ACTIVE_NVLINKS, links.isEmpty() ? null : links.size() - inactive);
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

  /**
   * Classifies a link by its far end. As in NCCL, an end of unknown type that is none of this
   * node's GPUs counts as a switch.
   */
  private Optional<FabricLink> farEnd(DeviceFacts gpu, NvmlReport.Nvlink link) {
    PciAddress remote = PciIds.addressOrNull(link.remotePci());
    for (DeviceFacts peer : gpus.values()) {
      if (Objects.equals(peer.pci, remote)) {
        return Optional.of(FabricLink.toGpu(gpu, peer, Link.Kind.NVLINK, 1));
      }
    }
    return switch (orElse(link.remoteType(), REMOTE_UNKNOWN)) {
      case REMOTE_GPU -> Optional.empty();
      case REMOTE_POWER_CPU -> Optional.of(FabricLink.nvlinkTo(gpu, FabricLink.End.CPU, 1));
      default -> Optional.of(FabricLink.nvlinkTo(gpu, FabricLink.End.SWITCH, 1));
    };
  }

  private void readPair(NvmlReport.Pair pair) {
    DeviceFacts a = gpus.get(pair.a());
    DeviceFacts b = gpus.get(pair.b());
    if (a == null || b == null) {
      return;
    }
    Long ancestor = pair.commonAncestor();
    PathClass pathClass = ancestor == null ? null : pathClass(ancestor);
    int p2p = orElse(pair.p2pRead(), P2P_UNKNOWN);
    facts.pairs.add(new PairFact(a, b, pathClass, 0, p2p >= P2P_UNKNOWN ? null : p2p == P2P_OK));
  }

  /** Returns the class for a value of nvmlGpuTopologyLevel_t, or null if it is not known. */
  private static @Nullable PathClass pathClass(long level) {
    return switch (Ints.saturatedCast(level)) {
      case 0, 10 -> PathClass.PIX;
      case 20 -> PathClass.PXB;
      case 30 -> PathClass.PHB;
      case 40 -> PathClass.NODE;
      case 50 -> PathClass.SYS;
      default -> null;
    };
  }
}
