package io.topoplan.bench;

import static com.google.common.base.Preconditions.checkArgument;

import io.topoplan.Qaplib;
import io.topoplan.plan.internal.mapping.QuadraticAssignment;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;

/** Runs topoplan beside its peers, and prints the tables of docs/performance.md. */
public final class Benchmarks {
  private Benchmarks() {}

  /** Takes {@code all}, or names of sections with commas between. */
  public static void main(String[] args) throws Exception {
    Map<String, Callable<Table>> sections = new LinkedHashMap<>();
    sections.put("choice", ChoiceBenchmark::run);
    sections.put("first-answer", FirstAnswerBenchmark::run);
    sections.put("mapping", MappingBenchmark::run);
    sections.put("qaplib", Benchmarks::qaplib);
    sections.put("growth", GrowthBenchmark::run);
    sections.put("stream", JobStream::run);
    sections.put("scheduler", SchedulerBenchmark::run);
    sections.put("state", SchedulerBenchmark::inSmallHeap);
    sections.put("mixed", MixedStream::run);
    sections.put("noise", MappingBenchmark::withLightFlows);
    sections.put("cold", MappingBenchmark::asCommands);
    sections.put("hwloc", HwlocBenchmark::run);
    sections.put("audit", AuditBenchmark::run);
    sections.put("fabric", FabricBenchmark::run);
    sections.put("fleet", FleetBenchmark::run);
    for (String name : args[0].equals("all") ? sections.keySet() : List.of(args[0].split(","))) {
      checkArgument(sections.containsKey(name), "the sections are %s", sections.keySet());
      System.out.println("\n" + name + "\n\n" + sections.get(name).call());
    }
  }

  private static Table qaplib() {
    Table table = new Table("Instance", "Optimum", "Found", "Proved", "ms");
    for (Qaplib instance : Qaplib.all()) {
      long start = System.nanoTime();
      QuadraticAssignment.Solution solution = instance.solve();
      table.add(
          instance,
          instance.optimum(),
          2 * instance.problem().costOf(solution.slotOf),
          solution.optimal,
          (System.nanoTime() - start) / 1e6);
    }
    return table;
  }
}
