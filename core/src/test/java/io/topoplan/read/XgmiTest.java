package io.topoplan.read;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.Fixtures;
import io.topoplan.PretendSysfs;
import io.topoplan.input.InputException;
import io.topoplan.json.TopologyJson;
import io.topoplan.model.Assumption;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.GpuId;
import io.topoplan.model.Link;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import io.topoplan.plan.GpuRequest;
import io.topoplan.plan.Planner;
import io.topoplan.read.internal.sysfs.SysfsReader;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class XgmiTest {
  /** A chain of three dies: four links, then one. */
  private static final String WIDTHS =
      """
      ==== Bandwidth ====
           GPU0 GPU1 GPU2
      GPU0 N/A 50000-200000 0-0
      GPU1 50000-200000 N/A 50000-50000
      GPU2 0-0 50000-50000 N/A
      """;

  private static final String WEIGHTS =
      """
      ==== Weight between two GPUs ====
           GPU0 GPU1 GPU2
      GPU0 0 15 30
      GPU1 15 0 15
      GPU2 30 15 0
      ==== Link Type between two GPUs ====
           GPU0 GPU1 GPU2
      GPU0 0 XGMI XGMI
      GPU1 XGMI 0 XGMI
      GPU2 XGMI XGMI 0
      """;

  private static List<String> links(Topology node) {
    return node.links().stream()
        .filter(link -> link.kind() == Link.Kind.XGMI)
        .map(link -> link.a().index() + "-" + link.b().index() + "x" + link.count())
        .toList();
  }

  @Test
  void theBandwidthTableCountsTheLinksAloneOrWithOthers() throws InputException {
    for (Topology node :
        List.of(
            Fixtures.parse(WIDTHS),
            Fixtures.parse(WEIGHTS, WIDTHS),
            Fixtures.parse(WEIGHTS + WIDTHS),
            Fixtures.parse(TopologyJson.write(Fixtures.parse(WIDTHS)), WEIGHTS))) {
      assertThat(links(node)).containsExactly("0-1x4", "1-2x1");
      assertThat(node.path(new GpuId(0), new GpuId(1)).gigabytesPerSecond()).contains(200.0);
      assertThat(node.path(new GpuId(0), new GpuId(2)).pathClass()).isEqualTo(PathClass.XGMI);
    }
  }

  @Test
  void theWeightTableTellsWhichPairsAreLinkedDirectly() throws InputException {
    Topology node = Fixtures.parse(WEIGHTS);

    assertThat(links(node)).containsExactly("0-1x1", "1-2x1");
    assertThat(
            Planner.of(node)
                .chooseGpus(GpuRequest.builder(2).requiredGpus(GpuId.listOf(2)).build())
                .choiceOrThrow()
                .gpus())
        .isEqualTo(GpuId.listOf(1, 2));
  }

  @Test
  void aDamagedCellIsNamedWithItsLine() {
    assertThatThrownBy(() -> Fixtures.parse(WIDTHS.replace("0-0", "zero")))
        .hasMessageContaining("a.txt:5")
        .hasMessageContaining("is not a bandwidth");
  }

  @Test
  void kfdCountsTheLinks(@TempDir Path root) throws IOException {
    PretendSysfs sysfs = new PretendSysfs(root);
    String nodes = "sys/class/kfd/kfd/topology/nodes/";
    sysfs.file(nodes + "0/properties", "simd_count 0\nlocation_id 0\ndomain 0");
    int[][] counts = {{0, 4, 0}, {4, 0, 2}, {0, 2, 0}};
    for (int gpu = 0; gpu < 3; gpu++) {
      sysfs.file(
          sysfs.amdGpu("c0/c0:0" + gpu + ".0/c" + (gpu + 1) + ":00.0", 0) + "/device", "0x7408");
      // KFD's nodes need not be in PCI order.
      String node = nodes + (3 - gpu);
      sysfs.file(
          node + "/properties",
          "simd_count 440\nunique_id 77\nlocation_id " + (0xc1 + gpu) * 256 + "\ndomain 0");
      for (int peer = 0; peer < 3; peer++) {
        int links = counts[gpu][peer];
        sysfs.file(
            node + "/io_links/" + peer + "/properties",
            "type 11\nnode_to %s\nweight %s\nmin_bandwidth %s\nmax_bandwidth %s"
                .formatted(
                    peer == gpu ? 0 : 3 - peer,
                    links > 0 ? 15 : 30,
                    links > 0 ? 50_000 : 0,
                    links * 50_000));
      }
    }

    Topology node = sysfs.read();

    assertThat(links(node)).containsExactly("0-1x4", "1-2x2");
    assertThat(node.gpus())
        .allMatch(gpu -> gpu.generation().equals(Optional.of(GpuGeneration.CDNA2)));
    assertThat(node.assumptionsAbout(Assumption.Fact.FABRIC, Assumption.Fact.FABRIC_WIDTH))
        .isEmpty();
    assertThat(
            SysfsReader.partsRead(
                nodes + "1/properties",
                "location_id 49408\nhive_id 5\n".getBytes(StandardCharsets.UTF_8)))
        .asString()
        .isEqualTo("location_id 49408\n");
  }

  @Test
  @Tag("corpus")
  void hwlocsFlatFigureGivesWayToThePublishedWiring() throws InputException {
    Topology node = Fixtures.read(Fixtures.corpus("hwloc/epyc-nps4-8mi250x-xgmi-v2.xml"));

    assertThat(Planner.of(node).chooseGpus(GpuRequest.of(2)).choiceOrThrow().gpus())
        .isEqualTo(GpuId.listOf(0, 1));
    assertThat(node.assumptionsAbout(Assumption.Fact.FABRIC_WIDTH)).hasSize(1);
    assertThat(links(node))
        .containsExactlyInAnyOrderElementsOf(
            links(Fixtures.read(Fixtures.corpus("../cases/plan/xgmi-widths/bandwidth.txt"))));
  }

  @Test
  @Tag("corpus")
  void eightMi300FillAllTheirLinks() {
    Topology node = Fixtures.read(Fixtures.corpus("nccl-xml/rccl-8mi300-xgmi.xml"));

    assertThat(Planner.of(node).predict(node.gpuIds(), 1).orElseThrow().busGigabytesPerSecond())
        .isEqualTo(7 * 48);
  }
}
