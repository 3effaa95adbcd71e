package io.topoplan.read;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.Fixtures;
import io.topoplan.PretendSysfs;
import io.topoplan.host.internal.capture.GpuJobs;
import io.topoplan.host.internal.capture.Machine;
import io.topoplan.input.InputException;
import io.topoplan.model.GpuId;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A source shows a job on a GPU, and takes no desktop or daemon for one. */
class GpuUseTest {
  private static final String GPUS =
      "index, pci.bus_id, uuid\n0, 00000000:01:00.0, GPU-a\n1, 00000000:02:00.0, GPU-b\n";

  private static List<Boolean> use(String... texts) throws InputException {
    return Fixtures.parse(texts).gpus().stream().map(gpu -> gpu.inUse().orElse(false)).toList();
  }

  @ParameterizedTest
  @CsvSource({
    "4, 0, Disabled, false",
    "420, 0, Disabled, true",
    "1300, 70, Enabled, false",
    "9000, 0, Enabled, true",
    "600, 0, [N/A], false",
    "600, 99, [N/A], true"
  })
  void byMemoryAndLoad(int mebibytes, int percent, String display, boolean inUse)
      throws InputException {
    assertThat(
            use(
                "index, name, memory.used [MiB], utilization.gpu [%], display_active\n0, T4, "
                    + mebibytes
                    + " MiB, "
                    + percent
                    + " %, "
                    + display
                    + "\n"))
        .containsExactly(inUse);
  }

  @ParameterizedTest
  @CsvSource({
    "C, python, 300, true",
    "G, /usr/lib/xorg/Xorg, 3000, false",
    "C+G, /opt/google/chrome/chrome, 400, false",
    "C+G, blender, 9000, true",
    "C, /usr/bin/nv-hostengine, 500, false",
    "C, nvidia-cuda-mps-server, 30, false",
    "M+C, python, 900, true"
  })
  void byItsProcesses(String type, String name, int mebibytes, boolean inUse)
      throws InputException {
    String xml =
        "<nvidia_smi_log><attached_gpus>1</attached_gpus><gpu"
            + " id=\"00000000:01:00.0\"><processes><process_info><type>%s</type><process_name>%s</process_name><used_memory>%s"
            + " MiB</used_memory></process_info></processes></gpu></nvidia_smi_log>";

    assertThat(use(xml.formatted(type, name, mebibytes))).containsExactly(inUse);
  }

  @Test
  void byTheListOfComputeProcesses() throws InputException {
    String processes =
        "gpu_uuid, pid, process_name\n"
            + "GPU-a, 7, /usr/libexec/gnome-remote-desktop-daemon\n"
            + "GPU-b, 8, python\n";

    assertThat(use(GPUS, processes)).containsExactly(false, true);
    assertThat(use(GPUS + "gpu_bus_id, pid\n00000000:01:00.0, 8\n")).containsExactly(true, false);
    assertThatThrownBy(() -> use("GPU0 GPU1\nGPU0 X SYS\nGPU1 SYS X\n", processes))
        .hasMessageContaining("'GPU-b', which no source names");
  }

  @Test
  void kfdListsTheProcessesOfAmdsGpus(@TempDir Path root) throws IOException {
    PretendSysfs sysfs = new PretendSysfs(root);
    for (int gpu = 0; gpu < 2; gpu++) {
      sysfs.amdGpu("c0/c0:0" + gpu + ".0/c" + (gpu + 1) + ":00.0", 0);
      sysfs.file(
          "sys/class/kfd/kfd/topology/nodes/" + (1 - gpu) + "/properties",
          "simd_count 440\nlocation_id " + (0xc1 + gpu) * 256 + "\ndomain 0");
      sysfs.file("sys/class/kfd/kfd/topology/nodes/" + (1 - gpu) + "/gpu_id", "5" + gpu);
      sysfs.file("sys/class/kfd/kfd/proc/77/vram_5" + gpu, gpu == 1 ? "4096" : "0");
    }

    assertThat(GpuJobs.onAmd(new Machine(root, "", "", Duration.ofSeconds(9)), sysfs.read()))
        .isEqualTo(Map.of(new GpuId(0), List.of(), new GpuId(1), List.of(77L)));
  }
}
