package io.topoplan.launch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Splitter;
import io.topoplan.Fixtures;
import io.topoplan.launch.internal.RunningRank;
import io.topoplan.launch.internal.shell.Surroundings;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Topology;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Refusal;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RunningRankTest {
  private static final Topology DGX1 = Fixtures.machine("dgx1-v100");
  private static final PlanRequest ANY = PlanRequest.builder().build();

  private static RunningRank rank(Topology node, String environment, String cpus) {
    return RunningRank.of(
        node,
        Surroundings.of(
            Splitter.on(' ').omitEmptyStrings().withKeyValueSeparator('=').split(environment)),
        CpuSet.parse(cpus),
        Optional.empty());
  }

  private static String describe(RunningRank rank) {
    return rank.describe(rank.plan(ANY).planOrThrow(), LaunchOptions.builder().build());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "A=b|0-79|local rank 0 of 1: GPU 0, CPUs 0-19,40-59|CUDA_VISIBLE_DEVICES=0 ",
        "LOCAL_RANK=1 LOCAL_WORLD_SIZE=2 SLURM_LOCALID=0 CUDA_VISIBLE_DEVICES=6,7|20-23|local rank"
            + " 1 of 2: GPU 7, CPUs 22-23|CUDA_VISIBLE_DEVICES=6,7 ",
        "SLURM_LOCALID=1 SLURM_NODEID=2 SLURM_STEP_TASKS_PER_NODE=4(x2),2 SLURM_STEP_GPUS=1,5"
            + " CUDA_VISIBLE_DEVICES=0,1|0-79|1 of 2: GPU 5, CPUs 20-39,60-79|DEVICES=0,1 ",
        "SLURM_LOCALID=0 SLURM_JOB_GPUS=5 CUDA_VISIBLE_DEVICES=5|0-79|0 of 1: GPU 5|DEVICES=5 ",
        "MPI_LOCALRANKID=2 MPI_LOCALNRANKS=4 CUDA_VISIBLE_DEVICES=0,1,2,4,5"
            + " OMP_NUM_THREADS=3|0-79|2 of 4: GPU 5|OMP_NUM_THREADS=3 "
      })
  void plansWithinWhatTheJobHas(
      String environment, String cpus, String placement, String variable) {
    assertThat(describe(rank(DGX1, environment, cpus))).contains(placement, variable);
  }

  @Test
  void takesUuidsAndTheirPrefixes() {
    assertThat(describe(rank(LaunchTest.identified(DGX1), "CUDA_VISIBLE_DEVICES=GPU-60", "0-79")))
        .contains("GPU 6,", "CUDA_VISIBLE_DEVICES=6 ");
    assertThatThrownBy(() -> rank(DGX1, "CUDA_VISIBLE_DEVICES=9", "0-79"))
        .hasMessageContaining("CUDA_VISIBLE_DEVICES has '9'");
  }

  @Test
  void stopsAtAnOrdinalThatTheNodeLacksAsCudaDoes() {
    assertThat(describe(rank(DGX1, "CUDA_VISIBLE_DEVICES=7,8,0", "0-79"))).contains("GPU 7,");
  }

  @Test
  void allLocalRanksReachOnePlan() {
    assertThat(
            IntStream.range(0, 4)
                .mapToObj(
                    local -> rank(DGX1, "LOCAL_WORLD_SIZE=4 LOCAL_RANK=" + local, "0-29").plan(ANY))
                .distinct())
        .singleElement()
        .isInstanceOf(Plan.class);
  }

  @Test
  void aRankThatWasPinnedKeepsItsCpusAndTheGpuOfItsRank() {
    RunningRank rank =
        rank(DGX1, "OMPI_COMM_WORLD_LOCAL_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE=2", "20,60");

    assertThat(describe(rank)).startsWith("local rank 1 of 2: GPU 1, CPUs 20,60;");
    assertThat(rank.notes(rank.plan(ANY).planOrThrow()))
        .singleElement()
        .asString()
        .contains("already pinned", "far from its GPU", "--bind-to none");
  }

  @Test
  void moreRanksThanTheJobsGpusDoNotFit() {
    assertThat(
            rank(DGX1, "LOCAL_RANK=0 LOCAL_WORLD_SIZE=2 CUDA_VISIBLE_DEVICES=3", "0-79").plan(ANY))
        .isInstanceOf(Refusal.class);
  }
}
