package io.topoplan.read;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.json.TopologyJson;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Device;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.plan.PathWeights;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import io.topoplan.render.Pictures;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jgrapht.alg.connectivity.ConnectivityInspector;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

@Tag("corpus")
class MachineCorpusTest {
  /** hwloc hides their nodes without memory or CPUs, or gives those the CPUs nearby. */
  private static final Set<String> NUMA_NODES_CHANGED_BY_HWLOC =
      Set.of("threadripper-nvidia-amd-v1", "knl-snc4-flat-v1", "power9-6v100-gpu-numa");

  /** hwloc reads only a NIC's CPU mask, which these snapshots lack or have wrong. */
  private static final Set<String> NIC_CPUS_UNKNOWN_TO_HWLOC =
      Set.of("xeon-4s-numa-node-minus1", "xeon-2s-sriov");

  static Stream<Path> withExpectations() {
    return Stream.of(
            Fixtures.corpus("hwloc", "*.xml"),
            Fixtures.corpus("sysfs", "*.tar.*"),
            Fixtures.corpus("nccl-xml", "*.xml"))
        .flatMap(List::stream)
        .filter(file -> Files.exists(Fixtures.sibling(file, ".expect.json")));
  }

  static Stream<Path> all() {
    return Stream.of(
            "hwloc", "sysfs", "nccl-xml", "nvlink-status", "p2p", "npu-smi", "rocm-smi", "matrix")
        .flatMap(folder -> Fixtures.corpus(folder, "*.{xml,gz,bz2,txt}").stream())
        .filter(file -> !file.getFileName().toString().startsWith("refuse-"));
  }

  @ParameterizedTest
  @MethodSource("withExpectations")
  void agreesWithHwloc(Path file) throws IOException {
    JsonNode expected = Fixtures.json(Fixtures.text(Fixtures.sibling(file, ".expect.json")));
    String name = file.getFileName().toString().replaceFirst("\\..*", "");

    Topology node = Fixtures.read(file);

    if (!expected.get("cpus").isNull()) {
      assertThat(
              List.of(
                  node.cpus().packages().size(),
                  node.cpus().cores().size(),
                  node.cpus().online().size()))
          .containsExactly(
              expected.get("packages").asInt(),
              expected.get("cores").asInt(),
              expected.get("cpus").asInt());
    }
    Map<String, String> nodes = new TreeMap<>();
    node.numaNodes()
        .forEach(
            numa ->
                nodes.put(
                    String.valueOf(numa.id().index()),
                    numa.cpus().map(CpuSet::toString).orElse("null")));
    Map<String, String> expectedNodes = new TreeMap<>();
    expected.get("numa").forEachEntry((id, cpus) -> expectedNodes.put(id, cpus.asText()));
    boolean aboutDevices = NIC_CPUS_UNKNOWN_TO_HWLOC.contains(name);
    if (!NUMA_NODES_CHANGED_BY_HWLOC.contains(name)) {
      assertThat(nodes).isEqualTo(expectedNodes);
    } else {
      // hwloc hides some nodes, and gives those without CPUs the CPUs nearby.
      expectedNodes.forEach((id, cpus) -> assertThat(nodes.get(id)).isIn(cpus, ""));
    }
    assertThat(node.gpus())
        .map(gpu -> describe(gpu, "null", true))
        .isEqualTo(describe(expected.get("gpus"), true));
    assertThat(node.nics())
        .map(nic -> describe(nic, nic.name().orElse("null"), !aboutDevices))
        .isEqualTo(describe(expected.get("nics"), !aboutDevices));
  }

  private static String describe(Device device, String name, boolean withCpus) {
    return device.pci().orElseThrow()
        + " "
        + name
        + " "
        + (withCpus ? device.cpus().orElse(null) : "");
  }

  private static List<String> describe(JsonNode devices, boolean withCpus) {
    return devices
        .valueStream()
        .map(
            device ->
                device.get("pci").asText()
                    + " "
                    + device.path("name").textValue()
                    + " "
                    + (withCpus ? device.get("cpus").asText() : ""))
        .toList();
  }

  @ParameterizedTest
  @MethodSource("all")
  void roundTripsAndCanBeDrawnAndPlanned(Path file) throws InputException {
    Topology node = Fixtures.read(file);
    Source json = Source.of("node.json", TopologyJson.write(node));

    assertThat(TopologyReader.read(List.of(json))).isEqualTo(node);
    assertThat(TopologyReader.read(List.of(json, Source.read(file))).gpus()).isEqualTo(node.gpus());
    assertThat(TopologyReader.read(List.of(json, json)).paths()).isEqualTo(node.paths());
    assertThat(new ConnectivityInspector<>(node.graph()).connectedSets()).hasSizeLessThan(2);
    assertThat(Pictures.html(node)).contains("<svg");
    assertThat(Planner.of(node).plan(PlanRequest.builder().build()) instanceof Plan)
        .isEqualTo(!node.gpus().isEmpty());
  }

