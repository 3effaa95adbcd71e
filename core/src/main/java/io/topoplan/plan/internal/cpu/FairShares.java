package io.topoplan.plan.internal.cpu;

import io.topoplan.model.CpuSet;
import io.topoplan.model.internal.Locality;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.internal.gpu.GpuTable;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Divides a node's cores evenly among its GPUs, once and for all. Jobs that keep to the shares of
 * their GPUs never take the cores that a later job needs.
 */
final class FairShares {
  private final CoreMap map;

  /** The cores of each share, which is 0 if there are fewer cores than GPUs. */
  private final int size;

  private final Map<Integer, CpuSet> byGpu = new HashMap<>();

  FairShares(CoreMap map, GpuTable gpus, int reservedCores) {
    this.map = map;
    PlanRequest idle = PlanRequest.builder().reservedCores(reservedCores).build();
    CpuSet all = map.free(idle);
    int[] sharing =
        gpus.members(Locality.usableGpus(gpus.topology, Locality.jobVendor(gpus.topology)));
    int even = map.count(all) / Math.max(1, sharing.length);
    // Where the sockets are not known, each GPU's own list stands for one.
    List<CpuSet> sockets =
        map.layout.packages().isEmpty()
            ? Arrays.stream(sharing).mapToObj(map::near).toList()
            : map.layout.packages();
    for (CpuSet socket : sockets) {
      long onIt =
          Arrays.stream(sharing)
              .mapToObj(map::near)
              .filter(near -> !near.isEmpty() && socket.containsAll(near))
              .count();
      even = onIt == 0 ? even : (int) Math.min(even, map.count(all.intersection(socket)) / onIt);
    }
    size = even;
    if (size > 0) {
      List<int[]> oneEach = Arrays.stream(sharing).mapToObj(gpu -> new int[] {gpu}).toList();
      CpuAssignment shares =
          new CpuAssignment(map, idle, oneEach, new CoreOffer(all, size, 0, true));
      for (int i = 0; i < sharing.length; i++) {
        byGpu.put(sharing[i], shares.cpus(i).orElse(CpuSet.empty()));
      }
    }
  }

  /**
   * Returns the shares of the ranks' GPUs if enough of those is free. Otherwise it returns all that
   * is free, of which a rank gets no more than leaves as much for each other free GPU.
   */
  CoreOffer offer(
      PlanRequest request, CpuSet free, List<int[]> gpusByRank, double gpusOfRank, int freeGpus) {
    // The product of a fraction can fall just short of a whole number.
    int fair = Math.max(1, (int) (size * gpusOfRank + 1e-9));
    CpuSet own =
        CpuSet.unionOf(
                gpusByRank.stream()
                    .flatMapToInt(Arrays::stream)
                    .mapToObj(gpu -> byGpu.getOrDefault(gpu, CpuSet.empty()))
                    .toList())
            .intersection(free);
    if (map.count(own) >= (long) request.coresPerRank().orElse(fair) * gpusByRank.size()) {
      return new CoreOffer(own, fair, 0, true);
    }
    int ofTheRest = (int) (map.count(free) * gpusOfRank / freeGpus + 1e-9);
    int most = Math.max(1, size == 0 ? ofTheRest : Math.min(fair, ofTheRest));
    return new CoreOffer(
        free, most, request.coresPerRank().isPresent() ? 0 : Math.max(0, fair - most), false);
  }
}
