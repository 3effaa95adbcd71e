package io.topoplan.audit;

import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.Fixtures;
import io.topoplan.model.Topology;
import java.util.Locale;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BandwidthRulesTest {
  private static final String RULE = "bandwidth-below-prediction";

  /** Returns the output of an all-reduce on all eight GPUs of each host. */
  static String run(long mebibytes, double bus, String... hosts) {
    StringBuilder text = new StringBuilder("# nThread 1 nGpus 1\n# Using devices\n");
    int ranks = 8 * hosts.length;
    for (int rank = 0; rank < ranks; rank++) {
      text.append(
          "#  Rank %s Group  0 Pid 7 on %s device  %s [0x1%3$s] Tesla V100-SXM2\n"
              .formatted(rank, hosts[rank / 8], rank % 8));
    }
    double algorithm = bus * ranks / (2 * (ranks - 1));
    return text
        + String.format(
            Locale.ROOT,
            " %s %s float sum -1 %.1f %.2f %.2f 0\n",
            mebibytes << 20,
            mebibytes << 18,
            mebibytes * 1048.576 / algorithm,
            algorithm,
            bus)
        + "# Avg bus bandwidth    : 1";
  }

  @Test
  void aSlowRunIsHeldAgainstItsPrediction() {
    Finding finding = Scene.dgx1().log(run(1024, 41, "a")).fires(RULE, Level.WARNING);

    assertThat(finding.text()).isEqualTo("41 GB/s where this node should reach 102 to 138.");
    assertThat(finding.fix()).contains("nvlink-unused").doesNotContain("nvlink-degraded");
  }

  @Test
  void boardsThatAlwaysHaveNvlinkNeedNoSource() {
    new Scene()
        .log(run(1024, 14, "a").replace("Tesla V100-SXM2", "NVIDIA A100-SXM4-80GB"))
        .fires(RULE, Level.WARNING);
    new Scene()
        .log(run(1024, 14, "a").replace("Tesla V100-SXM2", "NVIDIA H200 NVL"))
        .cannotCheck(RULE);
  }

  @Test
  void aPeakDoesNotHideACollapseAndALimitingVariableIsNamed() {
    String collapse =
        run(256, 125, "a")
            .replace("# Avg", " 1073741824 268435456 float sum -1 93952.4 11.43 20.00 0\n# Avg");

    assertThat(
            Scene.dgx1()
                .log("0 NCCL_PROTO set by environment to LL", collapse)
                .fires(RULE, Level.WARNING)
                .fix())
        .contains("unset NCCL_PROTO");
  }

  @Test
  void aCauseThatWasFoundIsNamedAlone() {
    assertThat(
            Scene.dgx1()
                .log("0 NCCL_P2P_DISABLE set by environment to 1.", run(1024, 9, "a"))
                .fires(RULE, Level.WARNING)
                .fix())
        .contains("transport-disabled-by-env")
        .doesNotContain("peers-hidden");
  }

  @Test
  void aHealthyRunPassesAndSmallMessagesShowNothing() {
    Scene.dgx1().log(run(1024, 125, "a")).passes(RULE);
    Scene.dgx1().log(run(4, 30, "a")).cannotCheck(RULE);
    Scene.dgx1().log(run(1024, 41, "a").replace("sum -1", "none -1")).cannotCheck(RULE);
    new Scene().log(run(1024, 41, "a")).cannotCheck(RULE);
  }

  @Test
  void theHostThatIsInEachSlowRunIsNamed() {
    Scene scene =
        new Scene()
            .log(
                run(1024, 40, "a", "b"),
                run(1024, 19, "b", "c"),
                run(1024, 20, "c", "d"),
                run(1024, 41, "e", "a"));

    assertThat(scene.fires("slow-host", Level.WARNING).subject()).isEqualTo("host c");
    new Scene()
        .log(run(1024, 120, "a"), run(1024, 116, "b"), run(1024, 125, "c"))
        .passes("slow-host");
  }

  @Tag("corpus")
  @ParameterizedTest
  @CsvSource({
    "old-v100,dgx1-v100,passed",
    "old-a100,dgx-a100,passed",
    "2.17-h100-five-collectives,h100-18-nics,passed",
    "new-2080ti,,passed",
    "2.17-h100-10nodes,h100-18-nics,passed",
    "old-v100,dgx-a100,fired"
  })
  void realOutputIsRead(String name, String machine, String outcome) {
    Topology node =
        machine == null
            ? Fixtures.read(Fixtures.corpus("nccl-tests/matrices/rtx2080ti-pix.txt"))
            : Fixtures.matrix(machine);
    Scene scene =
        Scene.on(node)
            .log(Fixtures.text(Fixtures.corpus("nccl-tests/nccl-tests-" + name + ".txt")));

    if (outcome.equals("passed")) {
      scene.passes(RULE);
    } else {
      scene.fires(RULE, Level.WARNING);
    }
  }
}