  @ParameterizedTest
  @CsvSource({
    "hwloc/dgx2-16v100-nvswitch-v3.xml, NV6, 150",
    "hwloc/xeon-spr-snc4-4h100-v2.xml, NV6, 150",
    "hwloc/power8-4p100-nvlink-v3.xml, NV2, 40",
    "hwloc/mi300a-4apu-cpx-v2.xml, XGMI, 128",
    "nccl-xml/dump-8h800-nvswitch.xml, NV8, 200",
    "nccl-xml/dump-8b200-sandbox.xml, NV18, 900",
    "nccl-xml/aws-p4d-8a100.xml, PIX, 15.75",
    "nccl-xml/rccl-8mi300-xgmi.xml, XGMI, 64",
    "rocm-smi/xgmi-x8-with-warning.txt, XGMI, 50",
    "rocm-smi/pcie-x2.txt, NODE, 15.75",
    "npu-smi/ascend-npu3-npu5-only.txt, HCCS, 25",
    "npu-smi/ascend-phy-id-sio.txt, SIO, 50"
  })
  void findsThePathBetweenTheFirstTwoGpus(String file, String label, double bandwidth) {
    DevicePath path = Fixtures.read(Fixtures.corpus(file)).paths().get(0);

    assertThat(path.label()).isEqualTo(label);
    assertThat(path.gigabytesPerSecond()).contains(bandwidth);
  }

  @Test
  void ascendNpusArePlannedOnAKunpeng() {
    Topology node = Fixtures.read(Fixtures.corpus("sysfs/arm64-kunpeng920.tar.bz2"));
    String npus = "NPU2 NPU5 CPU Affinity\nNPU2 X HCCS 96-119\nNPU5 HCCS X 0-23\n";

    assertThat(cpusOfRanks(TopologyJson.write(node), npus)).containsExactly("96-127", "0-31");
  }

  @Test
  void powerGetsWholeCoresOfFourThreads() {
    assertThat(cpusOfRanks(Fixtures.text(Fixtures.corpus("hwloc/power9-4v100-gpu-numa-v1.xml"))))
        .containsExactly("0-43", "44-87", "88-131", "132-175");
  }

  private static List<String> cpusOfRanks(String... texts) {
    try {
      return Planner.of(Fixtures.parse(texts))
          .plan(PlanRequest.builder().build())
          .planOrThrow()
          .ranks()
          .stream()
          .map(rank -> rank.cpus().orElseThrow().toString())
          .toList();
    } catch (InputException e) {
      throw new AssertionError(e);
    }
  }

  /** Returns just the cells between GPUs, which are all that was measured. */
  private static String gpuCells(String matrix) {
    List<List<String>> rows =
        matrix
            .lines()
            .map(line -> List.of(line.strip().split("\\s+")))
            .filter(row -> row.get(0).matches("GPU\\d+") && row.contains("X"))
            .toList();
    return rows.stream().map(row -> row.get(0)).collect(joining(" ", "", "\n"))
        + rows.stream()
            .map(row -> String.join(" ", row.subList(0, rows.size() + 1)) + "\n")
            .collect(joining());
  }

  static List<Path> measured() {
    return Fixtures.corpus("measured", "*.topo.txt");
  }

  @ParameterizedTest
  @MethodSource("measured")
  void neverRanksAPathAboveOneThatIsClearlyFaster(Path file) throws InputException {
    Topology node = Fixtures.parse(gpuCells(Fixtures.text(file)));
    List<double[]> speeds = oneWaySpeeds(file, node.gpus().size());
    List<DevicePath> paths =
        node.paths().stream().filter(path -> path.b() instanceof GpuId).toList();

    assertThat(speeds).hasSameSizeAs(node.gpus());
    for (DevicePath better : paths) {
      for (DevicePath worse : paths) {
        if (PathWeights.standard().weight(better) > PathWeights.standard().weight(worse)) {
          assertThat(speeds.get(better.a().index())[better.b().index()] * 1.1)
              .isGreaterThan(speeds.get(worse.a().index())[worse.b().index()]);
        }
      }
    }
  }

  /** Returns the rows of the table for one direction with P2P on, or of the only table. */
  private static List<double[]> oneWaySpeeds(Path topo, int gpus) {
    Path p2p = Fixtures.sibling(topo, ".p2p.txt");
    String text = Fixtures.text(Files.exists(p2p) ? p2p : Fixtures.sibling(topo, ".unidir.txt"));
    return text.substring(Math.max(0, text.indexOf("Unidirectional P2P=Enabled")))
        .replace("\u2014", "0.0")
        .lines()
        .map(
            line ->
                Pattern.compile("\\d+\\.\\d+")
                    .matcher(line)
                    .results()
                    .mapToDouble(found -> Double.parseDouble(found.group()))
                    .toArray())
        .filter(row -> row.length == gpus)
        .limit(gpus)
        .toList();
  }
}
