package io.topoplan.model.internal;

import static java.util.Comparator.comparingInt;

import io.topoplan.model.CpuSet;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.NumaId;
import io.topoplan.model.NumaNode;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.function.ToIntFunction;

/** Says what is near a GPU, and which of a node's GPUs jobs run on. Everything else asks here. */
public final class Locality {
  private Locality() {}

  /**
   * Returns the CPUs known to be near a GPU; there may be none. A list that may be cut short is
   * widened to its NUMA node.
   */
  public static CpuSet nearCpus(Topology node, Gpu gpu) {
    CpuSet listed = gpu.cpus().orElse(CpuSet.empty());
    return gpu.cpusComplete()
        ? listed
        : listed.union(
            numaNode(node, gpu.numaNode()).flatMap(NumaNode::cpus).orElse(CpuSet.empty()));
  }

  /** Returns the NUMA node with an id, if both are there. */
  public static Optional<NumaNode> numaNode(Topology node, Optional<NumaId> id) {
    return node.numaNodes().stream().filter(numa -> id.equals(Optional.of(numa.id()))).findFirst();
  }

  /** Returns those of some NICs whose paths from a GPU weigh the most. */
  public static List<Nic> nearestNics(
      Topology node, GpuId gpu, List<Nic> nics, ToIntFunction<DevicePath> weights) {
    ToIntFunction<Nic> weight = nic -> weights.applyAsInt(node.path(gpu, nic.id()));
    int best = nics.stream().mapToInt(weight).max().orElse(0);
    return nics.stream().filter(nic -> weight.applyAsInt(nic) == best).toList();
  }

  /**
   * Returns the vendor with the most usable GPUs, and NVIDIA in a tie. A second vendor's card
   * nearly always just drives a display.
   */
  public static Vendor jobVendor(Topology node) {
    List<Vendor> vendors = node.gpus().stream().filter(Gpu::usable).map(Gpu::vendor).toList();
    return Collections.max(
        EnumSet.allOf(Vendor.class),
        comparingInt(vendor -> Collections.frequency(vendors, vendor)));
  }

  /** Returns a vendor's usable GPUs, which are those that its runtime counts. */
  public static List<GpuId> usableGpus(Topology node, Vendor vendor) {
    return node.gpus().stream()
        .filter(gpu -> gpu.usable() && gpu.vendor() == vendor)
        .map(Gpu::id)
        .toList();
  }
}
