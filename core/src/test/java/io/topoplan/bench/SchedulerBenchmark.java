package io.topoplan.bench;

import static com.google.common.base.Preconditions.checkState;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.io.MoreFiles;
import io.topoplan.Fixtures;
import io.topoplan.Hosts;
import io.topoplan.Workloads;
import io.topoplan.json.StateJson;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.plan.ClusterState;
import io.topoplan.plan.PlanRequest;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/**
 * Times a {@link ClusterState} that is kept 70% full, beside the first release's planner on the
 * same vacancies.
 */
public final class SchedulerBenchmark {
  private static final int HOSTS_PER_LEAF = 25;
  private static final int BATCH = 20_000;

  private final ClusterState state;
  private final boolean varied;
  private final Random random = new Random(1);
  private final List<String> running = new ArrayList<>();
  private long room;
  private int started;

  /** With {@code varied}, jobs also ask for 2 to 12 cores and 16 to 112 GiB for each rank. */
  private SchedulerBenchmark(int hosts, boolean varied) {
    this.state = ClusterState.of(Workloads.cluster(Hosts.A100, hosts, HOSTS_PER_LEAF));
    this.varied = varied;
    this.room = hosts * 8L * 7 / 10;
    // Until most jobs have been replaced, so that hosts are as fragmented as they will be.
    IntStream.range(0, Math.max(BATCH, 4 * hosts)).forEach(job -> step());
  }

  private void step() {
    int gpus = 1 + random.nextInt(8);
    while (room < gpus) {
      Collections.swap(running, random.nextInt(running.size()), running.size() - 1);
      String ending = running.remove(running.size() - 1);
      room += state.ranks(ending).size();
      state.release(ending);
    }
    PlanRequest request =
        varied
            ? PlanRequest.builder()
                .ranks(gpus)
                .coresPerRank(2 + 2 * random.nextInt(6))
                .memoryBytesPerRank((16 + 32L * random.nextInt(4)) * Hosts.GIB)
                .build()
            : PlanRequest.of(gpus);
    running.add("job" + started++);
    state.allocate(Iterables.getLast(running), state.plan(request).planOrThrow());
    room -= gpus;
  }

  private double micros() {
    return 1000 * Timing.warmMillis(() -> IntStream.range(0, BATCH).forEach(job -> step())) / BATCH;
  }

  private double microsOfRelease() throws Exception {
    Map<String, List<String>> free = new LinkedHashMap<>();
    state
        .vacancies()
        .forEach(
            (host, vacancy) ->
                free.put(
                    host,
                    List.of(
                        DeviceNumbers.list(vacancy.gpus()),
                        vacancy.cpus().orElse(Hosts.A100.cpus().online()).toString())));
    int leaves = free.size() / HOSTS_PER_LEAF;
    String network =
        IntStream.range(0, leaves)
            .mapToObj(
                leaf ->
                    "SwitchName=s%s Nodes=n[%s-%s]\n"
                        .formatted(leaf, leaf * HOSTS_PER_LEAF, (leaf + 1) * HOSTS_PER_LEAF - 1))
            .collect(joining("", "", "SwitchName=top Switches=s[0-" + (leaves - 1) + "]\n"));
    List<URL> path =
        Lists.newArrayList(
            ReleasePlanner.class.getProtectionDomain().getCodeSource().getLocation());
    for (Path jar :
        MoreFiles.listFiles(Path.of(System.getProperty("topoplan.release"), "cli/target/lib"))) {
      path.add(jar.toUri().toURL());
    }
    try (URLClassLoader release =
        new URLClassLoader(path.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
      IntConsumer planner =
          (IntConsumer)
              release
                  .loadClass(ReleasePlanner.class.getName())
                  .getConstructors()[0]
                  .newInstance(
                      Fixtures.matrixFile("dgx-a100"),
                      Fixtures.lscpuFile("dgx-a100"),
                      network,
                      free);
      return 1000 * Timing.warmMillis(() -> IntStream.rangeClosed(1, 8).forEach(planner)) / 8;
    }
  }

  static Table run() throws Exception {
    Table table =
        new Table(
            "Jobs ask for",
            "µs on 1,000 hosts",
            "µs on 10,000",
            "Ratio",
            "Release 0.1.0 on 10,000, µs",
            "times faster");
    for (boolean varied : List.of(false, true)) {
      double small = new SchedulerBenchmark(1_000, varied).micros();
      SchedulerBenchmark large = new SchedulerBenchmark(10_000, varied);
      double ours = large.micros();
      double old = large.microsOfRelease();
      table.add(
          varied ? "GPUs, cores and memory" : "GPUs", small, ours, ours / small, old, old / ours);
    }
    return table;
  }

  static Table inSmallHeap() throws Exception {
    Process jvm =
        new ProcessBuilder(
                ProcessHandle.current().info().command().orElseThrow(),
                "-Xmx256m",
                "-Dtopoplan.root=" + Fixtures.ROOT,
                "-cp",
                System.getProperty("java.class.path"),
                SchedulerBenchmark.class.getName())
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    Table table =
        new Table("Hosts", "Jobs", "MB in use", "Snapshot, MB", "Written in, s", "Restored in, s");
    table.add(
        new String(jvm.getInputStream().readAllBytes(), StandardCharsets.UTF_8).lines().toArray());
    checkState(jvm.waitFor() == 0);
    return table;
  }

  /** Fills 100,000 hosts, stores and restores them, and prints a row. */
  public static void main(String[] args) throws Exception {
    Path file = Files.createTempFile("state", ".json");
    store(file);
    long start = System.nanoTime();
    StateJson.read(file);
    System.out.println(Math.round((System.nanoTime() - start) / 1e9));
    Files.delete(file);
  }

  private static void store(Path file) throws IOException {
    ClusterState state = new SchedulerBenchmark(100_000, false).state;
    System.gc();
    long used = Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    long start = System.nanoTime();
    StateJson.write(state, file);
    List.of(
            100_000,
            state.jobs().size(),
            used / 1_000_000,
            Files.size(file) / 1_000_000,
            Math.round((System.nanoTime() - start) / 1e9))
        .forEach(System.out::println);
  }
}
