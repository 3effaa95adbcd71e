package io.topoplan.launch;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import io.topoplan.Fixtures;
import io.topoplan.PretendSysfs;
import io.topoplan.launch.internal.env.GrantedGpus;
import io.topoplan.launch.internal.env.JobEnvironment;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import io.topoplan.plan.Rank;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Each runtime is given its own numbers for the plan's GPUs. */
class DeviceNumbersTest {
  private static final LaunchOptions DEFAULTS = LaunchOptions.builder().build();
  private static final String KFD = "sys/class/kfd/kfd/topology/nodes/";

  @TempDir Path folder;

  private static Launch launch(Topology node, PlanRequest request) {
    return Launch.of(node, Planner.of(node).plan(request).planOrThrow(), DEFAULTS);
  }

  /** Returns three AMD GPUs, whose KFD nodes are in the reverse of PCI order. */
  private Topology reversed() throws IOException {
    PretendSysfs sysfs = new PretendSysfs(folder);
    sysfs.file(KFD + "0/properties", "simd_count 0\nlocation_id 0\ndomain 0");
    for (int gpu = 0; gpu < 3; gpu++) {
      sysfs.file(
          sysfs.amdGpu("c0/c0:0" + gpu + ".0/c" + (gpu + 1) + ":00.0", 0) + "/device", "0x7408");
      sysfs.file(
          KFD + (3 - gpu) + "/properties",
          "simd_count 440\nunique_id "
              + (160 + gpu)
              + "\nlocation_id "
              + (0xc1 + gpu) * 256
              + "\ndomain 0");
    }
    return sysfs.read();
  }

  private static List<GpuId> granted(Topology node, String... variables) {
    return GrantedGpus.of(
            new JobEnvironment(
                Splitter.on(' ').withKeyValueSeparator('=').split(String.join(" ", variables))),
            node)
        .gpus();
  }

  /**
   * Runs a wrapper with this test's folder in place of the root, and returns the list that it sets.
   */
  private String listOfWrapper(Topology node, GpuId gpu, String variable, String environment)
      throws Exception {
    Plan plan = Plan.builder(List.of(Rank.builder(0).gpus(List.of(gpu)).build())).build();
    String script =
        Launch.of(node, plan, DEFAULTS)
            .write(Launcher.WRAPPER)
            .replace("/sys/class/kfd", folder + "/sys/class/kfd")
            .replace("/dev/davinci", folder + "/davinci");
    Files.writeString(folder.resolve("wrapper.sh"), script);
    Process shell =
        new ProcessBuilder("sh", "-c", environment + " sh wrapper.sh printenv " + variable)
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .start();
    return new String(shell.getInputStream().readAllBytes(), StandardCharsets.UTF_8).strip();
  }

  @Test
  void rocmCountsKfdNodes() throws IOException {
    Topology node = reversed();

    assertThat(granted(node, "ROCR_VISIBLE_DEVICES=0")).isEqualTo(GpuId.listOf(2));
    assertThat(granted(node, "ROCR_VISIBLE_DEVICES=GPU-00000000000000a1"))
        .isEqualTo(GpuId.listOf(1));
    assertThat(granted(node, "ROCR_VISIBLE_DEVICES=1,2", "HIP_VISIBLE_DEVICES=1"))
        .isEqualTo(GpuId.listOf(0));
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void theWrapperAsksKfdOnTheHostWhereItRuns() throws Exception {
    Topology node = reversed();

    assertThat(listOfWrapper(node, new GpuId(0), "ROCR_VISIBLE_DEVICES", "")).isEqualTo("2");
    assertThat(listOfWrapper(node, new GpuId(0), "ROCR_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES=0"))
        .contains("which ROCm calls 2, but the job has '0'");
  }

  @Test
  @Tag("corpus")
  void eachSocketOfAPartitionedMachineGetsARank() {
    Topology node = Fixtures.read(Fixtures.corpus("hwloc/mi300a-4apu-cpx-v2.xml"));

    assertThat(
            launch(node, PlanRequest.of(4)).environment(0).get("ROCR_VISIBLE_DEVICES").split(","))
        .containsExactlyInAnyOrder("0", "6", "12", "18");
  }

  @Test
  @Tag("corpus")
  @EnabledOnOs(OS.LINUX)
  void ascendCountsTheDevicesOfItsContainer() throws Exception {
    Topology node = Fixtures.read(Fixtures.corpus("npu-smi/ascend-npu3-npu5-only.txt"));
    Files.createFile(folder.resolve("davinci3"));
    Files.createFile(folder.resolve("davinci5"));

    assertThat(launch(node, PlanRequest.of(2)).environment(0))
        .containsEntry("ASCEND_RT_VISIBLE_DEVICES", "0,1");
    assertThat(granted(node, "ASCEND_RT_VISIBLE_DEVICES=1")).isEqualTo(GpuId.listOf(5));
    assertThat(listOfWrapper(node, new GpuId(5), "ASCEND_RT_VISIBLE_DEVICES", "")).isEqualTo("1");
  }
}
