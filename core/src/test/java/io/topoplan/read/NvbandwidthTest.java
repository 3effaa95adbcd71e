package io.topoplan.read;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.json.TopologyJson;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import io.topoplan.model.Link;
import io.topoplan.model.Topology;
import io.topoplan.plan.GpuRequest;
import io.topoplan.plan.Planner;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NvbandwidthTest {
  private static final String MATRIX =
      "GPU0 GPU1 GPU2\nGPU0 X NV4 NV4\nGPU1 NV4 X NV4\nGPU2 NV4 NV4 X\n";

  /** The link between GPUs 0 and 1 is slow. */
  private static final String PAIRS =
      """
      Running device_to_device_memcpy_read_ce.
      memcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)
               0       1       2
      0      N/A   46.10   93.10
      1    46.20     N/A   93.50
      2    93.30   92.90     N/A

      SUM device_to_device_memcpy_read_ce 465.10
      """;

  private static DevicePath path(Topology node, int a, int b) {
    return node.path(new GpuId(a), new GpuId(b));
  }

  @Test
  void measuredRatesReplaceNominalOnesAndDecideTheChoice() throws InputException {
    Topology node = Fixtures.parse(MATRIX, PAIRS);

    assertThat(path(node, 0, 1).bandwidthMeasured()).isTrue();
    assertThat(path(node, 0, 1).gigabytesPerSecond()).contains(46.1);
    assertThat(path(node, 0, 2).gigabytesPerSecond())
        .as("noise")
        .isEqualTo(path(node, 1, 2).gigabytesPerSecond());
    assertThat(Planner.of(node).chooseGpus(GpuRequest.of(2)).choiceOrThrow().gpus())
        .isEqualTo(GpuId.listOf(0, 2));
    assertThat(
            Planner.of(node).predict(GpuId.listOf(0, 1), 1).orElseThrow().busGigabytesPerSecond())
        .isEqualTo(41.5);
  }

  @Test
  void measuredRatesOutliveStorageAndASecondMerge() throws InputException {
    Topology node = Fixtures.parse(MATRIX, PAIRS);

    assertThat(Fixtures.parse(TopologyJson.write(node))).isEqualTo(node);
    assertThat(Fixtures.parse(TopologyJson.write(node), MATRIX).paths()).isEqualTo(node.paths());
  }

  @Test
  void copiesInBothDirectionsAreNotTakenForOne() throws InputException {
    String both = PAIRS.replace("memcpy_read", "bidirectional_memcpy_read").replace("46.", "146.");

    assertThat(path(Fixtures.parse(MATRIX, PAIRS + both), 0, 1).gigabytesPerSecond())
        .contains(46.1);
  }

  @Test
  void copiesToTheHostGiveEachSlotsRate() throws InputException {
    Topology node =
        Fixtures.parse(
            MATRIX,
            "memcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)\n0 1 2\n0 26.10 6.50 26.20\n");

    assertThat(node.links())
        .filteredOn(Link::bandwidthMeasured)
        .extracting(Link::gigabytesPerSecond)
        .containsExactly(26.1, 6.5, 26.1);
  }

  @Test
  void badOutputIsRefusedWithItsLine() {
    assertThatThrownBy(() -> Fixtures.parse(PAIRS.substring(0, PAIRS.indexOf("2    93.30"))))
        .hasMessageContaining("a.txt:2")
        .hasMessageContaining("cut short");
    assertThatThrownBy(() -> Fixtures.parse(PAIRS.replace("93.50", "9e.50")))
        .hasMessageContaining("a.txt:5");
    assertThatThrownBy(() -> Fixtures.parse(PAIRS.replace("Running ", "Running multinode_")))
        .hasMessageContaining("several hosts");
  }

  @ParameterizedTest
  @Tag("corpus")
  @CsvSource({
    "0.2-h800-all, 172, 177",
    "0.2-h800-one, 171, 173",
    "0.8-a6000, 26, 27",
    "readme, 275, 277"
  })
  void realOutputIsRead(String name, double least, double most) {
    Topology node = Fixtures.read(Fixtures.corpus("nvbandwidth/nvbandwidth-" + name + ".txt"));

    assertThat(path(node, 0, 1).gigabytesPerSecond().orElseThrow()).isBetween(least, most);
    assertThat(
            Planner.of(node).predict(GpuId.listOf(0, 1), 1).orElseThrow().busGigabytesPerSecond())
        .isBetween(0.7 * least, most);
  }
}
