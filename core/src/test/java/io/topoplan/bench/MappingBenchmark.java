package io.topoplan.bench;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.math.Quantiles;
import io.topoplan.Fixtures;
import io.topoplan.Workloads;
import io.topoplan.model.Topology;
import io.topoplan.plan.ClusterPlanner;
import io.topoplan.plan.PlanRequest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Assertions;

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

  /**
   * Compares grids that have light extra flows with the exact ones. Both are priced without those.
   */
  static Table withLightFlows() {
    Table table =
        new Table("Graph", "Exact, ms", "With light flows, ms", "Ratio", "Ratio of costs");
    for (Workloads.Graph grid :
        List.of(Workloads.stencil(24, 24, 24), Workloads.megatron(8, 16, 128))) {
      Workloads.Graph graph = grid.shuffled(1);
      ClusterPlanner planner =
          ClusterPlanner.of(Workloads.cluster(Fixtures.machine("dgx-a100"), graph.ranks() / 8, 32));
      List<PlanRequest> requests = List.of(graph.request(), graph.withLightFlows(1).request());
      double[] millis =
          requests.stream()
              .mapToDouble(request -> Timing.warmMillis(() -> planner.plan(request)))
              .toArray();
      double[] costs =
          requests.stream()
              .mapToDouble(
                  request -> graph.cost(Workloads.gpus(planner.plan(request).planOrThrow()), 32))
              .toArray();
      table.add(graph.name(), millis[0], millis[1], millis[1] / millis[0], costs[1] / costs[0]);
    }
    return table;
  }

  /** Times both programs from files to a file, each as the median of five new processes. */
  static Table asCommands() throws Exception {
    Table table = new Table("Graph", "scotch_gmap, ms", "topoplan plan, ms", "times faster");
    Path folder = Files.createDirectories(Fixtures.ROOT.resolve("core/target/mapping"));
    Files.writeString(
        folder.resolve("topology.conf"),
        IntStream.range(0, 64)
            .mapToObj(
                leaf ->
                    "SwitchName=s%s Nodes=n[%s-%s]\n".formatted(leaf, 32 * leaf, 32 * leaf + 31))
            .collect(Collectors.joining("", "", "SwitchName=top Switches=s[0-63]\n")));
    for (Workloads.Graph grid :
        List.of(
            Workloads.stencil(32, 32, 16),
            Workloads.megatron(8, 16, 128),
            Workloads.irregular(16_384, 1))) {
      Workloads.Graph graph = grid.shuffled(1);
      Files.writeString(
          folder.resolve("flows.csv"),
          graph.edges().stream()
              .map(edge -> edge.a() + "," + edge.b() + "," + edge.weight() + "\n")
              .collect(Collectors.joining("", "from,to,bytes\n", "")));
      ProcessBuilder command =
          new ProcessBuilder(
                  "sh",
                  Fixtures.ROOT.resolve("cli/target/bin/topoplan").toString(),
                  "plan",
                  Fixtures.matrixFile("dgx-a100").toString(),
                  "--switches=topology.conf",
                  "--traffic=flows.csv",
                  "--format=json")
              .directory(folder.toFile())
              .redirectOutput(folder.resolve("plan.json").toFile());
      List<Double> theirs = new ArrayList<>();
      while (theirs.size() < 5) {
        theirs.add(
            Scotch.map(graph, 32).stream()
                .mapToDouble(Scotch.Result::wholeMillis)
                .min()
                .orElseThrow());
      }
      double scotch = Quantiles.median().compute(theirs);
      double ours =
          Timing.warmMillis(
              () ->
                  checkState(Assertions.assertDoesNotThrow(() -> command.start().waitFor()) == 0));
      table.add(graph.name(), scotch, ours, scotch / ours);
    }
    return table;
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
