package io.topoplan.launch.internal.env;

import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.Locality;
import java.util.List;
import java.util.Optional;

/**
 * What a GPU runtime counts as one device: a GPU or, on AMD, one of its partitions.
 *
 * @param partition its position in {@link io.topoplan.model.Gpu#rocmNumbers}; 0 for any other
 */
public record RuntimeGpu(GpuId gpu, int partition) {
  public static int partitionsOf(Gpu gpu) {
    return Math.max(1, gpu.rocmNumbers().orElse(List.of()).size());
  }

  /** Returns the GPUs that a vendor's runtime can open. */
  public static List<GpuId> reachable(Topology node, Vendor vendor) {
    return Locality.usableGpus(node, vendor).stream()
        .filter(id -> !node.gpu(id).rocmNumbers().equals(Optional.of(List.of())))
        .toList();
  }

  /** Returns its number for a process that can reach just the given GPUs. */
  public int ordinal(Topology node, List<GpuId> reachable) {
    Vendor vendor = node.gpu(gpu).vendor();
    if (reachable.stream().allMatch(id -> node.gpu(id).rocmNumbers().isPresent())) {
      int own = node.gpu(gpu).rocmNumbers().orElseThrow().get(partition);
      return reachable.containsAll(reachable(node, vendor))
          ? own
          : (int)
              reachable.stream()
                  .flatMap(id -> node.gpu(id).rocmNumbers().orElseThrow().stream())
                  .filter(other -> other < own)
                  .count();
    }
    // A source that lists only some of NVIDIA's GPUs still has the driver's numbers for them.
    // Ascend counts those that it finds.
    return vendor != Vendor.HUAWEI && reachable.size() == node.gpus().size()
        ? gpu.index()
        : reachable.indexOf(gpu);
  }
}
