package io.topoplan.render.text;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import io.topoplan.internal.Plurals;
import io.topoplan.internal.Spelling;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Gpu;
import io.topoplan.model.Nic;
import io.topoplan.model.NumaId;
import io.topoplan.model.NumaNode;
import io.topoplan.model.PathClass;
import io.topoplan.model.Port;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Connectivity;
import io.topoplan.model.internal.LinkRates;
import io.topoplan.model.internal.Locality;
import io.topoplan.model.internal.RangeList;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The text of {@code topoplan show}. */
public final class TopologySummary {
  private static final int MAX_NICS_NAMED = 3;
  private static final int MAX_DISTANCES = 16;

  private final Topology topology;
  private final Page page;

  public TopologySummary(Topology topology, Page page) {
    this.topology = topology;
    this.page = page;
  }

  public String write() {
    page.title(Headlines.of(topology));
    page.table(
        List.of("GPU", "NUMA", "Near CPUs", "Nearest NICs", "Paths to the other GPUs"),
        topology.gpus().stream().map(this::localityRow).toList());
    if (topology.gpus().stream()
        .anyMatch(gpu -> gpu.pci().isPresent() || gpu.model().isPresent())) {
      page.table(
          List.of("GPU", "PCI", "Link", "Minor", "Model", "State"),
          topology.gpus().stream().map(TopologySummary::identityRow).toList());
    }
    MigText.writeInstances(topology, page);
    if (topology.nics().stream().anyMatch(nic -> nic.pci().isPresent())) {
      page.table(List.of("NIC", "Name", "PCI", "Link", "NUMA", "Ports", "Bond"), nicRows());
    }
    if (topology.cpus().complete() || topology.gpus().isEmpty()) {
      page.table(
          List.of("NUMA", "Package", "CPUs", "Memory", "Distances"),
          topology.numaNodes().stream().map(this::nodeRow).toList());
    }
    BandwidthText.writeBestSets(topology, page);
    page.section("Path classes here, best first", PathLegend.of(topology));
    page.section("Noticed", topology.diagnostics().stream().map(Diagnostic::text).toList());
    Labels.assumptions(topology.assumptions()).forEach(page::section);
    return page.toString();
  }

  private List<String> localityRow(Gpu gpu) {
    return List.of(
        String.valueOf(gpu.id().index()),
        Labels.text(gpu.numaNode().map(NumaId::index)),
        Labels.text(gpu.cpus().map(Labels::brief)),
        nearestNics(gpu),
        peers(gpu));
  }

  private String nearestNics(Gpu gpu) {
    List<Nic> nics =
        Locality.nearestNics(topology, gpu.id(), topology.jobNics(), LinkRates::weight);
    PathClass best =
        nics.stream()
            .map(nic -> topology.path(gpu.id(), nic.id()).pathClass())
            .min(Comparator.naturalOrder())
            .orElse(PathClass.UNKNOWN);
    if (best == PathClass.UNKNOWN) {
      return "";
    }
    List<String> names = Lists.transform(nics, Nic::label);
    boolean many = names.size() > MAX_NICS_NAMED;
    return best
        + " "
        + (many ? names.get(0) + " and " + (names.size() - 1) + " more" : String.join(",", names));
  }

  private String peers(Gpu gpu) {
    Map<String, CpuSet> byLabel = new LinkedHashMap<>();
    topology.gpus().stream()
        .filter(other -> !other.id().equals(gpu.id()))
        .map(other -> topology.path(gpu.id(), other.id()))
        .sorted(
            comparing(DevicePath::pathClass)
                .thenComparingInt(path -> -path.links())
                .thenComparingDouble(
                    path ->
                        path.pathClass().isFabric() || path.bandwidthMeasured()
                            ? -path.gigabytesPerSecond().orElse(0.0)
                            : 0))
        .forEach(
            path ->
                byLabel.merge(
                    label(path),
                    CpuSet.of((path.a().equals(gpu.id()) ? path.b() : path.a()).index()),
                    CpuSet::union));
    return byLabel.entrySet().stream()
        .map(entry -> entry.getKey() + " " + entry.getValue())
        .collect(joining("; "));
  }

  private String label(DevicePath path) {
    List<String> remarks = new ArrayList<>();
    if (Connectivity.isForwarded(topology, path)) {
      remarks.add("indirect");
    } else if (path.pathClass() == PathClass.XGMI && path.links() > 1) {
      remarks.add(path.links() + " links");
    }
    if (path.bandwidthMeasured()) {
      remarks.add(Math.round(path.gigabytesPerSecond().orElseThrow()) + " GB/s measured");
    }
    if (!path.peerAccess().orElse(true)) {
      remarks.add("no P2P");
    }
    return path.label() + (remarks.isEmpty() ? "" : " (" + String.join(", ", remarks) + ")");
  }

  private static List<String> identityRow(Gpu gpu) {
    return List.of(
        String.valueOf(gpu.id().index()),
        Labels.text(gpu.pci()),
        Labels.text(gpu.pcieLink().map(Labels::pcie)),
        Labels.text(gpu.minor()),
        Labels.text(gpu.model()),
        !gpu.usable() ? "not usable" : gpu.migEnabled().orElse(false) ? "MIG" : "");
  }

  private List<List<String>> nicRows() {
    List<List<String>> rows = new ArrayList<>();
    List<Nic> physical = topology.nics().stream().filter(nic -> !nic.virtualFunction()).toList();
    for (Nic nic : physical) {
      rows.add(
          List.of(
              String.valueOf(nic.id().index()),
              Labels.text(nic.name()),
              Labels.text(nic.pci()),
              Labels.text(nic.pcieLink().map(Labels::pcie)),
              Labels.text(nic.numaNode().map(NumaId::index)),
              nic.ports().stream()
                  .map(TopologySummary::port)
                  .filter(port -> !port.isEmpty())
                  .collect(joining("; ")),
              Labels.text(nic.bond())));
    }
    int virtual = topology.nics().size() - physical.size();
    if (virtual > 0) {
      rows.add(List.of("", Plurals.count(virtual, "virtual function"), "", "", "", "", ""));
    }
    return rows;
  }

  private static String port(Port port) {
    return Stream.of(
            port.linkLayer()
                .map(layer -> layer == Port.LinkLayer.INFINIBAND ? "InfiniBand" : "Ethernet"),
            port.gigabitsPerSecond().map(rate -> Labels.decimal(rate) + " Gb/s"),
            port.active().map(up -> up ? "up" : "down"))
        .flatMap(Optional::stream)
        .collect(joining(" "));
  }

  private List<String> nodeRow(NumaNode node) {
    List<CpuSet> packages = topology.cpus().packages();
    CpuSet cpus = node.cpus().orElse(CpuSet.empty());
    return List.of(
        String.valueOf(node.id().index()),
        RangeList.of(
            IntStream.range(0, packages.size()).filter(i -> packages.get(i).intersects(cpus))),
        Labels.brief(cpus),
        Labels.text(node.memoryBytes().map(Spelling::gibibytes)),
        node.distances().size() > MAX_DISTANCES
            ? ""
            : node.distances().values().stream().map(String::valueOf).collect(joining(" ")));
  }
}
