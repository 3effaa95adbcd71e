package io.topoplan.audit.internal.facts;

import io.topoplan.input.internal.SourceLine;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Locality;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.SocketLayout;
import io.topoplan.slurm.internal.GresOrder;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What slurm.conf and gres.conf say about a group of identical hosts, with their hardware if known.
 *
 * @param hosts empty if the files name no host, so that this applies to every host
 * @param declaredGpus the counts in {@code Gres=} by type, which GPUs need not have
 * @param autoDetect the AutoDetect plugin, unless it is off
 * @param hasOtherGresConf whether the given gres.conf was written for another kind of node
 */
public record ConfiguredNode(
    List<String> hosts,
    Optional<ConfigLine> line,
    Optional<SocketLayout> layout,
    Map<Optional<String>, Integer> declaredGpus,
    Optional<String> autoDetect,
    List<GresLine> gpuLines,
    boolean hasOtherGresConf,
    Optional<Topology> hardware) {
  public ConfiguredNode withHardware(Optional<Topology> node) {
    return new ConfiguredNode(
        hosts, line, layout, declaredGpus, autoDetect, gpuLines, hasOtherGresConf, node);
  }

  /** Returns a copy without the gres.conf lines, which were written for another kind of node. */
  public ConfiguredNode withOtherGresConf() {
    return new ConfiguredNode(
        hosts, line, layout, declaredGpus, autoDetect, List.of(), true, hardware);
  }

  public boolean autoDetects() {
    return autoDetect.isPresent();
  }

  /** Returns the number of GPUs in the node line. */
  public int declaredCount() {
    return declaredGpus.values().stream().mapToInt(Integer::intValue).sum();
  }

  /** Returns the number of GPUs in gres.conf. */
  public int listedCount() {
    return gpuLines.stream().mapToInt(GresLine::count).sum();
  }

  /** Quotes the node line, if there is one, and then some lines of gres.conf. */
  public List<SourceLine> quotes(List<GresLine> gres) {
    return Stream.concat(line.stream(), gres.stream().map(GresLine::line))
        .map(ConfigValues::quote)
        .toList();
  }

  public List<Subject> subjects() {
    return Subject.hosts(hosts);
  }

  public boolean hasCores() {
    return gpuLines.stream().anyMatch(each -> each.cores().isPresent());
  }

  public boolean hasGpus() {
    return !declaredGpus.isEmpty() || !gpuLines.isEmpty();
  }

  /** Returns the layout that numbers the cores in {@code Cores=}: the declared, else the real. */
  public Optional<SocketLayout> layoutOfCores() {
    return layout.or(this::realLayout);
  }

  public Optional<SocketLayout> realLayout() {
    return hardware.flatMap(SlurmdView::layoutOf);
  }

  /** Returns the GPUs by GRES index, which without AutoDetect is the order of the lines. */
  public Optional<List<GpuId>> gpusInOrder(Topology node) {
    if (autoDetect.equals(Optional.of("nvidia"))) {
      return Optional.of(GresOrder.byMinor(node).stream().map(Gpu::id).toList());
    }
    List<String> files = gpuLines.stream().flatMap(each -> each.files().stream()).toList();
    List<GpuId> found =
        files.stream()
            .flatMap(file -> SlurmdView.gpuBehind(file, node).map(Gpu::id).stream())
            .toList();
    return autoDetects() || files.isEmpty() || found.size() < files.size()
        ? Optional.empty()
        : Optional.of(found);
  }

  /** Returns whether {@code Cores=} cannot be checked because device files are unknown. */
  public boolean lacksDeviceFiles() {
    return hasCores()
        && layoutOfCores().filter(known -> known.sockets() > 1).isPresent()
        && hardware.stream()
            .flatMap(node -> node.gpus().stream())
            .anyMatch(gpu -> gpu.deviceFile().isEmpty());
  }

  /** Returns the Slurm socket of the GPU behind a device file, if it is near exactly one. */
  public Optional<Integer> socketOf(String file, SocketLayout layout) {
    return hardware
        .flatMap(node -> SlurmdView.gpuBehind(file, node))
        .flatMap(gpu -> coresNear(gpu, layout))
        .map(cores -> socketsOf(cores, layout))
        .filter(sockets -> sockets.size() == 1)
        .map(CpuSet::first);
  }

  /** Returns Slurm's cores near a GPU, if the hardware has as many cores as the layout. */
  public Optional<CpuSet> coresNear(Gpu gpu, SocketLayout layout) {
    return hardware
        .flatMap(SlurmdView::numbering)
        .filter(numbering -> numbering.layout().cores() == layout.cores())
        .map(numbering -> numbering.cores(Locality.nearCpus(hardware.get(), gpu)).indexes());
  }

  /** Returns the sockets that have any of these cores. Cores beyond the layout are ignored. */
  public static CpuSet socketsOf(CpuSet cores, SocketLayout layout) {
    IntStream existing = cores.stream().filter(core -> core < layout.cores());
    return CpuSet.of(existing.map(core -> core / layout.coresPerSocket()).toArray());
  }
}
