package io.topoplan.host;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.PretendSysfs;
import io.topoplan.host.internal.capture.Machine;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Gpu;
import io.topoplan.model.Topology;
import io.topoplan.read.TopologyReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HostTest {
  private static final String QUERY =
      "echo 'index, pci.bus_id'; echo '0, 00000000:23:00.0'; echo '1, 00000000:24:00.0'; echo '2,"
          + " 00000000:83:00.0'; echo '3, 00000000:84:00.0'";
  private static final String TOPO =
      "printf 'GPU0 GPU1 GPU2 GPU3\\n"
          + "GPU0 X NV4 SYS SYS\\n"
          + "GPU1 NV4 X SYS SYS\\n"
          + "GPU2 SYS SYS X NV4\\n"
          + "GPU3 SYS SYS NV4 X\\n"
          + "'";
  private static final String XML =
      "printf '<nvidia_smi_log>\\n"
          + "'; i=7; for b in 23 24 83 84; do i=$((i-1)); printf '<gpu id=\"0000:%s:00.0\">\\n"
          + "<serial>1324SECRET</serial>\\n"
          + "<minor_number>%s</minor_number>\\n"
          + "</gpu>\\n"
          + "' $b $i; done; echo '</nvidia_smi_log>'";

  @TempDir Path folder;
  private PretendSysfs sysfs;

  @BeforeEach
  void makeNode() throws IOException {
    sysfs = new PretendSysfs(folder.resolve("root")).withFourGpus();
  }

  private Machine host() {
    return new Machine(
        sysfs.root, "libnot-installed.so.1", folder.toString(), Duration.ofSeconds(30));
  }

  private void installSmi(String script) throws IOException {
    Path program = Files.writeString(folder.resolve("nvidia-smi"), "#!/bin/sh\n" + script + "\n");
    assertThat(program.toFile().setExecutable(true)).isTrue();
  }

  private void installSmi(String query, String topo) throws IOException {
    installSmi(
        "case \"$*\" in --query*) "
            + query
            + ";; 'topo -m') "
            + topo
            + ";; '-q -x') "
            + XML
            + ";; esac");
  }

  private static List<String> said(Topology node) {
    return node.diagnostics().stream().map(Diagnostic::text).toList();
  }

  @Test
  void withNoDriverItReadsSysfsAndSaysSo() throws InputException {
    Topology node = host().capture().topology();

    assertThat(node.gpus()).hasSize(4).allMatch(Gpu::usable);
    assertThat(said(node))
        .containsExactly(
            "Neither NVML nor nvidia-smi could be used; the machine was read from sysfs alone.");
  }

  @Test
  void withoutNvmlItAsksNvidiaSmi() throws Exception {
    installSmi(QUERY, TOPO);

    Topology node = host().capture().topology();

    assertThat(node.paths().get(0).label()).isEqualTo("NV4");
    assertThat(node.gpus())
        .map(gpu -> gpu.minor().orElseThrow().number())
        .containsExactly(6, 5, 4, 3);
    assertThat(said(node)).containsExactly("NVIDIA's GPUs were read through nvidia-smi.");
  }

  @Test
  void withoutNvmlItAsksNvidiaSmiForMigInstances() throws Exception {
    String list =
        "for i in 0 1 2 3; do echo \"GPU $i: A100 (UUID: GPU-x)\"; done;"
            + " echo '  MIG 7g.40gb Device 0: (UUID: MIG-x)'";
    installSmi("case \"$*\" in --query*) " + QUERY + ";; -L) " + list + ";; esac");

    assertThat(host().capture().topology().gpus())
        .map(gpu -> gpu.migInstances().orElseThrow().size())
        .containsExactly(0, 0, 0, 1);
  }

  @Test
  void aHungNvidiaSmiIsKilledAndNotAskedAgain() throws Exception {
    installSmi("echo $$ >> " + folder.resolve("pids") + "; exec sleep 600");

    Topology node = host().withTimeLimit(Duration.ofSeconds(3)).capture().topology();

    assertThat(node.gpus()).hasSize(4);
    assertThat(said(node)).contains("`nvidia-smi --query-gpu` did not answer within 3 s.");
    List<String> pids = Files.readAllLines(folder.resolve("pids"));
    assertThat(pids).hasSize(1);
    ProcessHandle.of(Long.parseLong(pids.get(0)))
        .ifPresent(process -> assertThat(process.onExit()).succeedsWithin(Duration.ofSeconds(30)));
  }

  @Test
  void aFailingNvidiaSmiIsQuotedOnce() throws Exception {
    installSmi("echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18");

    assertThat(host().capture().topology().diagnostics())
        .filteredOn(diagnostic -> diagnostic.kind() == Diagnostic.Kind.FAULT)
        .map(Diagnostic::text)
        .containsExactly(
            "nvidia-smi failed: Failed to initialize NVML: Driver/library version mismatch");
  }

  @Test
  void oneLostGpuDoesNotHideTheOthers() throws Exception {
    installSmi(
        QUERY.replace(
                "1, 00000000:24:00.0",
                "Unable to determine the device handle for GPU1: Unknown Error")
            + "; exit 15",
        "exit 15");

    assertThat(host().capture().topology().gpus())
        .map(Gpu::usable)
        .containsExactly(true, false, true, true);
  }

  @Test
  void outputThatCannotBeReadIsSetAside() throws Exception {
    installSmi(QUERY, TOPO.replace("GPU1 NV4", "GPU1 NV2"));

    assertThat(said(host().capture().topology()))
        .anyMatch(
            text -> text.startsWith("nvidia-smi-topo.txt was not used: the matrix is asymmetric"));
  }

  @Test
  void goodOutputIsAskedForOnce() throws Exception {
    installSmi("echo asked >> " + folder.resolve("calls") + "; " + QUERY, TOPO);

    host().capture().topology();

    assertThat(Files.readAllLines(folder.resolve("calls"))).hasSize(1);
  }

  @Test
  void theOutputAfterABadOneIsStillUsed() throws Exception {
    installSmi(QUERY, TOPO.replace("GPU1 NV4", "GPU1 NV2"));

    assertThat(host().capture().topology().gpus())
        .map(gpu -> gpu.minor().orElseThrow().number())
        .containsExactly(6, 5, 4, 3);
  }

  @Test
  void theArchiveShowsAsTheLiveMachineAndKeepsNoSecrets() throws Exception {
    installSmi(QUERY, TOPO);
    String nic = sysfs.nic("20/20:01.0/25:00.0", 0);
    sysfs.file(nic + "/net/eth0/address", "SECRET");
    sysfs.file(nic + "/net/eth0/operstate", "up");
    sysfs.file(nic + "/net/enx00aabbccddee/operstate", "up");
    sysfs.file(nic + "/infiniband/mlx5_0/node_guid", "SECRET");
    sysfs.file(nic + "/vpd", "SECRET");
    sysfs.file("sys/class/dmi/id/product_serial", "SECRET");
    sysfs.file("proc/mounts", "SECRET:/home /home nfs rw 0 0\nnone /sys/fs/cgroup cgroup2 rw 0 0");
    ByteArrayOutputStream archive = new ByteArrayOutputStream();

    host().capture().writeTo(archive);

    Topology stored =
        TopologyReader.read(
            List.of(Source.read("gpu01.tar.gz", new ByteArrayInputStream(archive.toByteArray()))));
    assertThat(stored).isEqualTo(host().capture().topology());
    assertThat(stored.nics()).isEqualTo(sysfs.read().nics());
    assertThat(
            new String(
                new GZIPInputStream(new ByteArrayInputStream(archive.toByteArray())).readAllBytes(),
                ISO_8859_1))
        .contains("cgroup2")
        .doesNotContain("SECRET", "00aabbccddee");
  }

  @Test
  void amdSmiIsAskedWhereRocmSmiIsGone() throws Exception {
    PretendSysfs amd = new PretendSysfs(folder.resolve("amd"));
    amd.amdGpu("10/10:01.0/11:00.0", 0);
    amd.amdGpu("20/20:01.0/21:00.0", 0);
    String table =
        "LINK TYPE TABLE:\n"
            + "0000:11:00.0 0000:21:00.0\n"
            + "0000:11:00.0 SELF XGMI\n"
            + "0000:21:00.0 XGMI SELF";
    Path program =
        Files.writeString(folder.resolve("amd-smi"), "#!/bin/sh\necho '" + table + "'\n");
    assertThat(program.toFile().setExecutable(true)).isTrue();

    Topology node =
        new Machine(amd.root, "none", folder.toString(), Duration.ofSeconds(30))
            .capture()
            .topology();

    assertThat(node.paths()).map(DevicePath::label).containsExactly("XGMI");
  }

  @Test
  void aMachineWithoutSysfsSaysWhatToDo() {
    assertThatThrownBy(
            () -> new Machine(folder, "none", "", Duration.ofSeconds(1)).capture().topology())
        .hasMessageContaining("name a SOURCE");
  }
}
