package io.topoplan.bench;

import io.topoplan.input.InputException;
import io.topoplan.model.GpuId;
import io.topoplan.plan.GpuRequest;
import io.topoplan.plan.Planner;
import io.topoplan.read.TopologyReader;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;
import org.apache.hadoop.yarn.server.nodemanager.api.deviceplugin.Device;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.infra.Blackhole;

/** Chooses k GPUs from each of some distinct free sets. */
public class ChoiceBenchmark {
  private static final int MAX_SETS = 1_000;

  /** The node, and the requests in each library's own types. */
  @State(Scope.Thread)
  public static class Work {
    @Param({
      "dgx1:1",
      "dgx1:2",
      "dgx1:4",
      "cube16:1",
      "cube16:2",
      "cube16:4",
      "cube16:8",
      "pcie16:8"
    })
    public String work;

    private String matrix;
    private int count;
    private List<List<GpuId>> freeSets;
    private List<GpuRequest> requests;
    private Planner planner;

    @Setup
    public void prepare() throws InputException {
      matrix = Matrices.of(work.split(":")[0]);
      count = Integer.parseInt(work.split(":")[1]);
      planner = Planner.of(TopologyReader.parse(matrix));
      freeSets = Matrices.freeSets(planner.topology().gpus().size(), count, MAX_SETS);
      requests =
          freeSets.stream().map(free -> GpuRequest.builder(count).freeGpus(free).build()).toList();
    }
  }

  /** A planner that has answered nothing yet. */
  @State(Scope.Thread)
  public static class Fresh {
    private Planner planner;

    @Setup(Level.Invocation)
    public void forget(Work work) {
      planner = Planner.of(work.planner.topology());
    }
  }

  /** YARN, with its table of all subsets built. */
  @State(Scope.Thread)
  public static class Peer {
    private Yarn yarn;
    private List<Set<Device>> freeSets;

    @Setup
    public void prepare(Work work) throws Exception {
      yarn = new Yarn(work.matrix);
      freeSets = work.freeSets.stream().map(yarn::devices).toList();
    }
  }

  @Benchmark
  public void first(Work work, Fresh fresh, Blackhole hole) {
    work.requests.forEach(request -> hole.consume(fresh.planner.chooseGpus(request)));
  }

  @Benchmark
  public void repeated(Work work, Blackhole hole) {
    work.requests.forEach(request -> hole.consume(work.planner.chooseGpus(request)));
  }

  @Benchmark
  public void yarn(Work work, Peer peer, Blackhole hole) {
    peer.freeSets.forEach(free -> hole.consume(peer.yarn.allocate(free, work.count)));
  }

  /** Returns the mean of the predicted bandwidth of a way of choosing, in percent of the best. */
  private static Object shareOfBest(Work work, UnaryOperator<List<GpuId>> choose) {
    if (work.count == 1) {
      return "-";
    }
    ToDoubleFunction<List<GpuId>> bandwidth =
        gpus -> work.planner.predict(gpus, 1).orElseThrow().busGigabytesPerSecond();
    return work.requests.stream()
        .mapToDouble(
            request ->
                100
                    * bandwidth.applyAsDouble(choose.apply(request.freeGpus().orElseThrow()))
                    / bandwidth.applyAsDouble(
                        work.planner.chooseGpus(request).choiceOrThrow().gpus()))
        .average()
        .orElseThrow();
  }

  static Table run() throws Exception {
    Map<String, Double> micros = Timing.jmh(ChoiceBenchmark.class, 3);
    Table table =
        new Table(
            "Node:k",
            "YARN, us",
            "First call, us",
            "times faster",
            "Repeated, us",
            "times faster",
            "YARN's bandwidth, %",
            "First fit's, %");
    for (String name : Work.class.getField("work").getAnnotation(Param.class).value()) {
      Work work = new Work();
      work.work = name;
      work.prepare();
      double yarn = micros.get("yarn " + name) / work.requests.size();
      double first = micros.get("first " + name) / work.requests.size();
      double repeated = micros.get("repeated " + name) / work.requests.size();
      Yarn peer = new Yarn(work.matrix);
      table.add(
          name,
          yarn,
          first,
          yarn / first,
          repeated,
          yarn / repeated,
          shareOfBest(
              work,
              free ->
                  peer.allocate(peer.devices(free), work.count).stream()
                      .map(device -> new GpuId(device.getId()))
                      .toList()),
          shareOfBest(work, free -> free.subList(0, work.count)));
    }
    return table;
  }
}
