package io.topoplan.plan.internal.bandwidth;

import com.google.common.collect.Comparators;
import org.jspecify.annotations.Nullable;

/**
 * Packs as many rings of one rate as it can into the capacities of the arcs, by depth-first search.
 * Packing Hamiltonian cycles is NP-hard, so it stops after a fixed number of steps, or sooner when
 * it has as many as the {@link Cuts} allow.
 *
 * <p>Rings are built in ascending order of their choices, so that no packing is met twice.
 */
final class RingPacker {
  /** The most rings that NCCL searches for. */
  static final int MAX_RINGS = 32;

  private static final int STEPS = 4_000;

  private static final int ENTRY = 0;
  private static final int EXIT = 1;

  /** Where a ring leaves the host. */
  enum Exit {
    /** Through the NIC by which it entered. */
    SAME_NIC,
    /**
     * Through any NIC, from the far side of the host. That way, it crosses the host just once.
     * Rings enter on each side in turn.
     */
    FAR_SIDE,
    ANYWHERE
  }

  /** What rings must have in common. */
  record Rules(Exit exit, boolean sameGpuOrder) {}

  private final RingGraph graph;
  private final Cuts cuts;
  private final Rules rules;
  private final int rate;
  private final int[] spare;
  private final int limit;
  private final int[] sides;

  /** For each distinct ring so far, its hops: the entry, the exit, and then those in between. */
  private final Hop[][] rings = new Hop[MAX_RINGS + 1][];

  private final int[][] choices = new int[MAX_RINGS + 1][];
  private final boolean[][] visited = new boolean[MAX_RINGS + 1][];
  private int steps;
  private int count;
  private int most;
  private @Nullable Packing best;

  private RingPacker(
      RingGraph graph, Cuts cuts, Rules rules, int rate, int[] capacities, int toBeat) {
    this.graph = graph;
    this.cuts = cuts;
    this.rules = rules;
    this.rate = rate;
    this.spare = capacities.clone();
    this.limit = Math.min(MAX_RINGS, cuts.room(capacities, rate));
    this.most = toBeat;
    this.sides = rules.exit() == Exit.FAR_SIDE ? graph.sides() : new int[0];
    this.steps = STEPS + MAX_RINGS * graph.size;
  }

  /** Returns the best packing found of more than {@code toBeat} rings, or null. */
  static @Nullable Packing pack(
      RingGraph graph, Cuts cuts, Rules rules, int rate, int[] capacities, int toBeat) {
    RingPacker packer = new RingPacker(graph, cuts, rules, rate, capacities, toBeat);
    packer.startRing(0);
    return packer.best;
  }

  private boolean isDone() {
    return most >= limit || steps <= 0;
  }

  private void startRing(int ring) {
    if (count > most) {
      most = count;
      best = new Packing(rate, count, spare.clone(), farthest(ring));
    }
    if (!isDone() && (long) count + cuts.room(spare, rate) > most) {
      if (rings[ring] == null) {
        rings[ring] = new Hop[graph.size + 1];
        choices[ring] = new int[graph.size + 1];
        visited[ring] = new boolean[graph.size];
      }
      extend(ring, ENTRY, 0, ring > 0 && rules.exit() != Exit.FAR_SIDE);
    }
  }

  private Reach farthest(int distinctRings) {
    Reach farthest = Reach.FABRIC;
    for (int ring = 0; ring < distinctRings; ring++) {
      for (Hop hop : rings[ring]) {
        farthest = Comparators.max(farthest, hop.route().reach);
      }
    }
    return farthest;
  }

  /**
   * Tries each next hop. While the ring is {@code asBefore}, it takes no earlier one than the last.
   */
  private void extend(int ring, int depth, int at, boolean asBefore) {
    if (depth > graph.size) {
      if (!asBefore) {
        repeat(ring);
      }
      return;
    }
    Hop[] hops = depth == ENTRY ? graph.entries : depth == EXIT ? graph.exits : graph.next[at];
    int first = asBefore ? choices[ring - 1][depth] : 0;
    for (int choice = first; choice < hops.length && !isDone(); choice++) {
      Hop hop = hops[choice];
      if (mayTake(ring, depth, hop)) {
        steps--;
        if (load(hop.route(), 1)) {
          int reached = depth == EXIT ? at : hop.to();
          rings[ring][depth] = hop;
          choices[ring][depth] = choice;
          visited[ring][reached] = true;
          extend(ring, depth + 1, reached, asBefore && choice == first);
          visited[ring][reached] = depth == EXIT;
        }
        load(hop.route(), -1);
      }
    }
  }

  private boolean mayTake(int ring, int depth, Hop hop) {
    if (rules.sameGpuOrder()
        && ring > 0
        && (hop.from() != rings[0][depth].from() || hop.to() != rings[0][depth].to())) {
      return false;
    }
    if (depth == ENTRY) {
      return rules.exit() != Exit.FAR_SIDE
          || ring == 0
          || sides[hop.to()] != sides[rings[ring - 1][ENTRY].to()];
    }
    if (depth == EXIT) {
      Hop entry = rings[ring][ENTRY];
      return (hop.from() != entry.to() || graph.size == 1)
          && switch (rules.exit()) {
            case SAME_NIC -> hop.nic() == entry.nic();
            case FAR_SIDE -> sides[hop.from()] != sides[entry.to()];
            case ANYWHERE -> true;
          };
    }
    return !visited[ring][hop.to()]
        && (hop.to() == rings[ring][EXIT].from()) == (depth == graph.size);
  }

  /** Goes on from a finished ring with as many copies of it as fit, and then with fewer. */
  private void repeat(int ring) {
    int copies = 1;
    while (loadRing(ring, 1) && count + copies < limit) {
      copies++;
    }
    for (; copies > 0; copies--) {
      loadRing(ring, -1);
      count += copies;
      startRing(ring + 1);
      count -= copies;
    }
  }

  private boolean loadRing(int ring, int sign) {
    boolean fits = true;
    for (Hop hop : rings[ring]) {
      fits &= load(hop.route(), sign);
    }
    return fits;
  }

  /** Adds a ring's load to a route, or takes it off, and returns whether its arcs can carry it. */
  private boolean load(Route route, int sign) {
    boolean fits = true;
    for (int i = 0; i < route.arcs.length; i++) {
      spare[route.arcs[i]] -= sign * Route.load(rate, route.loads[i]);
      fits &= spare[route.arcs[i]] >= 0;
    }
    return fits;
  }
}
