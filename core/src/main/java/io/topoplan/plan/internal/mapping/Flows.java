package io.topoplan.plan.internal.mapping;

import io.topoplan.input.UsageException;
import java.util.Arrays;
import java.util.stream.IntStream;

/** Collects traffic, flow by flow, for a {@link TrafficGraph}. */
public final class Flows {
  private static final int MAX_FLOWS = 2_000_000;

  /** Weights are scaled to a total below this, so that no sum of weight times cost overflows. */
  private static final double MAX_TOTAL = 0x1p40;

  private int[] ends = new int[32];
  private long[] amounts = new long[16];
  private int count;
  private double total;

  /** Adds a flow. One from a rank to itself travels nowhere, and is dropped. */
  public void add(int from, int to, long amount) {
    if (from == to || amount == 0) {
      return;
    }
    if (count == MAX_FLOWS) {
      throw new UsageException("traffic may have at most " + MAX_FLOWS + " flows");
    }
    if (count == amounts.length) {
      amounts = Arrays.copyOf(amounts, 2 * count);
      ends = Arrays.copyOf(ends, 4 * count);
    }
    ends[2 * count] = from;
    ends[2 * count + 1] = to;
    amounts[count++] = amount;
    total += (double) amount;
  }

  /** Returns the graph, with the flows of each pair added up. */
  public TrafficGraph graph(int ranks) {
    int shift = total < MAX_TOTAL ? 0 : Math.getExponent(total / MAX_TOTAL) + 1;
    int[] start = new int[ranks + 1];
    for (int end = 0; end < 2 * count; end++) {
      start[ends[end]]++;
    }
    for (int rank = 0; rank < ranks; rank++) {
      start[rank + 1] += start[rank];
    }
    int[] neighbour = new int[2 * count];
    long[] weight = new long[2 * count];
    for (int end = 2 * count - 1; end >= 0; end--) {
      int edge = --start[ends[end]];
      neighbour[edge] = ends[end ^ 1];
      weight[edge] = Math.max(1, amounts[end / 2] >> shift);
    }
    return new TrafficGraph(ranks, start, neighbour, weight)
        .contracted(IntStream.range(0, ranks).toArray(), ranks);
  }
}
