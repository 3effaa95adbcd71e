package io.topoplan.plan.internal.bandwidth;

import com.google.common.math.LongMath;
import com.google.common.primitives.Ints;
import io.topoplan.model.GpuGeneration;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Bounds the bandwidth of a set of GPUs in O(k^2) steps, so that a search can pass over most sets
 * without packing their rings.
 *
 * <p>Every ring must leave each GPU, each island of GPUs that the fabric connects, and each NUMA
 * node. So no set beats the least capacity that leads out of one of these. Across hosts, every ring
 * must also come in from a NIC.
 */
final class RateBound {
  private final RouteTable table;

  /** For each two GPUs, the arc of their PCIe route that has room for least, and that room. */
  private final int[][] tightestArc;

  private final int[][] room;

  /** Each GPU's NUMA node, named by the first GPU on it. */
  private final int[] numaNode;

  RateBound(RouteTable table) {
    this.table = table;
    int size = table.pcie.length;
    tightestArc = new int[size][size];
    room = new int[size][size];
    numaNode = new int[size];
    for (int a = 0; a < size; a++) {
      numaNode[a] = a;
      for (int b = size - 1; b >= 0; b--) {
        if (a != b) {
          Route route = table.pcie[a][b];
          room[a][b] = Integer.MAX_VALUE;
          for (int i = 0; i < route.arcs.length; i++) {
            int fits =
                (int) ((long) table.capacities[route.arcs[i]] * Route.FULL_LOAD / route.loads[i]);
            if (fits < room[a][b]) {
              room[a][b] = fits;
              tightestArc[a][b] = route.arcs[i];
            }
          }
          numaNode[a] = b < a && route.reach != Reach.ACROSS_NUMA_NODES ? b : numaNode[a];
        }
      }
    }
  }

  /**
   * Returns a rate that these GPUs cannot beat, in MB/s. It stops refining at or below {@code
   * enough}.
   */
  int of(int[] gpus, int enough) {
    long least = table.acrossHosts ? fromNics(gpus) : Long.MAX_VALUE;
    for (int i = 0; i < gpus.length && least > enough; i++) {
      least = Math.min(least, outOf(gpus[i], gpus));
    }
    if (least > enough) {
      least = Math.min(least, outOfGroups(gpus));
    }
    if (least <= enough || table.isMeasured) {
      return Ints.saturatedCast(least);
    }
    int most = 0;
    for (int rate : RingRates.of(table.oldest(gpus), table.acrossHosts)) {
      most = Math.max(most, rate * (int) Math.min(RingPacker.MAX_RINGS, least / rate));
    }
    return most;
  }

  /** Returns a rate that no set of so many GPUs can beat across hosts. */
  int ofAny(int count) {
    int[] all = IntStream.range(0, numaNode.length).toArray();
    long ofNics =
        IntStream.range(0, table.nics.size())
            .mapToLong(
                nic ->
                    Arrays.stream(all)
                        .map(gpu -> table.fromNic[gpu][nic].width)
                        .max()
                        .orElseThrow())
            .sum();
    return Ints.saturatedCast(
        Math.min(
            ofNics,
            (long) count * Arrays.stream(all).map(table::slotCapacity).max().orElseThrow()));
  }

  private long fromNics(int[] gpus) {
    long ofNics = 0;
    long ofNear = 0;
    int widestNear = 0;
    int widestFar = 0;
    for (int nic = 0; nic < table.nics.size(); nic++) {
      int near = 0;
      int far = 0;
      for (int gpu : gpus) {
        Route route = table.fromNic[gpu][nic];
        near = route.reach.isWithin(Reach.SWITCHES) ? Math.max(near, route.width) : near;
        far = route.reach.isWithin(Reach.SWITCHES) ? far : Math.max(far, route.width);
      }
      ofNics += Math.max(near, far);
      ofNear += near;
      widestNear = Math.max(widestNear, near);
      widestFar = Math.max(widestFar, far);
    }
    // Behind NVSwitch the fastest ring then fits through a near NIC, and the search looks no
    // farther.
    if (widestNear >= widestFar
        && table.oldest(gpus).compareTo(GpuGeneration.AMPERE) >= 0
        && table.areOnSwitch(gpus)) {
      ofNics = ofNear;
    }
    long ofSlots = 0;
    for (int gpu : gpus) {
      ofSlots += table.slotCapacity(gpu);
    }
    return Math.min(ofNics, ofSlots);
  }

  private long outOfGroups(int[] gpus) {
    int[] island = new int[gpus.length];
    int[] numa = new int[gpus.length];
    for (int i = 0; i < gpus.length; i++) {
      island[i] = i;
      numa[i] = numaNode[gpus[i]];
      for (int j = 0; j < i; j++) {
        int joined = island[j];
        for (int k = 0; k < i && joined != i && table.fabric[gpus[i]][gpus[j]] != null; k++) {
          island[k] = island[k] == joined ? i : island[k];
        }
      }
    }
    long least = Math.min(outOfEach(island, gpus), outOfEach(numa, gpus));
    // Across hosts, a ring need cross only once, and in either direction.
    return LongMath.saturatedMultiply(least, table.acrossHosts ? 2 : 1);
  }

  /** Returns the capacity from one GPU to the others. */
  private long outOf(int gpu, int[] gpus) {
    long capacity = 0;
    int lastArc = -1;
    boolean needsPcie = table.acrossHosts;
    for (int other : gpus) {
      Route route = table.fabric[gpu][other];
      needsPcie |= route == null && other != gpu;
      // Behind NVSwitch, all of a GPU's routes start with the same arc.
      if (route != null && route.arcs[0] != lastArc) {
        lastArc = route.arcs[0];
        capacity += table.capacities[lastArc];
      }
    }
    return capacity + (needsPcie ? table.slotCapacity(gpu) : 0);
  }

  /** Returns the least capacity out of any group of GPUs that only PCIe leaves. */
  private long outOfEach(int[] groupOf, int[] gpus) {
    long least = Long.MAX_VALUE;
    for (int first = 0; first < gpus.length; first++) {
      if (Ints.indexOf(groupOf, groupOf[first]) == first) {
        least = Math.min(least, outOfGroup(groupOf[first], groupOf, gpus));
      }
    }
    return least;
  }

  private long outOfGroup(int group, int[] groupOf, int[] gpus) {
    int[] counted = new int[table.capacities.length];
    long capacity = 0;
    for (int i = 0; i < gpus.length; i++) {
      for (int j = 0; j < gpus.length && groupOf[i] == group; j++) {
        if (groupOf[j] != group) {
          if (table.fabric[gpus[i]][gpus[j]] != null) {
            return Long.MAX_VALUE;
          }
          int arc = tightestArc[gpus[i]][gpus[j]];
          int more = Math.max(0, room[gpus[i]][gpus[j]] - counted[arc]);
          counted[arc] += more;
          capacity += more;
        }
      }
    }
    return capacity == 0 ? Long.MAX_VALUE : capacity;
  }
}
