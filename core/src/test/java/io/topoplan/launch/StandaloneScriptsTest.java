package io.topoplan.launch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assumptions.assumeThat;

import io.topoplan.Fixtures;
import io.topoplan.host.Affinity;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.NumaId;
import io.topoplan.model.Topology;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Rank;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Runs the scripts for one rank in a real shell. Stand-ins take the place of Docker, systemd and
 * GROMACS.
 */
@EnabledOnOs(OS.LINUX)
class StandaloneScriptsTest {
  private static final Topology DGX1 = Fixtures.machine("dgx1-v100");

  @TempDir Path folder;

  /**
   * A matrix does not list all CPUs, so a plan may name those of the machine that runs the test.
   */
  private Topology node = Fixtures.matrix("dgx1-v100");

  private CpuSet own;
  private CpuSet cpus;

  @BeforeEach
  void useAllOwnCpus() throws IOException {
    own = Affinity.ofProcess(ProcessHandle.current().pid());
    cpus = own;
    standIn(
        "numactl",
        "while [ \"$1\" != -- ] && [ \"$1\" != true ]; do echo \"$1\" >>options; shift; done; ["
            + " \"$1\" = true ] || shift; exec \"$@\"");
    standIn(
        "systemd-run",
        "while [ \"$1\" != -- ]; do echo \"$1\" >>options; shift; done; shift; exec \"$@\"");
    standIn(
        "docker",
        """
        case $1 in
          run) echo "$@" >>options; echo $$ >"$3"; echo ran; sleep "${LIFE:-0}" >/dev/null 2>&1 ;;
          exec) cat /proc/self/status ;;
          kill) touch killed; kill "$2" ;;
        esac\
        """);
  }

  private void standIn(String name, String script) throws IOException {
    Files.writeString(folder.resolve(name), "#!/bin/sh\n" + script + "\n")
        .toFile()
        .setExecutable(true);
  }

  /**
   * Returns the exit status and the output of a command, for a plan of GPU 0 that is in ./script.
   */
  private String run(Launcher launcher, String command) throws Exception {
    Rank rank =
        Rank.builder(0).gpus(GpuId.listOf(0)).cpus(cpus).numaNodes(List.of(new NumaId(0))).build();
    Files.writeString(
        folder.resolve("script"),
        Launch.of(node, Plan.builder(List.of(rank)).build(), LaunchOptions.builder().build())
            .write(launcher));
    ProcessBuilder builder =
        new ProcessBuilder("sh", "-c", command)
            .directory(folder.toFile())
            .redirectErrorStream(true);
    builder.environment().keySet().retainAll(Set.of("PATH"));
    builder.environment().merge("PATH", folder.toString(), (rest, first) -> first + ":" + rest);
    Process process = builder.start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    return process.waitFor() + " " + output.strip();
  }

  private String options() {
    return Fixtures.text(folder.resolve("options"));
  }

  @ParameterizedTest
  @EnumSource(names = {"NUMACTL", "CGROUP", "SYSTEMD", "DOCKER"})
  void noScriptLeavesTheGpusOrCpusThatWereGranted(Launcher launcher) throws Exception {
    assertThat(run(launcher, "CUDA_VISIBLE_DEVICES=2,3 sh script 0 echo ran"))
        .isEqualTo("2 topoplan: the plan has GPU 0, but CUDA_VISIBLE_DEVICES is '2,3'");
    assertThat(run(launcher, "SLURM_JOB_GPUS=2,3 CUDA_VISIBLE_DEVICES=0,1 sh script 0 echo ran"))
        .isEqualTo("2 topoplan: the plan has GPU 0, but Slurm gave this job 2,3");
    cpus = own.union(CpuSet.of(9000));
    assertThat(run(launcher, "sh script 0 echo ran"))
        .startsWith("2 topoplan: the plan's CPUs " + cpus + " are not the job's");
  }

  @Test
  void theEnvironmentScriptLeavesAnotherGrantAndTheShellAsTheyWere() throws Exception {
    String command =
        "CUDA_VISIBLE_DEVICES=%s; . ./script 2>/dev/null; echo $? $CUDA_VISIBLE_DEVICES"
            + " $TOPOPLAN_DEVICE";

    assertThat(run(Launcher.ENV, command.formatted("2,3"))).isEqualTo("0 2 2,3");
    assertThat(run(Launcher.ENV, command.formatted("3,0"))).isEqualTo("0 0 0 0");
  }

  @Test
  void gromacsStartsOnlyInsideTheGrant() throws Exception {
    node = DGX1;
    cpus = CpuSet.of(0, 40);
    standIn("gmx", "echo ran");

    assertThat(run(Launcher.GROMACS, "CUDA_VISIBLE_DEVICES=2,3 sh script"))
        .startsWith("2 topoplan: the plan has GPU 0")
        .doesNotContain("ran");
  }

  @ParameterizedTest
  @EnumSource(names = {"CGROUP", "SYSTEMD"})
  void noScriptLeavesSlurmsCgroup(Launcher launcher) throws Exception {
    assertThat(run(launcher, "SLURM_JOB_ID=7 sh script 0 echo ran"))
        .startsWith("2 ")
        .contains("Slurm job's cgroup");
  }

  @ParameterizedTest
  @EnumSource(names = {"NUMACTL", "SYSTEMD", "DOCKER"})
  void preferredMemoryIsNotBound(Launcher launcher) throws Exception {
    assertThat(run(launcher, "sh script 0 echo ran")).isEqualTo("0 ran");
    assertThat(options()).doesNotContain("--membind", "AllowedMemoryNodes", "--cpuset-mems");
  }

  /** The stand-ins bind nothing, as the real programs may not without the cpuset controller. */
  @ParameterizedTest
  @EnumSource(names = {"NUMACTL", "SYSTEMD", "DOCKER"})
  void aBindingThatDidNotTakeStopsTheRank(Launcher launcher) throws Exception {
    assumeThat(own.size()).as("CPUs, of which the plan must leave one out").isGreaterThan(1);
    cpus = CpuSet.of(own.first());

    assertThat(run(launcher, "LIFE=20 sh script 0 true"))
        .doesNotStartWith("0")
        .contains("was bound to CPUs " + own + ", not to the plan's " + cpus);
  }
}
