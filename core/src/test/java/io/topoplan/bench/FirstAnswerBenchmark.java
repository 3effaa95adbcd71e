package io.topoplan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.topoplan.input.InputException;
import io.topoplan.model.GpuId;
import io.topoplan.plan.GpuRequest;
import io.topoplan.plan.Planner;
import io.topoplan.read.TopologyReader;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Assertions;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** From a matrix's text to the choice of half its GPUs. */
@State(Scope.Thread)
public class FirstAnswerBenchmark {
  @Param({"dgx1", "cube16"})
  public String work;

  private String matrix;
  private List<GpuId> all;

  @Setup
  public void prepare() {
    matrix = Matrices.of(work);
    all = GpuId.listOf(IntStream.range(0, (int) matrix.lines().count() - 1).toArray());
  }

  @Benchmark
  public Object topoplan() throws InputException {
    return Planner.of(TopologyReader.parse(matrix)).chooseGpus(GpuRequest.of(all.size() / 2));
  }

  @Benchmark
  public Object yarn() throws Exception {
    Yarn yarn = new Yarn(matrix);
    return yarn.allocate(yarn.devices(all), all.size() / 2);
  }

  /** Prints the milliseconds of the first call in this JVM, for a node and a library. */
  public static void main(String[] args) throws Exception {
    FirstAnswerBenchmark benchmark = of(args[0]);
    long start = System.nanoTime();
    requireNonNull(args[1].equals("yarn") ? benchmark.yarn() : benchmark.topoplan());
    System.out.println((System.nanoTime() - start) / 1e6);
  }

  private static FirstAnswerBenchmark of(String node) {
    FirstAnswerBenchmark benchmark = new FirstAnswerBenchmark();
    benchmark.work = node;
    benchmark.prepare();
    return benchmark;
  }

  private static double coldMillis(String node, String library) throws IOException {
    Process java =
        new ProcessBuilder(
                System.getProperty("java.home") + "/bin/java",
                library.equals("yarn") ? "-Xmx1g" : "-Xmx64m",
                "-cp",
                System.getProperty("java.class.path"),
                FirstAnswerBenchmark.class.getName(),
                node,
                library)
            .start();
    return Double.parseDouble(new String(java.getInputStream().readAllBytes(), UTF_8));
  }

  static Table run() throws Exception {
    Map<String, Double> micros = Timing.jmh(FirstAnswerBenchmark.class, 8);
    Table table =
        new Table(
            "Node",
            "YARN, ms",
            "topoplan, ms",
            "times faster",
            "MB allocated",
            "YARN in a new JVM, ms",
            "topoplan in a new JVM, ms");
    for (String node : List.of("dgx1", "cube16")) {
      double yarn = micros.get("yarn " + node) / 1000;
      double ours = micros.get("topoplan " + node) / 1000;
      FirstAnswerBenchmark benchmark = of(node);
      benchmark.topoplan();
      Runnable call = () -> Assertions.assertDoesNotThrow(benchmark::topoplan);
      table.add(
          node,
          yarn,
          ours,
          yarn / ours,
          Timing.allocatedMegabytes(call),
          coldMillis(node, "yarn"),
          coldMillis(node, "topoplan"));
    }
    return table;
  }
}
