package io.topoplan.slurm.internal;

import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingInt;

import io.topoplan.model.Gpu;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.Locality;
import java.util.List;

/** The orders in which Slurm numbers a node's GPUs. */
public final class GresOrder {
  private GresOrder() {}

  /** Returns the order of the generated gres.conf, and of AutoDetect=nvml. */
  public static List<Gpu> byBus(Topology node) {
    return node.gpus().stream().allMatch(gpu -> gpu.pci().isPresent())
        ? node.gpus().stream().sorted(comparing(gpu -> gpu.pci().orElseThrow())).toList()
        : node.gpus();
  }

  /** Returns the order of AutoDetect=nvidia, as far as the minors are known. */
  public static List<Gpu> byMinor(Topology node) {
    return node.gpus().stream().allMatch(gpu -> gpu.minor().isPresent())
        ? node.gpus().stream()
            .sorted(comparingInt(gpu -> gpu.minor().orElseThrow().number()))
            .toList()
        : byBus(node);
  }

  /**
   * Returns the GPUs that Slurm should hand out: those of one vendor, since a job that asks for a
   * GPU cannot use just any.
   */
  public static List<Gpu> forJobs(Topology node) {
    Vendor vendor = Locality.jobVendor(node);
    return byBus(node).stream().filter(gpu -> gpu.vendor() == vendor).toList();
  }
}
