package io.topoplan.launch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import io.topoplan.Fixtures;
import io.topoplan.host.Affinity;
import io.topoplan.launch.internal.env.GrantedGpus;
import io.topoplan.launch.internal.env.JobEnvironment;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.NumaId;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Rank;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the wrapper in a real shell, for a plan of GPUs 5 and 2 in that order. */
@EnabledOnOs(OS.LINUX)
class WrapperTest {
  private static final String SHOW = "printf %s \"$CUDA_VISIBLE_DEVICES $TOPOPLAN_DEVICE\"";

  @TempDir Path folder;
  private Topology node = Fixtures.matrix("dgx1-v100");
  private CpuSet cpus;
  private LaunchOptions.Memory memory = LaunchOptions.Memory.PREFERRED;

  /** Returns the exit status and the output. */
  private String run(String environment, String... command) throws Exception {
    Plan plan =
        Plan.builder(
                List.of(
                    Rank.builder(0).gpus(GpuId.listOf(5)).cpus(cpus).build(),
                    Rank.builder(1)
                        .gpus(GpuId.listOf(2))
                        .numaNodes(List.of(new NumaId(999)))
                        .build()))
            .build();
    Path script =
        Files.writeString(
            folder.resolve("wrapper.sh"),
            Launch.of(node, plan, LaunchOptions.builder().memory(memory).build())
                .write(Launcher.WRAPPER));
    ProcessBuilder builder =
        new ProcessBuilder(Lists.asList("sh", script.toString(), command))
            .redirectErrorStream(true);
    builder.environment().keySet().retainAll(Set.of("PATH"));
    builder
        .environment()
        .putAll(Splitter.on(' ').omitEmptyStrings().withKeyValueSeparator('=').split(environment));
    Process process = builder.start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    return process.waitFor() + " " + output;
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "SLURM_LOCALID=1|0 5,2 1",
        "SLURM_LOCALID=0 FLUX_TASK_LOCAL_ID=1|0 5,2 1",
        "SLURM_LOCALID=0 MPI_LOCALRANKID=1|0 5,2 1",
        "SLURM_LOCALID=1 OMPI_COMM_WORLD_LOCAL_RANK=1 LOCAL_RANK=0|0 5,2 0",
        "LOCAL_RANK=0 CUDA_VISIBLE_DEVICES=2,5,6|0 5,2 0",
        "LOCAL_RANK=0 CUDA_VISIBLE_DEVICES=2,5 SLURM_STEP_GPUS=2,5|0 5,2 0",
        "LOCAL_RANK=0 CUDA_VISIBLE_DEVICES=0,1 SLURM_STEP_GPUS=2,5|0 1,0 0",
        "LOCAL_RANK=0 CUDA_VISIBLE_DEVICES=0,1 SLURM_JOB_GPUS=2,3|2 topoplan: the plan has GPU 5,"
            + " but Slurm gave this job 2,3",
        "LOCAL_RANK=0 CUDA_VISIBLE_DEVICES=0,5|2 topoplan: the plan has GPU 2, but"
            + " CUDA_VISIBLE_DEVICES is",
        "LOCAL_RANK=0 CUDA_DEVICE_ORDER=FASTEST_FIRST|2 topoplan: the plan counts GPUs in PCI"
            + " order",
        "LOCAL_RANK=0 SLURM_JOB_GPUS=2,5|2 topoplan: cannot tell how this job numbers",
        "LOCAL_RANK=0 CUDA_VISIBLE_DEVICES=2,5 SLURM_JOB_GPUS=2,5,6|0 5,2 0",
        "LOCAL_RANK=0 CUDA_VISIBLE_DEVICES=2,-1,5|2 topoplan: the plan has GPU 5",
        "LOCAL_RANK=2|2 topoplan: local rank '2' is beyond the plan",
        "A=b|2 topoplan: no local rank"
      })
  void findsItsRankAndItsGpusOrStops(String environment, String expected) throws Exception {
    assertThat(run(environment, "sh", "-c", SHOW)).startsWith(expected);
  }

  @Test
  void namesGpusByUuidWhereItCan() throws Exception {
    node = LaunchTest.identified(node);

    assertThat(run("LOCAL_RANK=0 CUDA_VISIBLE_DEVICES=2," + LaunchTest.uuid(5), "sh", "-c", SHOW))
        .isEqualTo("0 " + LaunchTest.uuid(5) + "," + LaunchTest.uuid(2) + " 0");
  }

  @Test
  void onAmdAnyOfTheRuntimesListsIsTheGrant() throws Exception {
    node =
        node.toBuilder()
            .gpus(
                node.gpus().stream()
                    .map(gpu -> gpu.toBuilder().vendor(Vendor.AMD).build())
                    .toList())
            .build();
    String show = "printf %s \"$ROCR_VISIBLE_DEVICES ${HIP_VISIBLE_DEVICES-unset}\"";

    assertThat(run("LOCAL_RANK=0 HIP_VISIBLE_DEVICES=2,5", "sh", "-c", show))
        .isEqualTo("0 5,2 unset");
    assertThat(run("LOCAL_RANK=0 HIP_VISIBLE_DEVICES=0,1", "true"))
        .startsWith("2 topoplan: the plan has GPU 5");
    assertThat(run("LOCAL_RANK=0 ROCR_VISIBLE_DEVICES=2,5 HIP_VISIBLE_DEVICES=0", "true"))
        .startsWith("2 topoplan: the plan has GPU 5");
    assertThat(
            run(
                "LOCAL_RANK=0 ROCR_VISIBLE_DEVICES=7,2,5 CUDA_VISIBLE_DEVICES=1,2",
                "sh",
                "-c",
                show))
        .isEqualTo("0 5,2 unset");
    assertThat(
            GrantedGpus.of(
                    new JobEnvironment(
                        Map.of("ROCR_VISIBLE_DEVICES", "7,2,3", "HIP_VISIBLE_DEVICES", "1,2")),
                    node)
                .gpus())
        .isEqualTo(GpuId.listOf(2, 3));
  }

  @Test
  void argumentsArriveUnchanged() throws Exception {
    assertThat(run("LOCAL_RANK=1", "printf", "[%s]", "a b", "'\"", "$HOME *", "x\ny", ""))
        .isEqualTo("0 [a b]['\"][$HOME *][x\ny][]");
  }

  @Test
  void bindsAndKeepsWhatTheUserSet() throws Exception {
    cpus = CpuSet.of(Affinity.ofProcess(ProcessHandle.current().pid()).first());

    assertThat(
            run(
                "LOCAL_RANK=0 OMP_NUM_THREADS=9",
                "sh",
                "-c",
                "grep Cpus_allowed_list /proc/self/status; echo $OMP_NUM_THREADS; exit 7"))
        .isEqualTo("7 Cpus_allowed_list:\t" + cpus + "\n9\n");
  }

  @ParameterizedTest
  @ValueSource(strings = {"LOCAL_RANK=0", "SLURM_LOCALID=0"})
  void stopsWhenTheCpusAreNotTheJobs(String environment) throws Exception {
    cpus = CpuSet.of(Affinity.ofProcess(ProcessHandle.current().pid()).first(), 9000);

    assertThat(run(environment, "true"))
        .startsWith("2 topoplan: the plan's CPUs " + cpus + " are not the job's");
  }

  @Test
  void memoryThatCannotBeHadStopsOnlyAJobThatIsBoundToIt() throws Exception {
    assertThat(run("LOCAL_RANK=1", "true")).isEqualTo("0 ");
    memory = LaunchOptions.Memory.BIND;
    assertThat(run("LOCAL_RANK=1", "true")).startsWith("2 topoplan: cannot bind memory");
  }
}
