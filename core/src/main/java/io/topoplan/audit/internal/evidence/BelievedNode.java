package io.topoplan.audit.internal.evidence;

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
import java.util.stream.IntStream;

/** Makes the node that Slurm's files describe, with Slurm's threads for its CPUs. */
final class BelievedNode {
  private static final int MAX_GPUS = 64;

  private BelievedNode() {}

  static Topology of(SocketLayout layout, List<GresLine> lines) {
    List<Gpu> gpus = new ArrayList<>();
    for (GresLine line : lines) {
      CpuSet near =
          line.cores()
              .filter(cores -> cores.stream().allMatch(core -> core < layout.cores()))
              .map(cores -> threads(cores, layout))
              .orElse(null);
      line.files().stream()
          .limit(Math.max(0, MAX_GPUS - gpus.size()))
          .forEach(
              file ->
                  gpus.add(
                      Gpu.builder(new GpuId(gpus.size()))
                          .cpus(near)
                          .cpusComplete(near != null)
                          .build()));
    }
    List<DevicePath> paths = new ArrayList<>();
    gpus.forEach(
        a ->
            gpus.subList(0, a.id().index())
                .forEach(
                    b -> paths.add(DevicePath.builder(a.id(), b.id(), PathClass.UNKNOWN).build())));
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
    return Topology.builder()
        .cpus(cpus)
        .gpus(gpus)
        .paths(paths)
        .assumptions(
            List.of(
                Assumption.of(
                    Assumption.Fact.FABRIC, "Only Slurm's files were read.", "topoplan capture")))
        .build();
  }

  private static CpuSet threads(CpuSet cores, SocketLayout layout) {
    int each = layout.threadsPerCore();
    return CpuSet.of(
        cores.stream().flatMap(core -> IntStream.range(core * each, (core + 1) * each)).toArray());
  }
}
