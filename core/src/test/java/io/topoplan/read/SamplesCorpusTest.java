package io.topoplan.read;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.topoplan.Fixtures;
import io.topoplan.input.Source;
import io.topoplan.json.TopologyJson;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.GpuId;
import io.topoplan.model.NumaId;
import io.topoplan.model.PathClass;
import io.topoplan.model.PciAddress;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.LinkRates;
import io.topoplan.model.internal.Locality;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import io.topoplan.plan.Rank;
import io.topoplan.render.TextReports;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Real output of the less common tools, and the cases of what people paste. */
@Tag("corpus")
class SamplesCorpusTest {
  /** What topoplan calls the other vendors' cells. */
  private static final Map<String, String> LABELS =
      Map.of(
          "PCIE", "NA", "INTE", "PIX", "XL24", "LINK6", "XL16", "LINK4", "XL*", "LINK1", "MDF",
          "LINK8");

  static Stream<Path> samples() {
    return Stream.of("amd-smi", "collect-env", "lspci-tv", "lstopo", "other-makers", "xpu-smi")
        .flatMap(folder -> Fixtures.corpus("samples/" + folder, "*").stream())
        .filter(file -> !file.toString().endsWith(".expect.json"));
  }

  private static GpuId gpu(String name) {
    return new GpuId(Integer.parseInt(name.substring("GPU".length())));
  }

  @ParameterizedTest
  @MethodSource("samples")
  void eachGivesWhatItShows(Path file) throws Exception {
    JsonNode expected =
        Fixtures.json(
            Fixtures.text(Path.of(file.toString().replaceFirst("\\.\\w+$", ".expect.json"))));
    Topology node = Fixtures.read(file);
    Function<String, DevicePath> path =
        pair -> node.path(gpu(pair.split("-")[0]), gpu(pair.split("-")[1]));

    assertThat(node.gpus()).hasSize(expected.get("gpus").asInt());
    expected
        .path("links")
        .forEachEntry(
            (pair, cell) ->
                assertThat(path.apply(pair).label())
                    .isEqualTo(LABELS.getOrDefault(cell.asText(), cell.asText())));
    expected
        .path("access")
        .forEachEntry(
            (pair, cell) ->
                assertThat(path.apply(pair).peerAccess())
                    .contains(cell.asText().equals("ENABLED")));
    expected
        .path("numa")
        .forEachEntry(
            (name, id) ->
                assertThat(node.gpu(gpu(name)).numaNode()).contains(new NumaId(id.asInt())));
    expected
        .path("cpus")
        .forEachEntry(
            (name, cpus) ->
                assertThat(node.gpu(gpu(name)).cpus()).contains(CpuSet.parse(cpus.asText())));
    expected
        .path("nearest_nic")
        .forEachEntry(
            (name, address) ->
                assertThat(Locality.nearestNics(node, gpu(name), node.jobNics(), LinkRates::weight))
                    .map(nic -> nic.pci().orElseThrow().toString())
                    .containsExactly(address.asText()));
    if (expected.has("pci")) {
      assertThat(node.gpus())
          .map(gpu -> gpu.pci().orElseThrow())
          .isEqualTo(
              expected
                  .get("pci")
                  .valueStream()
                  .map(address -> PciAddress.parse(address.asText()))
                  .toList());
    }
    assertThat(node.diagnostics()).noneMatch(each -> each.kind() == Diagnostic.Kind.SKIPPED);
    assertThat(Planner.of(node).plan(PlanRequest.of(node.gpus().size()))).isInstanceOf(Plan.class);
    assertThat(TopologyJson.read(Source.of("json", TopologyJson.write(node)))).isEqualTo(node);
  }

  @Test
  void aReportNamesItsGpus() {
    assertThat(
            Fixtures.read(Fixtures.corpus("samples/collect-env/vllm-0.11-a30-x4-nv4-pairs.txt"))
                .gpus())
        .allMatch(gpu -> gpu.model().equals(Optional.of("NVIDIA A30")));
  }

  @Test
  void lspcisTreeGivesThePathsOfADgx2() {
    Topology node = Fixtures.read(Fixtures.corpus("samples/lspci-tv/dgx2-16-gpus-grepped.txt"));

    assertThat(node.paths().subList(0, 4))
        .map(DevicePath::label)
        .containsExactly("PIX", "PXB", "PXB", "SYS");
  }

  private static Topology ofCase(String name) {
    return Fixtures.read(Fixtures.corpus("../cases/read/" + name));
  }

  private static List<Rank> ranks(Topology node, PlanRequest.Builder request) {
    return Planner.of(node).plan(request.build()).planOrThrow().ranks();
  }

  @Test
  void theCasesGiveWhatTheyCallRight() {
    Topology amd = ofCase("amd-smi-with-numactl/node.txt");
    assertThat(amd.paths()).hasSize(28).allMatch(path -> path.pathClass() == PathClass.XGMI);
    assertThat(amd.numaNodes()).hasSize(2);

    Topology chinese = ofCase("lscpu-chinese/lscpu.txt");
    assertThat(TextReports.plain().headline(chinese))
        .contains("2 packages, 4 NUMA nodes, 32 cores, 64 CPUs");

    assertThat(
            ranks(
                ofCase("metax-mx-smi/topo.txt"),
                PlanRequest.builder().ranks(4).freeGpus(GpuId.listOf(2, 3, 4, 5, 6, 7))))
        .allMatch(
            rank ->
                rank.gpus().get(0).index() >= 4
                    && CpuSet.parse("0-23,48-71").containsAll(rank.cpus().orElseThrow()));

    Topology threads = ofCase("mthreads-gpustack/topo.txt");
    assertThat(threads.paths().subList(0, 2)).map(DevicePath::label).containsExactly("NODE", "SYS");
    assertThat(threads.gpus())
        .map(gpu -> gpu.vendor() + " " + gpu.cpus().orElseThrow())
        .endsWith("MOORE_THREADS 24-47,72-95");

    assertThat(TextReports.plain().summary(ofCase("rocm-linktype-only/env.txt")))
        .contains("NA: PCIe");

    Topology lumi =
        Fixtures.read(
            Fixtures.corpus("../cases/read/rocm-numa-only-lumi/numa.txt"),
            Fixtures.corpus("../cases/read/rocm-numa-only-lumi/cpus.txt"));
    assertThat(
            ranks(
                lumi,
                PlanRequest.builder()
                    .freeCpus(CpuSet.parse("1-7,9-15,17-23,25-31,33-39,41-47,49-55,57-63"))))
        .map(rank -> rank.cpus().orElseThrow().toString())
        .containsExactly("49-55", "57-63", "17-23", "25-31", "1-7", "9-15", "33-39", "41-47");

    assertThatThrownBy(() -> ofCase("smi-default-table/smi.txt"))
        .hasMessageContainingAll("status table", "nvidia-smi topo -m");
    assertThatThrownBy(() -> ofCase("smi-driver-error/smi.txt"))
        .hasMessageContaining("Driver/library version mismatch");
  }
}
