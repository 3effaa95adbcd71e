package io.topoplan.plan.internal.bandwidth;

import com.google.common.collect.Comparators;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.primitives.Ints;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Finds the rings that NCCL would run through a set of GPUs.
 *
 * <p>NCCL does not maximise. It takes the fastest rate at which any ring fits, and the nearest
 * {@link Reach} that allows it. It then tries rates down to half of that, within that reach, and
 * keeps the best product. So a set that has an NVLink ring adds none over PCIe.
 */
final class RingSearch {

  /** The graph within some reach, with its cuts and the last attempt on it. */
  private static final class Subgraph {
    final RingGraph graph;
    final Cuts cuts;
    int lastAttempt = -1;

    Subgraph(RingGraph graph, int[] capacities) {
      this.graph = graph;
      this.cuts = new Cuts(graph, capacities);
    }
  }

  private final RouteTable table;
  private final RingGraph graph;
  private final Reach nearest;
  private final int fewestRings;
  private final Map<Reach, Map<Reach, Subgraph>> byReach = new EnumMap<>(Reach.class);
  private final Map<List<Integer>, Subgraph> distinct = new HashMap<>();
  private @Nullable Packing best;
  private Reach betweenGpusAllowed = Reach.ACROSS_NUMA_NODES;
  private Reach toNicsAllowed = Reach.ACROSS_NUMA_NODES;
  private int attempt;

  private RingSearch(RouteTable table, RingGraph graph) {
    this.table = table;
    this.graph = graph;
    this.nearest = graph.nearestBetweenGpus();
    // Two NVLink islands get at least two rings, because NCCL's trees need two channels there.
    Multiset<Integer> islands = HashMultiset.create(Ints.asList(graph.islands(Reach.FABRIC)));
    islands.entrySet().removeIf(island -> island.getCount() == 1);
    this.fewestRings = islands.elementSet().size() == 2 ? 2 : 1;
  }

  /** Returns the rings, or null if the step budget found none. */
  static @Nullable Packing run(RouteTable table, int[] gpus) {
    RingSearch search = new RingSearch(table, RingGraph.of(table, gpus));
    for (int rate : RingRates.of(table.oldest(gpus), table.acrossHosts)) {
      if (search.best != null && 2 * rate < search.best.rate) {
        break;
      }
      search.tryRate(rate, RingPacker.Exit.SAME_NIC);
      if (table.nics.size() > 1) {
        search.tryRate(rate, RingPacker.Exit.ANYWHERE);
      }
    }
    return search.best != null && table.isMeasured
        ? search.best.filling(table.capacities)
        : search.best;
  }

  private void tryRate(int rate, RingPacker.Exit exit) {
    attempt++;
    Reach first = graph.spansHosts() ? graph.entries[0].route().reach : Reach.ACROSS_NUMA_NODES;
    for (Reach toNics : EnumSet.range(first, Reach.ACROSS_NUMA_NODES)) {
      for (Reach between : EnumSet.range(nearest, Comparators.max(nearest, toNics))) {
        if (between.isWithin(betweenGpusAllowed)) {
          tryReach(rate, exit, between, toNics);
        }
      }
      if (toNicsAllowed.isWithin(toNics)) {
        return;
      }
    }
  }

  private void tryReach(int rate, RingPacker.Exit exit, Reach betweenGpus, Reach toNics) {
    Subgraph part = subgraph(betweenGpus, toNics);
    if (part.lastAttempt == attempt) {
      return;
    }
    part.lastAttempt = attempt;
    // Across AMD's NUMA nodes, NCCL gives every ring the same order of GPUs.
    boolean sameOrder = table.hardware.cpu().isAmd() && betweenGpus == Reach.ACROSS_NUMA_NODES;
    // The packer would spend its budget on rings that cross the host and back, so it tries the
    // others first.
    for (RingPacker.Exit each :
        exit == RingPacker.Exit.ANYWHERE
            ? List.of(RingPacker.Exit.FAR_SIDE, exit)
            : List.of(exit)) {
      int toBeat = Math.max(fewestRings - 1, best == null ? 0 : best.total() / rate);
      Packing better =
          part.cuts.room(table.capacities, rate) > toBeat
              ? RingPacker.pack(
                  part.graph,
                  part.cuts,
                  new RingPacker.Rules(each, sameOrder),
                  rate,
                  table.capacities,
                  toBeat)
              : null;
      if (better != null) {
        best = better;
        betweenGpusAllowed = betweenGpus;
        // A relay to a NIC is always worth trying.
        toNicsAllowed = Comparators.max(toNics, Reach.NIC_RELAY);
      }
    }
  }

  private Subgraph subgraph(Reach betweenGpus, Reach toNics) {
    return byReach
        .computeIfAbsent(betweenGpus, unused -> new EnumMap<>(Reach.class))
        .computeIfAbsent(
            toNics,
            unused -> {
              RingGraph part = graph.within(betweenGpus, toNics);
              return distinct.computeIfAbsent(
                  part.counts(), counts -> new Subgraph(part, table.capacities));
            });
  }
}
