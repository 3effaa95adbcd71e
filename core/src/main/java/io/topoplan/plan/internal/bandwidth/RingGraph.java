package io.topoplan.plan.internal.bandwidth;

import com.google.common.collect.Comparators;
import com.google.common.primitives.Ints;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * The hops that a ring through one set of GPUs may take. A ring is an entry, an exit, and a path
 * through all the GPUs from the one to the other. Across hosts, entries and exits go through NICs.
 * On one host, the one entry is the first GPU, and the exits lead back to it.
 */
final class RingGraph {
  final int size;
  final Hop[] entries;
  final Hop[] exits;

  /** The hops from each GPU to the others, nearest first. */
  final Hop[][] next;

  private RingGraph(Hop[] entries, Hop[] exits, Hop[][] next) {
    this.size = next.length;
    this.entries = entries;
    this.exits = exits;
    this.next = next;
  }

  static RingGraph of(RouteTable table, int[] gpus) {
    boolean acrossHosts = table.acrossHosts;
    int size = gpus.length;
    Hop[][] next = new Hop[size][size - 1];
    List<Hop> entries = new ArrayList<>();
    List<Hop> exits = new ArrayList<>();
    for (int a = 0; a < size; a++) {
      for (int step = 1; step < size; step++) {
        int b = (a + step) % size;
        next[a][step - 1] = new Hop(a, b, Hop.OUTSIDE, between(table, gpus, gpus[a], gpus[b]));
      }
      if (!acrossHosts && a > 0) {
        exits.add(0, next[a][size - a - 1]);
      }
      Arrays.sort(next[a], RingGraph::nearerFirst);
    }
    if (acrossHosts) {
      for (int nic = 0; nic < table.nics.size(); nic++) {
        addNic(table, gpus, nic, entries, exits);
      }
    } else {
      entries.add(new Hop(Hop.OUTSIDE, 0, Hop.OUTSIDE, Route.NONE));
    }
    entries.sort(RingGraph::nearerFirst);
    exits.sort(RingGraph::nearerFirst);
    return new RingGraph(entries.toArray(new Hop[0]), exits.toArray(new Hop[0]), next);
  }

  private static int nearerFirst(Hop one, Hop other) {
    return one.route().reach.compareTo(other.route().reach);
  }

  /**
   * Returns the fabric's route, or else the widest relay through a GPU of the job, or else PCIe.
   */
  private static Route between(RouteTable table, int[] gpus, int from, int to) {
    Route direct = table.fabric[from][to];
    if (direct != null) {
      return direct;
    }
    Route best = null;
    int lastWidth = 0;
    for (int relay : gpus) {
      Route first = table.fabric[from][relay];
      Route last = first == null ? null : table.fabric[relay][to];
      if (first != null && last != null) {
        int width = Math.min(first.width, last.width);
        if (best == null || width > best.width || (width == best.width && last.width > lastWidth)) {
          best = first.then(last, Reach.RELAY);
          lastWidth = last.width;
        }
      }
    }
    Route pcie = table.pcie[from][to];
    for (int i = 0; best == null && pcie.reach == Reach.ACROSS_NUMA_NODES && i < gpus.length; i++) {
      // NCCL also lets a GPU reach another socket through an NVLink peer that sits directly on it.
      Route first = table.fabric[from][gpus[i]];
      if (first != null && first.reach == Reach.FABRIC && table.isOnCpu(gpus[i])) {
        Route last = table.pcie[gpus[i]][to];
        best =
            last.reach == Reach.ONE_NUMA_NODE && Math.min(first.width, last.width) > pcie.width
                ? first.then(last, last.reach)
                : null;
      }
    }
    return best == null || (pcie.arcs.length == 2 && pcie.width > best.width) ? pcie : best;
  }

