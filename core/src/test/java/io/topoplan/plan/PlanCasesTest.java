package io.topoplan.plan;

import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.Fixtures;
import io.topoplan.model.GpuId;
import io.topoplan.model.internal.DeviceNumbers;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The cases in which release 0.1.0 chose the wrong GPUs. They lie beside the corpus. */
@Tag("corpus")
class PlanCasesTest {
  private static List<String> gpusByRank(String file, PlanRequest.Builder request) {
    Plan plan =
        Planner.of(Fixtures.read(Fixtures.corpus(file))).plan(request.build()).planOrThrow();
    return plan.ranks().stream().map(rank -> DeviceNumbers.ranges(rank.gpus())).toList();
  }

  @Test
  void eachRankGetsABridgedPair() {
    assertThat(
            gpusByRank(
                "../cases/plan/bridged-pairs-for-each-rank/topo.txt",
                PlanRequest.builder().gpusPerRank(2)))
        .containsExactly("0,2", "1,3");
  }

  @Test
  void aPairOfDiesIsLinkedDirectly() {
    assertThat(
            gpusByRank(
                "../cases/plan/xgmi-weight-pair/topo.txt",
                PlanRequest.builder().ranks(2).freeGpus(GpuId.listOf(1, 2, 4, 7))))
        .containsExactly("2", "4");
  }

  @Test
  void diesAreTakenAlongTheWidestLinks() {
    String file = "../cases/plan/xgmi-widths/bandwidth.txt";

    assertThat(gpusByRank(file, PlanRequest.builder().ranks(4)))
        .containsExactlyInAnyOrder("0", "1", "6", "7");
    assertThat(gpusByRank(file, PlanRequest.builder().ranks(2))).containsExactly("0", "1");
  }

  @Test
  void onOneHostNumaNodesComeBeforeNics() {
    assertThat(
            gpusByRank("matrix/a800-nv8-crlf.txt", PlanRequest.builder().ranks(1).gpusPerRank(4)))
        .containsExactly("0-3");
  }
}
