package io.topoplan.audit;

import static io.topoplan.audit.Level.ERROR;
import static io.topoplan.audit.Level.NOTE;
import static io.topoplan.audit.Level.WARNING;
import static io.topoplan.audit.Scene.dgx1;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import io.topoplan.Fixtures;
import io.topoplan.Workloads;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.Cluster;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Gpu;
import io.topoplan.model.PcieLink;
import io.topoplan.model.Topology;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.IntBinaryOperator;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class NodeRulesTest {
  private static final String LSPCI =
      """
      02:00.0 PCI bridge: PLX Technology, Inc. PEX 8747
      \tBus: primary=02, secondary=03, subordinate=05, sec-latency=0
      \tCapabilities: [68] Express (v2) Upstream Port, MSI 00
      03:08.0 PCI bridge: PLX Technology, Inc. PEX 8747
      \tBus: primary=03, secondary=04, subordinate=04, sec-latency=0
      \tCapabilities: [68] Express (v2) Downstream Port (Slot+), MSI 00
      \t\tACSCtl:\tSrcValid+ TransBlk- ReqRedir+ CmpltRedir+ UpstreamFwd+
      04:00.0 3D controller: NVIDIA Corporation GV100GL
      05:00.0 Infiniband controller: Mellanox Technologies MT28908
      """;

  private static Scene changing(
      int index, UnaryOperator<Gpu.Builder> one, UnaryOperator<Gpu.Builder> others) {
    return Scene.on(
        Scene.withGpus(
            Scene.DGX1, gpu -> (gpu.id().index() == index ? one : others).apply(gpu.toBuilder())));
  }

  private static Topology matrix(int gpus, IntBinaryOperator links) throws InputException {
    StringBuilder text =
        new StringBuilder(
            IntStream.range(0, gpus)
                .mapToObj(gpu -> "\tGPU" + gpu)
                .collect(joining("", "", "\tCPU Affinity\n")));
    for (int a = 0; a < gpus; a++) {
      text.append("GPU").append(a);
      for (int b = 0; b < gpus; b++) {
        text.append(
            a == b
                ? "\tX"
                : links.applyAsInt(a, b) == 0 ? "\tSYS" : "\tNV" + links.applyAsInt(a, b));
      }
      text.append("\t0-63\n");
    }
    return Fixtures.parse(text.toString());
  }

  private static Scene lspci(String text) {
    Scene scene = new Scene();
    return scene.adding(() -> scene.audit.lspci(Source.of("lspci", text)));
  }

  @Test
  void gpuLost() throws InputException {
    String query = "index, name, pci.bus_id\n0, A100, 00000000:07:00.0\n1, %s, 00000000:08:00.0\n";
    Scene.on(Fixtures.parse(query.formatted("[GPU is lost]"))).fires("gpu-lost", ERROR);
    Scene.on(Fixtures.parse(query.formatted("A100"))).passes("gpu-lost");
    Scene.on(
            Scene.DGX1.toBuilder()
                .diagnostics(
                    List.of(
                        Diagnostic.of(Diagnostic.Kind.FAULT, "NVML did not answer within 30 s.")))
                .build())
        .cannotCheck("gpu-lost");
  }

  @Test
  void acsRedirect() {
    String rule = "acs-redirect";
    lspci(LSPCI).fires(rule, WARNING);
    lspci(LSPCI.replace(" ", "\u00a0 ")).fires(rule, WARNING);
    lspci(LSPCI.replace("ReqRedir+", "ReqRedir-")).passes(rule);
    lspci(LSPCI.replace("05:00.0", "81:00.0")).passes(rule);
    lspci("00:01.0 PCI bridge: Red Hat, Inc. QEMU PCIe Root port\n" + LSPCI).passes(rule);
    lspci("04:00.0 3D controller: NVIDIA\n\tCapabilities: <access denied>\n").cannotCheck(rule);
  }

  @Test
  void pcieLinkDegraded() {
    String rule = "pcie-link-degraded";
    UnaryOperator<Gpu.Builder> whole = gpu -> gpu.pcieLink(PcieLink.of(3, 16, 16));
    changing(2, gpu -> gpu.pcieLink(PcieLink.of(3, 16, 4)), whole).fires(rule, WARNING);
    changing(2, gpu -> gpu.pcieLink(PcieLink.of(3, 8, 8)), whole).fires(rule, NOTE);
    IntFunction<Scene> slowAt =
        percent -> {
          Scene scene = changing(0, whole, whole);
          scene
              .observations
              .withArray("loads")
              .addObject()
              .put("pci", "0000:10:00.0")
              .put("percent", percent)
              .put("pcieGeneration", 1)
              .put("maxPcieGeneration", 3);
          return scene;
        };
    slowAt.apply(95).fires(rule, WARNING);
    slowAt.apply(0).passes(rule);
  }

  @Test
  void nvlinkDegraded() throws InputException {
    String rule = "nvlink-degraded";
    Scene.on(matrix(8, (a, b) -> a == 3 || b == 3 ? 10 : 12)).fires(rule, WARNING);
    Scene.on(matrix(8, (a, b) -> a == 3 || b == 3 ? 0 : 18)).fires(rule, WARNING);
    Scene.on(matrix(4, (a, b) -> a / 2 != b / 2 ? 0 : a < 2 ? 4 : 2)).fires(rule, WARNING);
    changing(1, gpu -> gpu.activeNvlinks(5), gpu -> gpu.activeNvlinks(6)).fires(rule, WARNING);
    Topology before = matrix(2, (a, b) -> 4);
    Scene.on(matrix(2, (a, b) -> 2)).and(audit -> audit.baseline(before)).fires(rule, WARNING);

    dgx1().passes(rule);
    Scene.on(matrix(6, (a, b) -> a / 2 == b / 2 && a < 4 ? 12 : 0)).passes(rule);
  }

  @Test
  void topologyHidden() throws InputException {
    String flat =
        "GPU0 GPU1 mlx5_0 mlx5_1 CPU Affinity\n"
            + "GPU0 X NV12 PHB PHB 0-47\n"
            + "GPU1 NV12 X PHB PHB 0-47\n"
            + "mlx5_0 PHB PHB X PHB\n"
            + "mlx5_1 PHB PHB PHB X\n";
    Scene.on(Fixtures.parse(flat)).fires("topology-hidden", NOTE);
    Scene.on(Fixtures.parse(flat))
        .log("0 NCCL_TOPO_FILE set by environment to /opt/topo.xml")
        .passes("topology-hidden");
    dgx1().passes("topology-hidden");
  }

  @Test
  void persistenceModeOff() {
    changing(1, gpu -> gpu.persistenceMode(false), gpu -> gpu.persistenceMode(true))
        .fires("persistence-mode-off", NOTE);
    changing(1, gpu -> gpu.persistenceMode(true), gpu -> gpu).passes("persistence-mode-off");
  }

  @Test
  void vbiosMismatch() {
    changing(1, gpu -> gpu.vbios("88.00.13"), gpu -> gpu.vbios("88.00.80"))
        .fires("vbios-mismatch", WARNING);
    changing(1, gpu -> gpu.vbios("90.04.96").model("Tesla T4"), gpu -> gpu.vbios("88.00.80"))
        .passes("vbios-mismatch");
  }

  @Test
  void gpuHeldByUnlistedProcess() {
    String rule = "gpu-held-by-unlisted-process";
    assertThat(
            dgx1()
                .rank(0, 0, "0-9")
                .process(7, 1, "python", "0-79")
                .holding(3)
                .fires(rule, WARNING)
                .subject())
        .isEqualTo("pid 7");
    dgx1()
        .rank(0, 0, "0-9")
        .process(7, 1, "nv-hostengine", "0-79")
        .holding(3)
        .process(8, 100, "pt_data_worker", "0-9")
        .holding(0)
        .passes(rule);
    Scene container = dgx1().process(7, 1, "python", "0-79").holding(3);
    container
        .observations
        .withArray("driverProcesses")
        .addObject()
        .put("pid", 54_321)
        .put("pci", "0000:13:00.0")
        .put("bytes", 1);
    container.cannotCheck(rule);
  }

  @Test
  void nodeDiffersFromFleet() {
    String rule = "node-differs-from-fleet";
    Topology usual = Scene.DGX1.toBuilder().memoryBytes(512L << 30).build();
    BiFunction<Integer, Long, Scene> fleet =
        (odd, gibibytes) ->
            new Scene()
                .and(
                    audit ->
                        audit.fleet(
                            Cluster.builder()
                                .addAll(Workloads.hosts(10).subList(odd, 10), usual)
                                .addAll(
                                    Workloads.hosts(odd),
                                    usual.toBuilder().memoryBytes(gibibytes << 30).build())
                                .build()));
    assertThat(fleet.apply(1, 480L).fires(rule, WARNING).evidence())
        .containsExactly("host n0, memory: 480 GiB, but 512 GiB on 9 others");
    fleet.apply(1, 510L).passes(rule);
    fleet.apply(4, 256L).passes(rule);
  }

  @Test
  void aGpuThatAThirdOfTheFleetLacksIsStillMissed() throws InputException {
    Cluster fleet =
        Cluster.builder()
            .addAll(Workloads.hosts(6).subList(2, 6), matrix(8, (a, b) -> 12))
            .addAll(Workloads.hosts(2), matrix(7, (a, b) -> 12))
            .build();

    assertThat(
            new Scene()
                .and(audit -> audit.fleet(fleet))
                .fires("node-differs-from-fleet", WARNING)
                .evidence())
        .anyMatch(line -> line.contains("7, but 8 on 4 others"));
  }

  @Test
  void hardwareMissing() {
    String rule = "hardware-missing";
    Topology before = Scene.DGX1.toBuilder().memoryBytes(512L << 30).build();
    Function<Topology, Scene> now = node -> Scene.on(node).and(audit -> audit.baseline(before));

    assertThat(
            now.apply(before.toBuilder().memoryBytes(480L << 30).build())
                .fires(rule, WARNING)
                .evidence())
        .anyMatch(line -> line.contains("480"));
    now.apply(before.toBuilder().memoryBytes(511L << 30).build()).passes(rule);
    Scene.on(before).cannotCheck(rule);
  }

  @Test
  void aNicOfTheBaselineIsMissed() throws InputException {
    Topology two =
        Fixtures.parse(
            "GPU0 mlx5_0 mlx5_1 CPU Affinity\n"
                + "GPU0 X PIX PIX 0-7\n"
                + "mlx5_0 PIX X PIX\n"
                + "mlx5_1 PIX PIX X\n");
    Topology one = Fixtures.parse("GPU0 mlx5_0 CPU Affinity\nGPU0 X PIX 0-7\nmlx5_0 PIX X\n");

    assertThat(
            Scene.on(one)
                .and(audit -> audit.baseline(two))
                .fires("hardware-missing", ERROR)
                .evidence())
        .anyMatch(line -> line.contains("mlx5_1"));
  }

  @Test
  void aRealH100HasNoFinding() {
    AuditReport report = Scene.on(Fixtures.read(Fixtures.TESTDATA.resolve("h100-vm"))).report();
    assertThat(report.findings()).isEmpty();
    assertThat(report.passed())
        .contains("gpu-lost", "pcie-link-degraded", "persistence-mode-off", "vbios-mismatch");
  }

  @Test
  void everyRuleIsDocumentedAndEndsOneWay() {
    String manual = Fixtures.text(Fixtures.ROOT.resolve("docs/rules.md"));
    AuditReport report =
        dgx1().rank(0, 4, "0").and(audit -> audit.silence("rank-cpu-remote")).report();
    assertThat(Audit.rules()).allMatch(rule -> manual.contains("| `" + rule + "` |"));
    assertThat(
            Iterables.concat(
                Lists.transform(report.findings(), Finding::rule),
                report.passed(),
                report.notChecked().keySet(),
                report.silenced()))
        .containsExactlyInAnyOrderElementsOf(Audit.rules());
  }
}
