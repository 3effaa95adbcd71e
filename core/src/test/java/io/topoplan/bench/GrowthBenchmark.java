package io.topoplan.bench;

import io.topoplan.Fixtures;
import io.topoplan.Workloads;
import io.topoplan.model.GpuId;
import io.topoplan.plan.ClusterPlanner;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Vacancy;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;

/** Compares each kind of work with ten times as much of it. */
final class GrowthBenchmark {
  private GrowthBenchmark() {}

  static Table run() {
    Table table =
        new Table(
            "Work", "ms", "ms at ten times", "Ratio", "MB allocated", "MB at ten times", "Ratio");
    compare(
        table,
        "stencil, 13,104 to 131,072 ranks",
        mapping(Workloads.stencil(18, 26, 28)),
        mapping(Workloads.stencil(32, 64, 64)));
    compare(
        table,
        "tp x pp x dp, 13,056 to 131,072 ranks",
        mapping(Workloads.megatron(8, 16, 102)),
        mapping(Workloads.megatron(8, 16, 1024)));
    compare(
        table,
        "irregular, 13,104 to 131,072 ranks",
        mapping(Workloads.irregular(13_104, 1)),
        mapping(Workloads.irregular(131_072, 1)));
    compare(
        table,
        "512 GPUs from 1,000 to 10,000 hosts, half their GPUs busy",
        choosing(1_000),
        choosing(10_000));
    return table;
  }

  private static void compare(Table table, String work, Runnable small, Runnable large) {
    Timing.warmMillis(small);
    double largeTime = Timing.warmMillis(large);
    double time = Timing.warmMillis(small);
    double memory = Timing.allocatedMegabytes(small);
    double largeMemory = Timing.allocatedMegabytes(large);
    table.add(work, time, largeTime, largeTime / time, memory, largeMemory, largeMemory / memory);
  }

  private static Runnable mapping(Workloads.Graph graph) {
    ClusterPlanner planner =
        ClusterPlanner.of(Workloads.cluster(Fixtures.machine("dgx-a100"), graph.ranks() / 8, 32));
    PlanRequest request = graph.shuffled(1).request();
    return () -> planner.plan(request).planOrThrow();
  }

  private static Runnable choosing(int hosts) {
    ClusterPlanner planner =
        ClusterPlanner.of(Workloads.cluster(Fixtures.machine("dgx1-v100"), hosts, 32));
    Random random = new Random(1);
    Map<String, Vacancy> free = new HashMap<>();
    Workloads.hosts(hosts)
        .forEach(
            host ->
                free.put(
                    host,
                    Vacancy.of(
                        GpuId.listOf(
                            IntStream.range(0, 8).filter(gpu -> random.nextBoolean()).toArray()))));
    return () -> planner.plan(PlanRequest.of(512), free).planOrThrow();
  }
}
