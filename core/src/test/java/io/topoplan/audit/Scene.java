package io.topoplan.audit;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.Lists;
import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.DeviceMinor;
import io.topoplan.model.Gpu;
import io.topoplan.model.PciAddress;
import io.topoplan.model.Topology;
import io.topoplan.slurm.ConfigFile;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.function.Executable;

/**
 * Evidence made up for a test. On a DGX-1, GPUs 0-3 are near CPUs 0-19,40-59, and n shares a core
 * with n+40.
 */
final class Scene {
  /** A DGX-1 whose GPU i is at bus 0x10 + i and is /dev/nvidia{i}. */
  static final Topology DGX1 =
      withGpus(
          Fixtures.machine("dgx1-v100"),
          gpu ->
              gpu.toBuilder()
                  .model("Tesla V100-SXM2")
                  .minor(new DeviceMinor(gpu.id().index()))
                  .pci(PciAddress.parse(address(gpu.id().index()))));

  final Audit audit = Audit.create();
  final ObjectNode observations =
      new ObjectMapper()
          .createObjectNode()
          .put("schema", "topoplan/observations/1")
          .put("hostName", "a");
  private ObjectNode last;

  static Scene on(Topology node) {
    Scene scene = new Scene();
    scene.audit.node(node);
    return scene;
  }

  static Scene dgx1() {
    return on(DGX1);
  }

  static Topology withGpus(Topology node, Function<Gpu, Gpu.Builder> change) {
    return node.toBuilder()
        .gpus(node.gpus().stream().map(change).map(Gpu.Builder::build).toList())
        .build();
  }

  private static String address(int gpu) {
    return "0000:1" + gpu + ":00.0";
  }

  /** Adds a process with one busy thread. */
  Scene process(int pid, int parent, String name, String cpus, String... environment) {
    last =
        observations
            .withArray("processes")
            .addObject()
            .put("pid", pid)
            .put("parent", parent)
            .put("name", name);
    Stream.of(environment).forEach(last.putArray("environment")::add);
    return threads(name, cpus, 1, 1);
  }

  /** Adds a rank that the driver lists on a GPU, as process 100 + its number. */
  Scene rank(int rank, int gpu, String cpus, String... environment) {
    return process(
            100 + rank,
            1,
            "python",
            cpus,
            Lists.asList("LOCAL_RANK=" + rank, "RANK=" + rank, environment).toArray(String[]::new))
        .listedOn(gpu, 1_000);
  }

  Scene listedOn(int gpu, long bytes) {
    observations
        .withArray("driverProcesses")
        .addObject()
        .put("pid", last.get("pid").asInt())
        .put("pci", address(gpu))
        .put("bytes", bytes);
    return this;
  }

  Scene threads(String name, String cpus, int count, int busy) {
    last.withArray("threads")
        .addObject()
        .put("name", name)
        .put("cpus", cpus)
        .put("count", count)
        .put("busy", busy);
    return this;
  }

  Scene with(String field, String value) {
    last.put(field, value);
    return this;
  }

  Scene holding(int... gpus) {
    ArrayNode devices = last.putArray("devices");
    Arrays.stream(gpus).forEach(gpu -> devices.add("/dev/nvidia" + gpu));
    return this;
  }

  Scene memory(int node, long mebibytes) {
    last.withArray("privateMemory").addObject().put("node", node).put("bytes", mebibytes << 20);
    return this;
  }

  /** Adds a log. A line that starts with a digit is that of process n on device n of host a. */
  Scene log(String... lines) {
    String text =
        Stream.of(lines)
            .map(line -> line.replaceFirst("^(\\d) ", "a:1$1:1$1 [$1] NCCL INFO ") + "\n")
            .collect(joining());
    return adding(() -> audit.ncclLog("log", Source.of("log", text).open()));
  }

  Scene gres(String... lines) {
    return adding(() -> audit.gresConf(conf("gres.conf", lines)));
  }

  Scene slurm(String... lines) {
    return adding(() -> audit.slurmConf(conf("slurm.conf", lines)));
  }

  Scene cgroup(String... lines) {
    return adding(() -> audit.cgroupConf(conf("cgroup.conf", lines)));
  }

  Scene scontrol(String... lines) {
    return adding(() -> audit.scontrol(Source.of("jobs", String.join("\n", lines))));
  }

  Scene and(Consumer<Audit> more) {
    more.accept(audit);
    return this;
  }

  private static ConfigFile conf(String name, String... lines) throws InputException {
    return ConfigFile.read(Source.of(name, String.join("\n", lines)));
  }

  Scene adding(Executable more) {
    Assertions.assertDoesNotThrow(more);
    return this;
  }

  AuditReport report() {
    if (observations.size() > 2) {
      adding(() -> audit.observations(Source.of("observations", observations.toString())));
    }
    return Assertions.assertDoesNotThrow(audit::run);
  }

  /**
   * Checks that the rule has one finding, at this level, with evidence and a fix, and returns it.
   */
  Finding fires(String rule, Level level) {
    AuditReport report = report();
    List<Finding> found =
        report.findings().stream().filter(finding -> finding.rule().equals(rule)).toList();
    assertThat(found).as(report.toJson()).extracting(Finding::level).containsExactly(level);
    assertThat(found.get(0).evidence()).isNotEmpty();
    assertThat(found.get(0).fix()).startsWith("# ");
    return found.get(0);
  }

  void passes(String rule) {
    AuditReport report = report();
    assertThat(report.passed()).as(report.toJson()).contains(rule);
  }

  void cannotCheck(String rule) {
    AuditReport report = report();
    assertThat(report.notChecked()).as(report.toJson()).containsKey(rule);
  }
}
