package io.topoplan.launch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Lists;
import io.topoplan.Fixtures;
import io.topoplan.Workloads;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.launch.internal.env.DonauAllocation;
import io.topoplan.model.Cluster;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DeviceMinor;
import io.topoplan.model.GpuId;
import io.topoplan.model.Port;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.plan.ClusterPlanner;
import io.topoplan.plan.HostPolicy;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import io.topoplan.plan.Refusal;
import io.topoplan.slurm.HostList;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class LaunchTest {
  private static final Topology DGX1 = Fixtures.machine("dgx1-v100");
  private static final LaunchOptions DEFAULTS = LaunchOptions.builder().build();

  /** GPUs 0, 1, 5 and 4, with two cores each. */
  private static final PlanRequest RING =
      PlanRequest.builder().ranks(4).freeGpus(GpuId.listOf(0, 1, 2, 4, 5)).coresPerRank(2).build();

  private static Launch launch(Topology node, LaunchOptions options) {
    return Launch.of(node, Planner.of(node).plan(RING).planOrThrow(), options);
  }

  static Topology identified(Topology node) {
    return node.toBuilder()
        .gpus(
            node.gpus().stream()
                .map(
                    gpu ->
                        gpu.toBuilder()
                            .minor(new DeviceMinor(7 - gpu.id().index()))
                            .uuid(uuid(gpu.id().index()))
                            .build())
                .toList())
        .build();
  }

  static String uuid(int gpu) {
    return "GPU-" + gpu + "0000000-0000-4000-8000-000000000000";
  }

  private static Topology withPorts(IntFunction<Port.LinkLayer> layer) {
    return DGX1.toBuilder()
        .nics(
            DGX1.nics().stream()
                .map(
                    nic ->
                        nic.toBuilder()
                            .ports(
                                List.of(
                                    Port.of(
                                        nic.label(),
                                        1,
                                        Optional.of(layer.apply(nic.id().index())),
                                        Optional.of(true),
                                        Optional.of(100.0))))
                            .build())
                .toList())
        .build();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      value = {
        "SRUN|--cpu-bind=mask_cpu:0x30000000003,0xc000000000c,0x3000000000300000,0xc000000000c00000"
            + " --mem-bind=prefer,map_mem:0,0,1,1",
        "SBATCH|#SBATCH --gres=gpu:8",
        "YHBATCH|exec yhrun --nodes=1 --ntasks=4 --ntasks-per-node=4 --distribution=block"
            + " --cpu_bind=mask_cpu:",
        "OPENMPI|rank 2=localhost slot=20,21",
        "HOSTFILE|localhost slots=4",
        "MPICH|-bind-to user:0-1+40-41,2-3+42-43,20-21+60-61,22-23+62-63",
        "NUMACTL|topoplan_cpus=20-21,60-61 topoplan_memory='--preferred=1'",
        "GROMACS|-pinoffset \"$(topoplan_count 0-19,40-59)\" -pinstride \"$(topoplan_count 20,60)\""
            + " -nb gpu -pme gpu -gputasks 22",
        "DOCKER|--gpus '\"device=0,1,4,5\"'",
        "DOCKER|CUDA_VISIBLE_DEVICES=0,1,3,2",
        "DONAU|--mca plm_rsh_agent /opt/batch/agent/tools/dstart"
      })
  void eachLauncherGetsItsOwnNumbers(Launcher launcher, String expected) {
    assertThat(launch(DGX1, DEFAULTS).write(launcher)).contains(expected);
  }

  @Test
  void allRanksShareOneDeviceListInRankOrder() {
    assertThat(launch(DGX1, DEFAULTS).environment(2))
        .isEqualTo(
            Map.of(
                "CUDA_DEVICE_ORDER",
                "PCI_BUS_ID",
                "CUDA_VISIBLE_DEVICES",
                "0,1,5,4",
                "TOPOPLAN_DEVICE",
                "2",
                "OMP_NUM_THREADS",
                "2"));
    assertThat(
            launch(identified(DGX1), LaunchOptions.builder().ownGpusOnly(true).build())
                .environment(2))
        .containsEntry("CUDA_VISIBLE_DEVICES", uuid(5))
        .containsEntry("TOPOPLAN_DEVICE", "0");
  }

  @Test
  void systemdAllowsDeviceFilesByMinor() {
    assertThat(launch(identified(DGX1), DEFAULTS).write(Launcher.SYSTEMD))
        .contains("'DeviceAllow=/dev/nvidia7 rw'", "/dev/nvidiactl")
        .doesNotContain("/dev/nvidia0");
  }

  @Test
  void ncclMayUseEveryNicThatIsAsNearAsTheRanksOwn() {
    Topology matrix =
        Assertions.assertDoesNotThrow(
            () ->
                Fixtures.parse(
                    "GPU0 mlx5_0 mlx5_1 mlx5_2\n"
                        + "GPU0 X PIX PXB SYS\n"
                        + "mlx5_0 PIX X PXB SYS\n"
                        + "mlx5_1 PXB PXB X SYS\n"
                        + "mlx5_2 SYS SYS SYS X\n"));
    Topology node =
        matrix.toBuilder()
            .nics(
                matrix.nics().stream()
                    .map(
                        nic ->
                            nic.toBuilder()
                                .ports(
                                    List.of(
                                        Port.of(
                                            nic.label(),
                                            1,
                                            Optional.of(Port.LinkLayer.INFINIBAND),
                                            Optional.of(true),
                                            Optional.of(100.0))))
                                .build())
                    .toList())
            .build();

    assertThat(
            Launch.of(node, Planner.of(node).plan(PlanRequest.of(1)).planOrThrow(), DEFAULTS)
                .environment(0))
        .containsEntry("NCCL_IB_HCA", "=mlx5_0:1,mlx5_1:1")
        .containsEntry("UCX_NET_DEVICES", "mlx5_0:1");
  }

  @Test
  void nicsAreNamedOnlyIfReadAsUpOnOneFabricOrGiven() {
    assertThat(launch(withPorts(nic -> Port.LinkLayer.INFINIBAND), DEFAULTS).environment(2))
        .containsEntry("NCCL_IB_HCA", "=mlx5_0:1,mlx5_2:1")
        .containsEntry("UCX_NET_DEVICES", "mlx5_2:1");
    assertThat(launch(withPorts(nic -> Port.LinkLayer.values()[nic / 2]), DEFAULTS).notes())
        .singleElement()
        .asString()
        .contains("differ in link layer");
    assertThat(launch(DGX1, DEFAULTS).write(Launcher.WRAPPER)).doesNotContain("NCCL_IB_HCA");
    assertThat(
            launch(
                    DGX1.withOnlyNics(List.of("mlx5_1", "mlx5_3")),
                    LaunchOptions.builder().nics(List.of("mlx5_1", "mlx5_3:2")).build())
                .environment(2))
        .containsEntry("NCCL_IB_HCA", "=mlx5_1,mlx5_3:2")
        .containsEntry("UCX_NET_DEVICES", "mlx5_3:2");
  }

  @Test
  void aRankfileCountsOnlyTheCpusetAndThreadsWhereItMust() {
    Topology confined =
        DGX1.toBuilder()
            .cpus(DGX1.cpus().toBuilder().allowed(CpuSet.parse("10-29,50-69")).build())
            .build();
    Plan firstThreads = Planner.of(DGX1).plan(RING.toBuilder().useSmt(false).build()).planOrThrow();

    assertThat(launch(confined, DEFAULTS).write(Launcher.OPENMPI))
        .contains("rank 0=localhost slot=0,1\n", "rank 2=localhost slot=10,11\n");
    assertThat(Launch.of(DGX1, firstThreads, DEFAULTS).write(Launcher.OPENMPI))
        .contains("rank 2=localhost slot=40,42\n", "--use-hwthread-cpus", ":hwtcpus");
    assertThatThrownBy(() -> launch(Fixtures.matrix("dgx1-v100"), DEFAULTS).write(Launcher.OPENMPI))
        .hasMessageContaining("lscpu -p");
  }

  @Test
  void donauSlotsAreTasksAndOneNodesUuidsAreNotAnothers() throws InputException {
    Topology node = identified(DGX1);
    Map<String, Integer> hosts =
        DonauAllocation.read(
            Source.of(
                "alloc", "\nn2 16 2 container_1 container_2\r\nsome banner\nn1 8 1 container_3\n"));

    Launch launch =
        Launch.of(
            node,
            ClusterPlanner.of(Cluster.builder().addAll(hosts.keySet(), node).build())
                .plan(PlanRequest.builder().hosts(HostPolicy.exactly(hosts)).build())
                .planOrThrow(),
            DEFAULTS);

    assertThat(launch.write(Launcher.DONAU))
        .contains("\nn2 2\nn1\n", "rank 2=n1 slot=0,", "-np 3")
        .doesNotContain("GPU-0");
    assertThat(launch.write(Launcher.SRUN)).contains("\nn2 2\nn1\n", "--distribution=arbitrary");
    assertThatThrownBy(() -> launch.write(Launcher.NUMACTL))
        .hasMessageContaining("use the wrapper");
  }

  @Test
  void aJobTakesAsFewHostsAsItCanAndSpreadsEvenly() {
    Planner planner = Planner.of(DGX1);

    assertThat(
            Workloads.planEvenly(planner.topology(), PlanRequest.of(12), List.of("a", "b", "c"))
                .planOrThrow()
                .ranks())
        .map(rank -> rank.node().orElseThrow() + rank.localRank())
        .containsSubsequence("a5", "b0")
        .endsWith("b5");
    assertThat(Workloads.planEvenly(planner.topology(), PlanRequest.of(17), List.of("a", "b")))
        .isInstanceOf(Refusal.class);
  }

  @Test
  void namesThatCouldRunAsCodeAreRefused() {
    assertThatThrownBy(() -> launch(DGX1.toBuilder().hostName("a\n$(reboot)").build(), DEFAULTS))
        .hasMessageContaining("cannot be a name");
    assertThatThrownBy(() -> LaunchOptions.builder().nics(List.of("a\"$b")).build())
        .hasMessageContaining("is not a NIC");
    assertThatThrownBy(() -> DonauAllocation.read(Source.of("alloc", "ok 1 1\n`x` 1 1\n")))
        .hasMessageStartingWith("alloc:2:");
  }

  @Tag("shellcheck")
  @Test
  void everyScriptPassesShellcheck(@TempDir Path folder) throws Exception {
    Topology node = identified(withPorts(nic -> Port.LinkLayer.INFINIBAND));
    List<String> command = Lists.newArrayList("shellcheck");
    for (Launcher launcher :
        EnumSet.complementOf(
            EnumSet.of(
                Launcher.OPENMPI,
                Launcher.HOSTFILE,
                Launcher.SLURM_HOSTFILE,
                Launcher.COMPOSE,
                Launcher.SYSTEMD_UNIT))) {
      command.add(
          Files.writeString(
                  folder.resolve(launcher + ".sh"), launch(node, DEFAULTS).write(launcher))
              .toString());
    }
    Plan uneven = Workloads.planEvenly(node, PlanRequest.of(9), List.of("a", "b")).planOrThrow();
    for (Launcher launcher :
        List.of(
            Launcher.WRAPPER,
            Launcher.SBATCH,
            Launcher.MPICH,
            Launcher.MPIRUN,
            Launcher.TORCHRUN,
            Launcher.DEEPSPEED,
            Launcher.GROMACS)) {
      command.add(
          Files.writeString(
                  folder.resolve(launcher + "-uneven.sh"),
                  Launch.of(node, uneven, DEFAULTS).write(launcher))
              .toString());
    }

    for (Vendor vendor : Arrays.stream(Vendor.values()).filter(Vendor::canLaunch).toList()) {
      Topology other =
          node.toBuilder()
              .gpus(
                  node.gpus().stream().map(gpu -> gpu.toBuilder().vendor(vendor).build()).toList())
              .build();
      command.add(
          Files.writeString(
                  folder.resolve(vendor + ".sh"), launch(other, DEFAULTS).write(Launcher.WRAPPER))
              .toString());
    }
    Process shellcheck = new ProcessBuilder(command).redirectErrorStream(true).start();

    assertThat(new String(shellcheck.getInputStream().readAllBytes(), UTF_8)).isEmpty();
    assertThat(shellcheck.waitFor()).isZero();
  }

  @ParameterizedTest
  @EnumSource(names = {"WRAPPER", "SRUN", "SBATCH", "MPIRUN", "MPICH", "TORCHRUN", "DEEPSPEED"})
  void aScriptForAHundredThousandRanksIsSmall(Launcher launcher) {
    assertThat(LargeJob.LAUNCH.write(launcher).length()).isLessThan(20_000);
  }

  private static final class LargeJob {
    static final Launch LAUNCH =
        Launch.of(
            DGX1,
            Workloads.planEvenly(DGX1, PlanRequest.of(102_400), HostList.expand("gpu[00001-12800]"))
                .planOrThrow(),
            DEFAULTS);
  }

  @Test
  void mpiexecIsStartedForAHundredThousandRanksWithEveryHost(@TempDir Path folder)
      throws Exception {
    Path mpiexec =
        Files.writeString(folder.resolve("mpiexec"), "#!/bin/sh\necho $2; sed -n '1p;$p;$=' $4\n");
    assertThat(mpiexec.toFile().setExecutable(true)).isTrue();
    Path script =
        Files.writeString(folder.resolve("job.sh"), LargeJob.LAUNCH.write(Launcher.MPICH));

    Process job =
        new ProcessBuilder("env", "MPIEXEC=" + mpiexec, "sh", script.toString(), "true")
            .redirectErrorStream(true)
            .start();

    assertThat(job.getInputStream())
        .asString(UTF_8)
        .isEqualTo("102400\ngpu00001:8\ngpu12800:8\n12800\n");
  }
}
