package io.topoplan.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Lists;
import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.DeviceNumbers;
import java.util.List;
import org.junit.jupiter.api.Test;

class PlanTest {
  private static final Topology DGX1 = Fixtures.machine("dgx1-v100");

  private static Plan plan(Topology node, PlanRequest.Builder request) {
    return Planner.of(node).plan(request.build()).planOrThrow();
  }

  private static PlanRequest.Builder on(int... gpus) {
    return PlanRequest.builder().freeGpus(GpuId.listOf(gpus));
  }

  private static List<String> cpus(Plan plan) {
    return plan.ranks().stream()
        .map(rank -> rank.cpus().map(CpuSet::toString).orElse("unbound"))
        .toList();
  }

  private static List<String> rules(Plan plan) {
    return plan.compromises().stream().map(Compromise::rule).toList();
  }

  @Test
  void ranksFollowTheRingWithNearCoresMemoryAndNics() {
    Plan plan = plan(DGX1, on(0, 1, 2, 4, 5).ranks(4));

    assertThat(plan.ranks())
        .map(
            rank ->
                rank.gpus()
                    + " "
                    + rank.cpus().orElseThrow()
                    + " "
                    + rank.numaNodes()
                    + " "
                    + rank.nics())
        .containsExactly(
            "[GPU0] 0-9,40-49 [NUMA0] [mlx5_0]",
            "[GPU1] 10-19,50-59 [NUMA0] [mlx5_0]",
            "[GPU5] 20-29,60-69 [NUMA1] [mlx5_2]",
            "[GPU4] 30-39,70-79 [NUMA1] [mlx5_2]");
    assertThat(plan.weakestLink().map(DevicePath::label)).contains("NV1");
    assertThat(plan.weakestLinkOfFirstGpus().map(DevicePath::label)).contains("SYS");
    assertThat(plan.compromises()).isEmpty();
  }

  @Test
  void aJobWithTheWholeNodeKeepsIndexOrderButReportsTheBestRing() {
    Plan plan = plan(DGX1, PlanRequest.builder());

    assertThat(plan.ranks()).allMatch(rank -> rank.gpus().equals(GpuId.listOf(rank.rank())));
    assertThat(plan.weakestLink().map(DevicePath::label)).contains("NV2");
  }

  @Test
  void aRankWithSeveralGpusGetsTheBestJoinedAndThenThoseOfOneNode() {
    assertThat(plan(DGX1, on(0, 1, 4, 5).gpusPerRank(2)).ranks())
        .map(rank -> DeviceNumbers.ranges(rank.gpus()))
        .containsExactlyInAnyOrder("0,4", "1,5");
    assertThat(plan(Fixtures.machine("dgx2"), on(0, 1, 8, 9).gpusPerRank(2)).ranks())
        .map(Rank::numaNodes)
        .hasToString("[[NUMA0], [NUMA1]]");
  }

  @Test
  void aRankWithGpusOnTwoNodesGetsCoresOnBoth() {
    assertThat(cpus(plan(DGX1, on(0, 4).gpusPerRank(2).coresPerRank(4).useSmt(false))))
        .containsExactly("0-1,20-21");
  }

  @Test
  void ranksShareGpusOnlyWhenAsked() {
    Plan plan = plan(DGX1, on(0, 3).ranks(3).ranksPerGpu(2));

    assertThat(plan.ranks()).map(Rank::gpus).hasToString("[[GPU0], [GPU0], [GPU3]]");
    assertThat(rules(plan)).containsExactly("duplicate-gpu");
    assertThat(Planner.of(DGX1).plan(on(0, 3).ranks(3).build())).isInstanceOf(Refusal.class);
  }

  @Test
  void reservedCoresAreTheFirstOfEachNode() {
    assertThat(cpus(plan(DGX1, on(0, 4).reservedCores(2))))
        .containsExactly("2-19,42-59", "22-39,62-79");
  }

