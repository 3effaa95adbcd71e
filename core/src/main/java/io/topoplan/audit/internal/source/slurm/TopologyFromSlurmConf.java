package io.topoplan.audit.internal.source.slurm;

import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.GresLine;
import io.topoplan.model.Assumption;
import io.topoplan.model.CpuLayout;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import io.topoplan.slurm.SocketLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Builds the node that Slurm's files describe, as a stand-in for real hardware. Its CPUs are
 * numbered as Slurm's threads.
 */
public final class TopologyFromSlurmConf {
  private static final int MAX_GPUS = 64;

  private TopologyFromSlurmConf() {}

  /** Returns the node, if its files give a layout and list its GPUs. */
  public static Optional<Topology> of(ConfiguredNode node) {
    return node.layout()
        .filter(layout -> !node.gpuLines().isEmpty() && !node.autoDetects())
        .map(layout -> of(layout, node.gpuLines()));
  }

  private static Topology of(SocketLayout layout, List<GresLine> lines) {
    List<Gpu> gpus = new ArrayList<>();
    List<DevicePath> paths = new ArrayList<>();
    for (GresLine line : lines) {
      CpuSet near =
          line.isOutOfRange(layout)
              ? null
              : line.cores().map(cores -> threads(cores, layout)).orElse(null);
      for (int i = 0; i < line.files().size() && gpus.size() < MAX_GPUS; i++) {
        GpuId id = new GpuId(gpus.size());
        gpus.forEach(
            other -> paths.add(DevicePath.builder(id, other.id(), PathClass.UNKNOWN).build()));
        gpus.add(Gpu.builder(id).cpus(near).cpusComplete(near != null).build());
      }
    }
    CpuLayout cpus =
        CpuLayout.builder()
            .online(CpuSet.of(IntStream.range(0, layout.cpus()).toArray()))
            .complete(true)
            .packages(
                IntStream.range(0, layout.sockets())
                    .mapToObj(socket -> threads(layout.coresOf(socket).indexes(), layout))
                    .toList())
            .cores(
                IntStream.range(0, layout.cores())
                    .mapToObj(core -> threads(CpuSet.of(core), layout))
                    .toList())
            .build();
    Assumption unknownLinks =
        Assumption.of(Assumption.Fact.FABRIC, "Only Slurm's files were read.", "topoplan capture");
    return Topology.builder()
        .cpus(cpus)
        .gpus(gpus)
        .paths(paths)
        .assumptions(List.of(unknownLinks))
        .build();
  }

  private static CpuSet threads(CpuSet cores, SocketLayout layout) {
    int each = layout.threadsPerCore();
    return CpuSet.of(
        cores.stream().flatMap(core -> IntStream.range(core * each, (core + 1) * each)).toArray());
  }
}
