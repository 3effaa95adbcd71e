package io.topoplan.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import java.util.BitSet;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class GpuChoiceTest {
  private static final Planner DGX1 = Planner.of(Fixtures.machine("dgx1-v100"));

  private static GpuRequest.Builder fourOf(int... free) {
    return GpuRequest.builder(4).freeGpus(GpuId.listOf(free));
  }

  /** Returns a node with two GPUs and 32 CPUs on each NUMA node. */
  private static Topology large(int gpus, BiFunction<Integer, Integer, String> cell)
      throws InputException {
    StringBuilder text = new StringBuilder();
    IntStream.range(0, gpus).forEach(gpu -> text.append(" GPU" + gpu));
    text.append(" CPU Affinity NUMA Affinity\n");
    for (int a = 0; a < gpus; a++) {
      text.append("GPU" + a);
      for (int b = 0; b < gpus; b++) {
        text.append(' ').append(a == b ? "X" : cell.apply(Math.min(a, b), Math.max(a, b)));
      }
      text.append(" " + a / 2 * 32 + "-" + (a / 2 * 32 + 31) + " " + a / 2 + "\n");
    }
    return Fixtures.parse(text.toString());
  }

  @Test
  void theRingAndThePairSumDisagreeOnACubeMesh() {
    GpuChoice ring = DGX1.chooseGpus(fourOf(0, 1, 2, 4, 5).build()).choiceOrThrow();
    GpuChoice sum =
        DGX1.chooseGpus(
                fourOf(0, 1, 2, 3, 4, 5).goal(Goal.PAIRWISE).requiredGpus(GpuId.listOf(4)).build())
            .choiceOrThrow();

    assertThat(ring.ring()).isEqualTo(GpuId.listOf(0, 1, 5, 4));
    assertThat(sum.gpus()).isEqualTo(GpuId.listOf(0, 2, 3, 4));
  }

  @Test
  void hostBandwidthTakesOneGpuFromEachSwitchEvenWhereNvlinkHidesIt() {
    assertThat(
            DGX1.chooseGpus(GpuRequest.builder(4).goal(Goal.HOST_BANDWIDTH).build())
                .choiceOrThrow()
                .gpus())
        .map(gpu -> gpu.index() / 2)
        .containsExactly(0, 1, 2, 3);
  }

  @Test
  void aSingleGpuJobLeavesTheLinkedOnesWhole() {
    assertThat(
            Planner.of(Fixtures.machine("pcie-half-nvlink"))
                .chooseGpus(GpuRequest.of(1))
                .choiceOrThrow()
                .gpus())
        .isEqualTo(GpuId.listOf(4));
  }

  @Test
  void refusalsCarryTheirNumbers() {
    assertThat(DGX1.chooseGpus(fourOf(0, 1).build()))
        .isEqualTo(
            Refusal.of(
                Refusal.Cause.TOO_FEW_GPUS,
                4,
                2,
                "the job needs 4 GPUs, but 2 of the node's 8 are free"));
    assertThat(DGX1.chooseGpus(fourOf(0, 1, 2, 4).floor(PathClass.NVLINK).build()))
        .isEqualTo(
            Refusal.of(
                Refusal.Cause.BELOW_FLOOR,
                4,
                4,
                "no 4 of the 4 free GPUs have a ring on NVLINK or better"));
    assertThat(DGX1.chooseGpus(fourOf(0, 1, 2, 4).requiredGpus(GpuId.listOf(7)).build()))
        .isEqualTo(
            Refusal.of(
                Refusal.Cause.REQUIRED_GPU_BUSY, 1, 0, "GPU 7 must be included, but is not free"));
  }

  @Test
  void aGpuThatDoesNotExistIsTheCallersBug() {
    assertThatThrownBy(() -> DGX1.chooseGpus(fourOf(0, 8).build()))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessage("the node has no GPU8; its GPUs are 0-7");
  }

  @Test
  void embeddersWeightsDecide() {
    Planner contrary =
        Planner.of(DGX1.topology(), path -> path.pathClass() == PathClass.SYS ? 1 : 0);

    assertThat(
            contrary
                .chooseGpus(GpuRequest.of(2))
                .choiceOrThrow()
                .weakestLink()
                .map(DevicePath::label))
        .contains("SYS");
  }

  @Test
  void standardWeightsPunishDegradedLinksAndMissingPeerAccess() {
    DevicePath.Builder pix = DevicePath.builder(new GpuId(0), new GpuId(1), PathClass.PIX);

    assertThat(
            Stream.of(pix.build(), pix.peerAccess(false).build(), pix.healthPercent(50).build())
                .map(PathWeights.standard()::weight))
        .containsExactly(13, 10, 5);
  }

  @Test
  void seventyTwoGpusBehindOneSwitchAreChosenExactlyWithNoBudget() throws InputException {
    Planner planner = Planner.of(large(72, (a, b) -> "NV18")).withStepBudget(1);
    List<GpuId> free =
        GpuId.listOf(IntStream.range(0, 72).filter(gpu -> gpu >= 36 || gpu % 2 == 0).toArray());

    GpuChoice choice =
        planner.chooseGpus(GpuRequest.builder(37).freeGpus(free).build()).choiceOrThrow();

    assertThat(choice.optimal()).isTrue();
    assertThat(choice.gpus())
        .isEqualTo(
            GpuId.listOf(IntStream.concat(IntStream.of(0), IntStream.range(36, 72)).toArray()));
    assertThat(planner.plan(PlanRequest.of(72)).planOrThrow().ranks().get(71).cpus())
        .contains(CpuSet.parse("1136-1151"));
  }

  @Test
  void aLargeIrregularNodeGetsAGoodAnswerThatIsNotProved() throws InputException {
    Planner planner =
        Planner.of(
                large(64, (a, b) -> (a * 31 + b * 17) % 7 < 3 ? "NV" + (1 + (a + b) % 2) : "SYS"))
            .withStepBudget(20_000);

    Plan plan = planner.plan(PlanRequest.of(20)).planOrThrow();

    assertThat(plan.optimal()).isFalse();
    assertThat(plan.weakestLink().orElseThrow().pathClass()).isEqualTo(PathClass.NVLINK);
    assertThat(plan.reasons()).anyMatch(reason -> reason.contains("not proved"));
    assertThat(planner.plan(PlanRequest.of(20))).isEqualTo(plan);
  }

  @Test
  void threadsThatShareAPlannerGetTheSingleThreadedAnswers() {
    IntFunction<PlanRequest> request =
        mask ->
            PlanRequest.builder()
                .ranks(3)
                .freeGpus(GpuId.listOf(BitSet.valueOf(new long[] {mask}).stream().toArray()))
                .build();
    Planner shared = Planner.of(DGX1.topology());

    assertThat(IntStream.range(0, 256).parallel().mapToObj(request).map(shared::plan).toList())
        .isEqualTo(IntStream.range(0, 256).mapToObj(request).map(DGX1::plan).toList());
  }
}
