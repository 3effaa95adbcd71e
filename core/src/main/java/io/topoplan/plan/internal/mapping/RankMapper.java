package io.topoplan.plan.internal.mapping;

import com.google.common.collect.Lists;
import com.google.common.primitives.Longs;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Maps ranks to slots. A small job is one {@link QuadraticAssignment}. A larger one is first cut
 * into hosts, as a {@link Lattice} if it is one and by the {@link Partitioner} unless it is a
 * regular one, and then each host is a quadratic assignment of its own. Block order competes too,
 * and wins ties.
 */
public final class RankMapper {
  private static final int MAX_RANKS_AT_ONCE = 32;

  /** Below this the general method is quick too, and sometimes better. */
  private static final int MIN_RANKS_TO_TRUST_TILES = 2_048;

  /** Hosts with more ranks than this keep them in ascending order. */
  private static final int MAX_RANKS_IN_HOST = 256;

  /** A mapping, with its cost and that of block order. */
  public static final class Result {
    /** For each rank of block order, the rank that takes its place. */
    public final int[] rankAt;

    public final MappingCost cost;
    public final MappingCost ofBlockOrder;
    public final boolean optimal;

    /** Whether the groups that talk have paths at the job's floor or better, inside each host. */
    public final boolean keepsFloor;

    /** The ranks of the tensor groups that cross the network. */
    public final List<Integer> splitRanks;

    Result(
        int[] rankAt,
        MappingCost cost,
        MappingCost ofBlockOrder,
        boolean optimal,
        boolean keepsFloor,
        List<Integer> splitRanks) {
      this.splitRanks = splitRanks;
      this.rankAt = rankAt;
      this.cost = cost;
      this.ofBlockOrder = ofBlockOrder;
      this.optimal = optimal;
      this.keepsFloor = keepsFloor;
    }
  }

  private final TrafficGraph graph;
  private final SlotTree slots;

  private final TensorGroups groups;

  private RankMapper(TrafficGraph graph, SlotTree slots, TensorGroups groups) {
    this.groups = groups;
    this.graph = graph;
    this.slots = slots;
  }

  public static Result map(TrafficGraph graph, CostNode root, int groupSize, int groupStride) {
    SlotTree slots = new SlotTree(root);
    return new RankMapper(graph, slots, new TensorGroups(slots, groupSize, groupStride)).map();
  }

  private Result map() {
    int[] blockOrder = slots.blockOrder();
    MappingCost ofBlockOrder = slots.measure(graph, blockOrder);
    int[] order =
        groups.exist() || (slots.hosts.size() > 1 && graph.size > QuadraticAssignment.MAX_EXACT)
            ? cutIntoHosts(blockOrder)
            : blockOrder;
    boolean optimal =
        ofBlockOrder.total == 0 || (slots.root.isHost() && slots.hosts.get(0).interior().uniform);
    // Whole tensor groups leave a search of the whole job little to find, and it takes a second.
    if (!optimal
        && graph.size <= (groups.exist() ? QuadraticAssignment.MAX_EXACT : MAX_RANKS_AT_ONCE)) {
      QuadraticAssignment.Solution solution =
          new QuadraticAssignment(graph.matrix(), slots.costMatrix())
              .solve(SlotTree.inverse(order), 1);
      int[] solved = SlotTree.inverse(solution.slotOf);
      boolean keepsGroups = groups.compare(solved, order) <= 0;
      order = keepsGroups ? solved : arrangedInHosts(order);
      optimal = keepsGroups && solution.optimal;
      sortWhereFree(order);
    } else if (!optimal) {
      order = arrangedInHosts(order);
    }
    MappingCost cost = slots.measure(graph, order);
    if (cost.cost >= ofBlockOrder.cost && groups.compare(blockOrder, order) <= 0) {
      order = blockOrder;
      cost = ofBlockOrder;
    }
    FloorRepair floor = new FloorRepair(graph, slots, order);
    if (floor.moved) {
      cost = slots.measure(graph, floor.order);
      optimal &= slots.root.isHost() && floor.proved;
    }
    int[] rankAt = new int[graph.size];
    for (int slot = 0; slot < order.length; slot++) {
      rankAt[blockOrder[slot]] = floor.order[slot];
    }
    return new Result(
        rankAt,
        cost,
        ofBlockOrder,
        optimal,
        floor.kept,
        groups.split(floor.order).stream().boxed().toList());
  }

  /**
   * Keeps block order, and measures it. With the same traffic between all pairs, every mapping
   * costs the same.
   */
  public static Result mapAllPairs(CostNode root) {
    MappingCost cost = new SlotTree(root).costOfAllPairs();
    return new Result(IntStream.range(0, root.size).toArray(), cost, cost, true, true, List.of());
  }

  private int[] cutIntoHosts(int[] blockOrder) {

    List<int[]> orders = Lists.<int[]>newArrayList(blockOrder);
    int[] byNetwork = IntStream.range(0, graph.size).toArray();
    if (!Arrays.equals(byNetwork, blockOrder)) {
      orders.add(byNetwork);
    }
    if (groups.exist()) {
      orders.add(groups.order());
    }
    Lattice lattice = LatticeFinder.find(graph);
    if (lattice != null) {
      orders.addAll(Tiler.orders(lattice, slots));
    }
    if (lattice == null || !lattice.regular || graph.size < MIN_RANKS_TO_TRUST_TILES) {
      orders.add(Partitioner.order(graph, slots.root));
    }
    int[] wholest = Collections.min(orders, groups::compare);
    orders.removeIf(order -> groups.compare(order, wholest) > 0);
    long[] costs =
        orders.stream().mapToLong(order -> slots.costBetweenHosts(graph, order)).toArray();
    return orders.get(Longs.indexOf(costs, Longs.min(costs)));
  }

  /** Breaks cost ties by rank order, to keep rails aligned. */
  private void sortWhereFree(int[] order) {
    slots.hosts.stream()
        .filter(host -> host.interior().uniform)
        .forEach(host -> Arrays.sort(order, host.first(), host.end()));
  }

  private int[] arrangedInHosts(int[] order) {
    int[] arranged = order.clone();
    int[] scratch = new int[graph.size];
    // The hosts of a regular job pose a few problems many times.
    Map<QuadraticAssignment, List<SlotTree.Span>> problems = new LinkedHashMap<>();
    for (SlotTree.Span host : slots.hosts) {
      Arrays.sort(arranged, host.first(), host.end());
      if (!host.interior().uniform && host.node().size <= MAX_RANKS_IN_HOST) {
        int[] ranks = Arrays.copyOfRange(arranged, host.first(), host.end());
        problems
            .computeIfAbsent(
                new QuadraticAssignment(graph.among(ranks, scratch).matrix(), host.interior().cost),
                unused -> new ArrayList<>())
            .add(host);
      }
    }
    problems.forEach(
        (problem, hosts) -> {
          int[] slotOf =
              problem.solve(IntStream.range(0, problem.size).toArray(), problems.size()).slotOf;
          for (SlotTree.Span host : hosts) {
            int[] ranks = Arrays.copyOfRange(arranged, host.first(), host.end());
            for (int i = 0; i < ranks.length; i++) {
              arranged[host.first() + slotOf[i]] = ranks[i];
            }
          }
        });
    return arranged;
  }
}
