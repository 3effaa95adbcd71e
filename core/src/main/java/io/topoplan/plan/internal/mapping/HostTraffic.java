package io.topoplan.plan.internal.mapping;

import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The traffic among the ranks of one host, by which their GPUs are chosen and their floor is
 * checked. Immutable.
 *
 * <p>A floor applies to the groups that talk: to each flow that is at least half as heavy as the
 * heaviest at one of its ends. In Megatron's grid those are the tensor groups.
 */
public final class HostTraffic {
  /** The most ranks on one host whose GPUs are chosen by their traffic. */
  public static final int MAX_RANKS = 24;

  /**
   * The best order of the ranks that a search found on some slots.
   *
   * @param slotOf each rank's slot; null if none was found that keeps the floor and beats the cost
   * @param branchesLeft what is left of the budget; less than 0 if the search was cut short
   */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  public record Fit(int @Nullable [] slotOf, long cost, long branchesLeft) {}

  private final long[][] flow;
  private final boolean[][] heavy;
  private final boolean mostlyInside;

  private HostTraffic(long[][] flow, long[] heaviest, boolean mostlyInside) {
    this.flow = flow;
    this.mostlyInside = mostlyInside;
    this.heavy = new boolean[flow.length][flow.length];
    for (int a = 0; a < flow.length; a++) {
      for (int b = 0; b < flow.length; b++) {
        heavy[a][b] = flow[a][b] > 0 && 2 * flow[a][b] >= Math.min(heaviest[a], heaviest[b]);
      }
    }
  }

  /**
   * Returns the traffic among some ranks of a job, which are numbered by their place in the array.
   */
  static HostTraffic among(TrafficGraph graph, int[] ranks, int[] scratch) {
    long[][] flow = graph.among(ranks, scratch).matrix();
    long inside = Arrays.stream(flow).mapToLong(Longs::max).max().orElse(0);
    long leaving = 0;
    for (int rank : ranks) {
      for (int edge = graph.start[rank]; edge < graph.start[rank + 1]; edge++) {
        leaving =
            Ints.contains(ranks, graph.neighbour[edge])
                ? leaving
                : Math.max(leaving, graph.weight[edge]);
      }
    }
    return new HostTraffic(
        flow, Arrays.stream(ranks).mapToLong(graph::heaviest).toArray(), 2 * leaving < inside);
  }

  /**
   * Returns the traffic among the first ranks of a job. If it has more, they stand for those that
   * the mapper will put on each host.
   *
   * @param graph the job's flows; null if all pairs talk alike
   */
  public static HostTraffic ofFirst(int ranks, int jobRanks, @Nullable TrafficGraph graph) {
    if (graph != null) {
      return among(graph, IntStream.range(0, ranks).toArray(), new int[jobRanks]);
    }
    long[][] flow = new long[ranks][ranks];
    for (int rank = 0; rank < ranks; rank++) {
      Arrays.fill(flow[rank], 1);
      flow[rank][rank] = 0;
    }
    return new HostTraffic(flow, new long[ranks], ranks == jobRanks);
  }

  public int ranks() {
    return flow.length;
  }

  /**
   * Returns whether the heaviest flows stay inside the host. If not, its NICs matter more than its
   * links.
   */
  public boolean isMostlyInside() {
    return mostlyInside;
  }

  /** Returns a cost that no order of the ranks on these slots can go below. */
  public long leastCost(CostNode.Interior slots) {
    return problem(slots).lowerBound();
  }

  /** Searches for the cheapest order that keeps the floor, and costs less than {@code toBeat}. */
  public Fit fit(CostNode.Interior slots, long toBeat, long branches) {
    QuadraticAssignment problem = problem(slots);
    int[] start = IntStream.range(0, problem.size).toArray();
    if (toBeat == Long.MAX_VALUE) {
      start =
          new TabuSearch(problem, start)
              .best((long) problem.size * problem.size, problem.lowerBound());
    }
    boolean usable = problem.keepsFloor(start) && problem.costOf(start) < toBeat;
    BranchAndBound search =
        new BranchAndBound(problem, usable ? problem.costOf(start) : toBeat, branches);
    int[] better = search.solve();
    int[] best = better == null && usable ? start : better;
    return new Fit(
        best, best == null ? Long.MAX_VALUE : problem.costOf(best), search.branchesLeft());
  }

  QuadraticAssignment problem(CostNode.Interior slots) {
    return new QuadraticAssignment(flow, slots.cost, heavy, slots.belowFloor);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof HostTraffic that
        && Arrays.deepEquals(flow, that.flow)
        && Arrays.deepEquals(heavy, that.heavy)
        && mostlyInside == that.mostlyInside;
  }

  @Override
  public int hashCode() {
    return Arrays.deepHashCode(flow);
  }
}
