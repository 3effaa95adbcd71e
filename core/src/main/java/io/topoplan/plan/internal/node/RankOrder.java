package io.topoplan.plan.internal.node;

import com.google.common.primitives.Ints;
import io.topoplan.plan.internal.gpu.GpuTable;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** Assigns a job's GPUs to its ranks along their ring. */
final class RankOrder {
  private RankOrder() {}

  /** Returns each rank's GPUs. Ranks that share a GPU are consecutive, and spread evenly. */
  static List<int[]> assign(GpuTable gpus, int[] ring, int ranks, boolean mayRotate) {
    if (ranks >= ring.length) {
      return IntStream.range(0, ranks)
          .mapToObj(rank -> new int[] {ring[rank * ring.length / ranks]})
          .toList();
    }
    int each = ring.length / ranks;
    // Where the ring is cut decides which GPUs one process drives: best on one node, and linked.
    return IntStream.range(0, mayRotate ? each : 1)
        .mapToObj(offset -> cut(ring, offset, each))
        .min(
            Comparator.<List<int[]>>comparingLong(
                    cut -> cut.stream().mapToLong(own -> localities(gpus, own)).sum())
                .thenComparingLong(cut -> -cut.stream().mapToLong(gpus::weightSum).sum()))
        .orElseThrow();
  }

  private static List<int[]> cut(int[] ring, int offset, int each) {
    int[] rotated = ring.clone();
    Ints.rotate(rotated, offset);
    return IntStream.range(0, ring.length / each)
        .mapToObj(rank -> Arrays.copyOfRange(rotated, rank * each, (rank + 1) * each))
        .toList();
  }

  private static long localities(GpuTable gpus, int[] own) {
    return Arrays.stream(own).map(gpu -> gpus.locality[gpu]).distinct().count();
  }
}
