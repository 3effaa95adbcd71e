package io.topoplan.bench;

import static com.google.common.base.Preconditions.checkState;

import io.topoplan.Fixtures;
import io.topoplan.Workloads;
import io.topoplan.model.Topology;
import io.topoplan.plan.ClusterPlanner;
import io.topoplan.plan.PlanRequest;
import java.util.Arrays;
import java.util.List;

/** Maps graphs with shuffled ranks, beside Scotch. Both results are priced by the same code. */
final class MappingBenchmark {
  private record Case(Workloads.Graph graph, int hostsPerSwitch) {}

  private MappingBenchmark() {}

  private static List<Case> cases() {
    return List.of(
        new Case(Workloads.stencil(8, 8, 8), 32),
        new Case(Workloads.stencil(10, 10, 10), 25),
        new Case(Workloads.stencil(12, 12, 12), 27),
        new Case(Workloads.stencil(16, 16, 16), 32),
        new Case(Workloads.stencil(15, 18, 20), 27),
        new Case(Workloads.stencil(17, 19, 24), 17),
        new Case(Workloads.stencil(72, 100), 30),
        new Case(Workloads.stencil(20, 20, 20), 25),
        new Case(Workloads.stencil(24, 24, 24), 32),
        new Case(Workloads.stencil(32, 32, 16), 32),
        new Case(Workloads.megatron(8, 4, 16), 32),
        new Case(Workloads.megatron(4, 6, 50), 25),
        new Case(Workloads.megatron(8, 8, 64), 32),
        new Case(Workloads.megatron(6, 10, 90), 27),
        new Case(Workloads.megatron(8, 12, 96), 32),
        new Case(Workloads.megatron(8, 16, 128), 32),
        new Case(Workloads.irregular(4096, 1), 32),
        new Case(Workloads.irregular(4096, 2), 32),
        new Case(Workloads.irregular(4096, 3), 32));
  }

  static Table run() throws Exception {
    Table table =
        new Table(
            "Graph",
            "Ranks",
            "Hosts per switch",
            "Cost / Scotch's best valid",
            "Cost / its best of any",
            "Scotch, ms",
            "topoplan, ms",
            "times faster");
    Topology node = Fixtures.machine("dgx-a100");
    for (Case each : cases()) {
      Workloads.Graph graph = each.graph().shuffled(1);
      List<Scotch.Result> scotch = Scotch.map(graph, each.hostsPerSwitch());
      long theirCost =
          scotch.stream()
              .filter(Scotch.Result::valid)
              .mapToLong(Scotch.Result::cost)
              .min()
              .orElseThrow();
      double theirs = scotch.stream().mapToDouble(Scotch.Result::millis).min().orElseThrow();
      ClusterPlanner planner =
          ClusterPlanner.of(Workloads.cluster(node, graph.ranks() / 8, each.hostsPerSwitch()));
      PlanRequest request = graph.request();
      int[] gpus = Workloads.gpus(planner.plan(request).planOrThrow());
      checkState(Arrays.stream(gpus).distinct().count() == graph.ranks());
      double cost = graph.cost(gpus, each.hostsPerSwitch());
      double ours = Timing.warmMillis(() -> planner.plan(request));
      table.add(
          graph.name(),
          graph.ranks(),
          each.hostsPerSwitch(),
          cost / theirCost,
          cost / scotch.stream().mapToLong(Scotch.Result::cost).min().orElseThrow(),
          theirs,
          ours,
          theirs / ours);
    }
    return table;
  }
}
