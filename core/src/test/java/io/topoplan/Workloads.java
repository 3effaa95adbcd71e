package io.topoplan;

import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import io.topoplan.model.Cluster;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import io.topoplan.plan.ClusterPlanner;
import io.topoplan.plan.HostPolicy;
import io.topoplan.plan.Placement;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Traffic;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Clusters and traffic graphs for tests and benchmarks. */
public final class Workloads {
  /** Traffic between two ranks. */
  public record Edge(int a, int b, long weight) {}

  /** A job's traffic, which tests can price for themselves. */
  public record Graph(String name, int ranks, List<Edge> edges) {
    /** Returns the same graph with its ranks numbered at random. */
    public Graph shuffled(long seed) {
      List<Integer> numbers = new ArrayList<>(IntStream.range(0, ranks).boxed().toList());
      Collections.shuffle(numbers, new Random(seed));
      List<Edge> renamed =
          new ArrayList<>(
              edges.stream()
                  .map(edge -> new Edge(numbers.get(edge.a), numbers.get(edge.b), edge.weight))
                  .toList());
      Collections.shuffle(renamed, new Random(seed));
      return new Graph(name, ranks, renamed);
    }

    /**
     * Returns the graph with its weights a million times as heavy, and 1% more flows of up to 1,000
     * between any ranks.
     */
    public Graph withLightFlows(long seed) {
      Random random = new Random(seed);
      List<Edge> all =
          new ArrayList<>(
              Lists.transform(edges, edge -> new Edge(edge.a, edge.b, edge.weight * 1_000_000)));
      while (all.size() < edges.size() * 1.01) {
        all.add(new Edge(random.nextInt(ranks), random.nextInt(ranks), 1 + random.nextInt(1_000)));
      }
      return new Graph(name, ranks, all);
    }

    public PlanRequest request() {
      Traffic.Builder traffic = Traffic.builder(name);
      edges.forEach(edge -> traffic.add(edge.a, edge.b, edge.weight));
      return PlanRequest.builder().ranks(ranks).traffic(traffic.build()).build();
    }

    /** Returns the cost at 1 in a host of 8 GPUs, 10 under a switch and 100 beyond. */
    public long cost(int[] gpuOfRank, int hostsPerSwitch) {
      long cost = 0;
      for (Edge edge : edges) {
        int one = gpuOfRank[edge.a] / 8;
        int other = gpuOfRank[edge.b] / 8;
        cost +=
            edge.weight
                * (one == other ? 1 : one / hostsPerSwitch == other / hostsPerSwitch ? 10 : 100);
      }
      return cost;
    }
  }

  private Workloads() {}

  public static List<String> hosts(int count) {
    return IntStream.range(0, count).mapToObj(host -> "n" + host).toList();
  }

  /**
   * Returns identical hosts n0, n1 and so on, under leaf switches s0, s1 and so on, under one more.
   */
  public static Cluster cluster(Topology node, int hosts, int hostsPerSwitch) {
    Network.Builder network = Network.builder();
    List<Network.Switch> leaves = new ArrayList<>();
    for (List<String> run : Lists.partition(hosts(hosts), hostsPerSwitch)) {
      leaves.add(new Network.Switch("s" + leaves.size(), false));
      network.add(leaves.get(leaves.size() - 1), run, List.of());
    }
    return Cluster.builder()
        .addAll(hosts(hosts), node)
        .network(network.add(new Network.Switch("top", false), List.of(), leaves).build())
        .build();
  }

  /** Returns each rank's GPU, counted through such a cluster of hosts with 8. */
  public static int[] gpus(Plan plan) {
    return plan.ranks().stream()
        .mapToInt(
            rank ->
                8 * Integer.parseInt(rank.node().orElseThrow().substring(1))
                    + rank.gpus().get(0).index())
        .toArray();
  }

  public static Graph stencil(int... extents) {
    return grid("stencil", extents, new int[] {1, 1, 1, 1}, 0);
  }

  /** Rings for tensor and data parallelism, and a chain for the pipeline. */
  public static Graph megatron(int tp, int pp, int dp) {
    return grid("tp x pp x dp", new int[] {tp, pp, dp}, new int[] {100, 3, 10}, 0b101);
  }

  private static Graph grid(String kind, int[] extents, int[] weights, int wrapping) {
    int ranks = Arrays.stream(extents).reduce(1, (a, b) -> a * b);
    List<Edge> edges = new ArrayList<>();
    for (int axis = 0, stride = 1; axis < extents.length; stride *= extents[axis++]) {
      for (int rank = 0; rank < ranks; rank++) {
        int at = rank / stride % extents[axis];
        if (at + 1 < extents[axis]) {
          edges.add(new Edge(rank, rank + stride, weights[axis]));
        } else if ((wrapping >> axis & 1) != 0 && at > 1) {
          edges.add(new Edge(rank, rank - at * stride, weights[axis]));
        }
      }
    }
    return new Graph(kind + " " + Ints.join("x", extents), ranks, edges);
  }

  /** Random points in a cube, each talking to its six nearest, with weights from 1 to 10. */
  public static Graph irregular(int ranks, long seed) {
    Random random = new Random(seed);
    double[][] points =
        Stream.generate(() -> random.doubles(3).toArray())
            .limit(ranks)
            .sorted(Comparator.comparingDouble(point -> point[0]))
            .toArray(double[][]::new);
    Set<List<Integer>> pairs = new LinkedHashSet<>();
    for (int rank = 0; rank < ranks; rank++) {
      for (int other : nearest(points, rank)) {
        pairs.add(List.of(Math.min(rank, other), Math.max(rank, other)));
      }
    }
    return new Graph(
        "irregular, seed " + seed,
        ranks,
        pairs.stream()
            .map(pair -> new Edge(pair.get(0), pair.get(1), 1 + random.nextInt(10)))
            .toList());
  }

  private static Collection<Integer> nearest(double[][] points, int rank) {
    TreeMap<Double, Integer> nearest = new TreeMap<>();
    double reach = Double.MAX_VALUE;
    for (int step : new int[] {1, -1}) {
      for (int other = rank + step; other >= 0 && other < points.length; other += step) {
        double x = points[other][0] - points[rank][0];
        double y = points[other][1] - points[rank][1];
        double z = points[other][2] - points[rank][2];
        if (x * x > reach) {
          break;
        }
        if (x * x + y * y + z * z < reach) {
          nearest.put(x * x + y * y + z * z, other);
          if (nearest.size() > 6) {
            nearest.pollLastEntry();
            reach = nearest.lastKey();
          }
        }
      }
    }
    return nearest.values();
  }

  /** Plans a job evenly on hosts that are all identical to a node. */
  public static Placement planEvenly(Topology node, PlanRequest request, List<String> hosts) {
    return ClusterPlanner.of(Cluster.builder().addAll(hosts, node).build())
        .plan(request.toBuilder().hosts(HostPolicy.evenly()).build());
  }
}
