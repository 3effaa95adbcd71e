package io.topoplan.plan.internal.bandwidth;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.primitives.ImmutableIntArray;
import com.google.common.primitives.Ints;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Bounds the number of rings that fit. A cut is a set of arcs of which every ring must load one, so
 * no more rings fit than the cut has room for.
 */
final class Cuts {
  /** Each cut's arcs and the least load on each, in turn. */
  private final List<int[]> cuts = new ArrayList<>();

  private final int[] capacities;
  private final int[] hopsOn;

  Cuts(RingGraph graph, int[] capacities) {
    this.capacities = capacities;
    this.hopsOn = new int[capacities.length];
    List<Hop> all = new ArrayList<>(Arrays.asList(graph.exits));
    Arrays.stream(graph.next).forEach(hops -> Collections.addAll(all, hops));
    if (graph.spansHosts() || graph.entries.length == 0) {
      Collections.addAll(all, graph.entries);
      add(Arrays.asList(graph.entries));
      add(Arrays.asList(graph.exits));
    }
    int[] earlier = IntStream.range(0, graph.size).toArray();
    addAround(earlier, all);
    for (Reach reach : Reach.values()) {
      int[] islands = graph.islands(reach);
      if (Ints.max(islands) > 0 && !Arrays.equals(islands, earlier)) {
        addAround(islands, all);
        if (graph.spansHosts()) {
          addBetween(islands, all);
        }
      }
      earlier = islands;
    }
    addShared(graph);
  }

  /** Adds the cuts into and out of each group of GPUs. */
  private void addAround(int[] groupOf, List<Hop> all) {
    ListMultimap<Integer, Hop> crossing = ArrayListMultimap.create();
    for (Hop hop : all) {
      int from = hop.from() == Hop.OUTSIDE ? -1 : groupOf[hop.from()];
      int to = hop.to() == Hop.OUTSIDE ? -1 : groupOf[hop.to()];
      if (from != to) {
        crossing.put(2 * from, hop);
        crossing.put(2 * to + 1, hop);
      }
    }
    for (int gpu = 0; gpu < groupOf.length; gpu++) {
      if (groupOf[gpu] == gpu) {
        add(crossing.get(2 * gpu));
        add(crossing.get(2 * gpu + 1));
      }
    }
  }

  /**
   * Adds the cut of all hops between groups. A ring that enters and leaves the host needs just one.
   */
  private void addBetween(int[] groupOf, List<Hop> all) {
    add(
        all.stream()
            .filter(hop -> hop.nic() == Hop.OUTSIDE && groupOf[hop.from()] != groupOf[hop.to()])
            .toList());
  }

  /**
   * Adds a cut that has an arc of each hop. It takes the arc with least room for each hop first.
   */
  private void add(List<Hop> hops) {
    ImmutableIntArray.Builder cut = ImmutableIntArray.builder();
    List<Hop> left = new ArrayList<>(hops);
    while (!left.isEmpty()) {
      int arc = scarcest(left);
      int least = Integer.MAX_VALUE;
      for (int i = left.size() - 1; i >= 0; i--) {
        int load = left.get(i).route().loadOn(arc);
        if (load > 0) {
          least = Math.min(least, load);
          left.remove(i);
        }
      }
      cut.add(arc).add(least);
    }
    cuts.add(cut.build().toArray());
  }

  private int scarcest(List<Hop> hops) {
    int best = -1;
    for (Hop hop : hops) {
      for (int i = 0; i < hop.route().arcs.length; i++) {
        int arc = hop.route().arcs[i];
        hopsOn[arc] += hop.route().loads[i];
        if (best < 0
            || (long) capacities[arc] * hopsOn[best] < (long) capacities[best] * hopsOn[arc]) {
          best = arc;
        }
      }
    }
    Arrays.fill(hopsOn, 0);
    return best;
  }

  /** Adds the arcs that several GPUs must each load wherever they send, as without peer access. */
  private void addShared(RingGraph graph) {
    int[] total = new int[capacities.length];
    for (int gpu = 0; gpu < graph.size; gpu++) {
      List<Hop> hops = new ArrayList<>(Arrays.asList(graph.next[gpu]));
      for (Hop exit : graph.exits) {
        if (exit.from() == gpu) {
          hops.add(exit);
        }
      }
      for (int arc : hops.isEmpty() ? new int[0] : hops.get(0).route().arcs) {
        total[arc] += hops.stream().mapToInt(hop -> hop.route().loadOn(arc)).min().orElseThrow();
      }
    }
    for (int arc = 0; arc < total.length; arc++) {
      if (total[arc] >= 2 * Route.FULL_LOAD) {
        cuts.add(new int[] {arc, total[arc]});
      }
    }
  }

  /** Returns the most rings of a rate that can fit into what is spare of each arc. */
  int room(int[] spare, int rate) {
    int least = Integer.MAX_VALUE;
    for (int[] cut : cuts) {
      int rings = 0;
      for (int i = 0; i < cut.length; i += 2) {
        rings += spare[cut[i]] / Route.load(rate, cut[i + 1]);
      }
      least = Math.min(least, rings);
    }
    return least;
  }
}