  /**
   * A ring enters at one of the GPUs nearest to the NIC or at the first of all, and may leave from
   * any.
   */
  private static void addNic(
      RouteTable table, int[] gpus, int nic, List<Hop> entries, List<Hop> exits) {
    List<Hop> nearest = new ArrayList<>();
    for (int a = 0; a < gpus.length; a++) {
      Route route = table.fromNic[gpus[a]][nic];
      Route rival = nearest.isEmpty() ? route : nearest.get(0).route();
      int gain =
          route.width != rival.width
              ? route.width - rival.width
              : rival.reach.compareTo(route.reach);
      if (gain > 0) {
        nearest.clear();
      }
      if (gain >= 0) {
        nearest.add(new Hop(Hop.OUTSIDE, a, nic, route));
      }
    }
    entries.addAll(nearest);
    if (nearest.get(0).to() != 0) {
      entries.add(new Hop(Hop.OUTSIDE, 0, nic, table.fromNic[gpus[0]][nic]));
    }
    int relay = gpus[nearest.get(nic % nearest.size()).to()];
    Route fromRelay = table.toNic[relay][nic];
    for (int a = 0; a < gpus.length; a++) {
      Route own = table.toNic[gpus[a]][nic];
      Route toRelay = table.fabric[gpus[a]][relay];
      boolean gains =
          fromRelay.reach.isWithin(Reach.SWITCHES)
              && (fromRelay.width > own.width || !own.reach.isWithin(Reach.SWITCHES));
      exits.add(
          new Hop(
              a,
              Hop.OUTSIDE,
              nic,
              gains && toRelay != null && toRelay.reach == Reach.FABRIC
                  ? toRelay.then(fromRelay, Reach.NIC_RELAY)
                  : own));
    }
  }

  boolean spansHosts() {
    return entries.length > 0 && entries[0].nic() != Hop.OUTSIDE;
  }

  /** Returns the graph without the hops that go farther than this between GPUs, or to NICs. */
  RingGraph within(Reach betweenGpus, Reach toNics) {
    Hop[][] near = new Hop[size][];
    for (int gpu = 0; gpu < size; gpu++) {
      near[gpu] = within(next[gpu], betweenGpus);
    }
    return new RingGraph(
        within(entries, toNics), within(exits, spansHosts() ? toNics : betweenGpus), near);
  }

  private static Hop[] within(Hop[] hops, Reach reach) {
    int count = 0;
    while (count < hops.length && hops[count].route().reach.isWithin(reach)) {
      count++;
    }
    return Arrays.copyOf(hops, count);
  }

  /** Returns the number of hops, which tells two results of {@link #within} apart. */
  List<Integer> counts() {
    int between = 0;
    for (Hop[] hops : next) {
      between += hops.length;
    }
    return List.of(between, entries.length + exits.length);
  }

  /** Returns the nearest reach that any hop between GPUs has. */
  Reach nearestBetweenGpus() {
    Reach nearest = size == 1 ? Reach.FABRIC : Reach.ACROSS_NUMA_NODES;
    for (Hop[] hops : next) {
      nearest = hops.length > 0 ? Comparators.min(nearest, hops[0].route().reach) : nearest;
    }
    return nearest;
  }

  /** Labels each GPU with the first one that hops of this reach connect it to. */
  int[] islands(Reach reach) {
    int[] island = new int[size];
    Arrays.fill(island, -1);
    for (int first = 0; first < size; first++) {
      flood(island, first, first, reach);
    }
    return island;
  }

  /**
   * Labels the islands that only the farthest hops join. All GPUs have the same label if there are
   * none.
   */
  int[] sides() {
    int[] sides = new int[size];
    for (Reach reach : Reach.values()) {
      int[] islands = islands(reach);
      sides =
          Ints.max(islands) > 0 && Arrays.stream(islands).distinct().count() < size
              ? islands
              : sides;
    }
    return sides;
  }

  private void flood(int[] island, int gpu, int label, Reach reach) {
    if (island[gpu] < 0) {
      island[gpu] = label;
      for (int i = 0; i < next[gpu].length && next[gpu][i].route().reach.isWithin(reach); i++) {
        flood(island, next[gpu][i].to(), label, reach);
      }
    }
  }
}
