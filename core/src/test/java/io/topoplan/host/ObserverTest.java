package io.topoplan.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.host.internal.capture.Capture;
import io.topoplan.host.internal.capture.Machine;
import io.topoplan.input.Source;
import io.topoplan.json.internal.ObservationsCodec;
import io.topoplan.json.internal.ObservedProcess;
import io.topoplan.model.NumaId;
import io.topoplan.read.internal.source.FolderReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Observes a pretended procfs; the emulated machine's tests observe a real one. */
class ObserverTest {
  @TempDir Path root;

  private void write(String path, String text) throws IOException {
    Files.createDirectories(root.resolve("proc/" + path).getParent());
    Files.writeString(root.resolve("proc/" + path), text);
  }

  private Source observe(Long... pids) {
    return new Machine(root, "libnothing.so", "", Duration.ofSeconds(30)).observe(Set.of(pids));
  }

  @Test
  void keepsOnlyWhatTheRulesNeed() throws Exception {
    write("7/status", "Name:\tpython\nPPid:\t1\n");
    write("7/task/7/status", "Name:\tpython\nState:\tS\nCpus_allowed_list:\t0-3\n");
    write("../sys/devices/system/cpu/online", "0-1\n");
    write("7/environ", "HF_TOKEN=secret\0LOCAL_RANK=1\0");
    write("7/cgroup", "0::/system.slice/slurmstepd.scope/job_42/step_0\n");
    write(
        "7/numa_maps",
        """
        55 default anon=10 dirty=10 N0=4 N1=6 kernelpagesize_kB=4
        56 default file=/usr/lib/libcuda.so anon=1 N0=500 kernelpagesize_kB=4
        57 interleave:0-1 anon=8 N0=4 N1=4 kernelpagesize_kB=4
        58 default file=/anon_hugepage huge anon=1 N1=1 kernelpagesize_kB=2048
        59 default file=/dev/zero\\040(deleted) dirty=3 N0=3 kernelpagesize_kB=4
        """);
    Files.createSymbolicLink(
        Files.createDirectory(root.resolve("proc/7/fd")).resolve("9"), Path.of("/dev/nvidia2"));
    write("8/status", "Name:\tsshd\nPPid:\t1\n");

    Source observed = observe();

    assertThat(observed.text()).doesNotContain("secret", "sshd");
    ObservedProcess process = ObservationsCodec.read(observed).processes().get(7L);
    assertThat(process.job()).hasValue("42");
    assertThat(process.threads().get(0).cpus()).hasToString("0-1");
    assertThat(process.devices()).containsExactly("/dev/nvidia2");
    assertThat(process.environment()).isEqualTo(Map.of("LOCAL_RANK", "1"));
    assertThat(process.privateBytes())
        .contains(Map.of(new NumaId(0), 7L << 12, new NumaId(1), (6L << 12) + (2 << 20)));
  }

  @Test
  void aCgroupWithoutTheJobsNumberHasThatOfItsStepDaemon() throws Exception {
    String step = "0::/system.slice/slurmstepd.scope/s8FXJCCS3F9Z00/step_0/";
    write("6/status", "Name:\tslurmstepd\nPPid:\t1\n");
    write("6/cmdline", "slurmstepd: [42.0]\0");
    write("6/cgroup", step + "slurm\n");
    write("7/status", "Name:\tpython\nPPid:\t6\n");
    write("7/task/7/status", "Name:\tpython\nState:\tS\nCpus_allowed_list:\t0-3\n");
    write("7/cgroup", step + "user/task_0\n");

    assertThat(ObservationsCodec.read(observe(7L)).processes().get(7L).job()).hasValue("42");
  }

  @Test
  void aCaptureOfOneProcessHoldsNoOtherJobAndNoAncestor() throws Exception {
    Files.createDirectories(root.resolve("sys/devices/system/cpu/cpu0"));
    for (String process : List.of("5 1 shell", "7 5 mine", "8 7 worker", "9 1 theirs")) {
      String[] words = process.split(" ");
      write(words[0] + "/status", "Name:\t" + words[2] + "\nPPid:\t" + words[1] + "\n");
      write(
          words[0] + "/task/" + words[0] + "/status",
          "Name:\tt\nState:\tS\nCpus_allowed_list:\t0\n");
      write(words[0] + "/environ", "LOCAL_RANK=0\0");
    }
    Machine host = new Machine(root, "libnothing.so", "", Duration.ofSeconds(30));

    assertThat(pidsIn(host.captureWithOnly(Set.of(7L)))).containsExactly(7L, 8L);
    assertThat(pidsIn(host.captureWithProcesses(Set.of(7L)))).containsExactly(5L, 7L, 8L, 9L);
    assertThatThrownBy(() -> host.captureWithOnly(Set.of(6L)))
        .hasMessageStartingWith("process 6: does not exist");
  }

  private static Set<Long> pidsIn(Capture capture) throws Exception {
    ByteArrayOutputStream archive = new ByteArrayOutputStream();
    capture.writeTo(archive);
    Source source = Source.read("capture", new ByteArrayInputStream(archive.toByteArray()));
    return ObservationsCodec.read(FolderReader.observations(source).orElseThrow())
        .processes()
        .keySet();
  }

  @Test
  void aProcessThatEndsMeanwhileIsNoted() throws Exception {
    write("7/status", "Name:\tpython\nPPid:\t1\n");
    assertThat(ObservationsCodec.read(observe(7L)).notes())
        .containsExactly("The processes 7 ended while they were being read.");
  }
}