  @Test
  void whenLocalCoresRunOutTheSameSocketComesFirst() {
    Plan plan = plan(Fixtures.machine("dgx-a100"), on(4).coresPerRank(18).useSmt(false));

    assertThat(cpus(plan)).containsExactly("64-65,112-127");
    assertThat(rules(plan)).containsExactly("rank-cpu-remote");
  }

  @Test
  void withMoreGpusThanCoresRanksGetThreadsAndThenShareThem() {
    Topology k80 = Fixtures.machine("k80-two-boards");

    assertThat(cpus(plan(k80, PlanRequest.builder().freeCpus(CpuSet.parse("0-1,6-7")))))
        .containsExactly("0", "6", "1", "7");
    Plan crowded = plan(k80, PlanRequest.builder().freeCpus(CpuSet.parse("2-3")));
    assertThat(cpus(crowded)).containsExactly("2", "3", "2", "3");
    assertThat(rules(crowded)).contains("rank-cpu-overlap");
  }

  @Test
  void tooFewCoresIsARefusalWithNumbers() {
    assertThat(Planner.of(DGX1).plan(PlanRequest.builder().coresPerRank(6).build()))
        .isEqualTo(
            Refusal.of(
                    Refusal.Cause.TOO_FEW_CORES,
                    48,
                    40,
                    "the job needs 48 cores, but 40 are known to be free")
                .forEver());
  }

  @Test
  void runsStartAtL3BoundariesWhereCoresAreSpare() {
    Topology epyc = Fixtures.machine("v100-one-epyc");
    List<CpuSet> caches =
        Lists.partition(epyc.cpus().cores(), 8).stream().map(CpuSet::unionOf).toList();
    Topology cached =
        epyc.toBuilder().cpus(epyc.cpus().toBuilder().l3Caches(caches).build()).build();

    assertThat(cpus(plan(cached, on(0, 1, 2).coresPerRank(6).useSmt(false))))
        .containsExactly("0-5", "8-13", "16-21");
    assertThat(
            cpus(
                plan(
                    cached,
                    on(0, 1, 2).coresPerRank(3).useSmt(false).freeCpus(CpuSet.parse("0-15")))))
        .containsExactly("0-2", "3-5", "8-10");
    assertThat(cpus(plan(cached, on(0, 1, 2).useSmt(false))))
        .containsExactly("0-20", "21-41", "42-62");
  }

  @Test
  void equallyNearNicsShareTheLoad() {
    assertThat(plan(Fixtures.machine("dgx-a100"), PlanRequest.builder()).ranks())
        .flatMap(Rank::nics)
        .hasSize(8)
        .doesNotHaveDuplicates();
  }

  @Test
  void withUnknownSiblingsOnlyDisjointCpusArePromised() {
    Plan plan = plan(Fixtures.matrix("rtx2080ti-bridged"), PlanRequest.builder());

    assertThat(cpus(plan)).containsExactly("0-7", "8-15");
    assertThat(plan.reasons())
        .anyMatch(reason -> reason.contains("may share cores") && reason.contains("lscpu -p"));
  }

  @Test
  void withNoCpuFactsRanksAreUnbound() throws InputException {
    Plan plan = plan(Fixtures.parse("GPU0 GPU1\nGPU0 X NV2\nGPU1 NV2 X\n"), PlanRequest.builder());

    assertThat(cpus(plan)).containsExactly("unbound", "unbound");
    assertThat(rules(plan)).containsExactly("rank-unbound");
  }

  @Test
  void leavingNvlinkIsListedWhenAnIdleNodeWouldNot() {
    assertThat(rules(plan(DGX1, on(0, 5)))).containsExactly("gpu-set-suboptimal");
    assertThat(rules(plan(Fixtures.machine("k80-two-boards"), on(0, 2)))).isEmpty();
  }

  @Test
  void cpusThatDoNotExistAreTheCallersBug() {
    assertThatThrownBy(() -> plan(DGX1, on(0).freeCpus(CpuSet.parse("0-95"))))
        .hasMessage("the node has no CPUs 80-95; its CPUs are 0-79");
  }
}
