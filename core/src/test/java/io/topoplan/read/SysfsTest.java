package io.topoplan.read;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.PretendSysfs;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.Assumption;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DeviceMinor;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.GpuId;
import io.topoplan.model.PcieLink;
import io.topoplan.model.Port;
import io.topoplan.model.Topology;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SysfsTest {
  @TempDir Path folder;
  private PretendSysfs sysfs;

  @BeforeEach
  void makeNode() throws IOException {
    sysfs = new PretendSysfs(folder.resolve("node"));
  }

  private static String matrix(String cell, String... affinities) {
    StringBuilder text =
        new StringBuilder(
            IntStream.range(0, affinities.length).mapToObj(i -> "GPU" + i).collect(joining(" ")));
    text.append(" CPU Affinity NUMA Affinity\n");
    for (int i = 0; i < affinities.length; i++) {
      text.append(
          "GPU"
              + i
              + (" " + cell).repeat(i)
              + " X"
              + (" " + cell).repeat(affinities.length - i - 1)
              + " "
              + affinities[i]
              + "\n");
    }
    return text.toString();
  }

  private Topology with(String... texts) throws InputException {
    List<Source> sources = new ArrayList<>(List.of(Source.read(sysfs.root)));
    Arrays.stream(texts).forEach(text -> sources.add(Source.of("pasted.txt", text)));
    return TopologyReader.read(sources);
  }

  @Test
  void derivesEveryPathClassFromTheTree() throws IOException {
    sysfs.gpu("10/10:01.0/11:00.0/12:00.0/13:00.0", 0);
    sysfs.gpu("10/10:01.0/11:00.0/12:01.0/14:00.0", 0);
    sysfs.gpu("10/10:01.0/11:00.0/12:02.0/15:00.0/16:00.0/17:00.0", 0);
    sysfs.gpu("10/10:02.0/18:00.0", 0);
    sysfs.gpu("20/20:01.0/21:00.0", 0);
    sysfs.gpu("80/80:01.0/81:00.0", 1);

    assertThat(sysfs.read().paths().subList(0, 5))
        .map(DevicePath::label)
        .containsExactly("PIX", "PXB", "PHB", "NODE", "SYS");
  }

  @Test
  void aLinkIsAsGoodAsItsWeakerEndAndIdlingDoesNotCount() throws IOException {
    String gpu = sysfs.gpu("10/10:01.0/11:00.0", 0);
    sysfs.gpu("10/10:02.0/12:00.0", 0);
    sysfs.file(gpu + "/max_link_speed", "32.0 GT/s PCIe");
    sysfs.file(gpu + "/current_link_speed", "2.5 GT/s PCIe");
    sysfs.file(gpu + "/max_link_width", "16");
    sysfs.file(gpu + "/current_link_width", "4");
    sysfs.file(gpu + "/../max_link_speed", "16 GT/s");

    Topology node = sysfs.read();

    assertThat(node.gpus().get(0).pcieLink()).contains(PcieLink.of(4, 16, 4));
    assertThat(node.paths().get(0).healthPercent()).isEqualTo(25);
    assertThat(node.paths().get(0).gigabytesPerSecond()).contains(7.875);
  }

  @Test
  void readsPortsBondsAndVirtualFunctionsAndPlansWithWhatIsUp() throws IOException {
    sysfs.gpu("10/10:01.0/11:00.0", 0);
    String down = sysfs.nic("10/10:02.0/12:00.0", 0);
    sysfs.file(down + "/infiniband/mlx5_0/ports/1/state", "1: DOWN");
    String far = sysfs.nic("80/80:02.0/82:00.0", 1);
    sysfs.file(far + "/infiniband/mlx5_bond_0/ports/1/state", "4: ACTIVE");
    sysfs.file(far + "/infiniband/mlx5_bond_0/ports/1/rate", "200 Gb/sec (4X HDR)");
    sysfs.file(far + "/infiniband/mlx5_bond_0/ports/1/link_layer", "Ethernet");
    sysfs.file(far + "/net/eth2/bonding_slave/state", "active");
    sysfs.file("sys/devices/virtual/net/bond0/type", "1");
    sysfs.link(far + "/net/eth2/master", "/sys/devices/virtual/net/bond0");
    String virtual = sysfs.nic("10/10:02.0/12:00.2", 0);
    sysfs.link(virtual + "/physfn", "../0000:12:00.0");
    sysfs.file(virtual + "/infiniband/mlx5_5/ports/1/state", "4: ACTIVE");

    Topology node = sysfs.read();

    assertThat(node.nics())
        .map(nic -> nic.label() + " " + nic.down() + " " + nic.virtualFunction())
        .containsExactly("mlx5_0 true false", "mlx5_5 false true", "mlx5_bond_0 false false");
    assertThat(node.nics().get(2).bond()).contains("bond0");
    assertThat(node.nics().get(2).ports())
        .containsExactly(
            Port.of(
                "mlx5_bond_0",
                1,
                Optional.of(Port.LinkLayer.ETHERNET),
                Optional.of(true),
                Optional.of(200.0)));
    assertThat(Planner.of(node).plan(PlanRequest.of(1)).planOrThrow().ranks().get(0).nics())
        .containsExactly("mlx5_bond_0");
  }

  @Test
  void aContainerIsNoticedAndPlansKeepInsideIt() throws IOException {
    sysfs.withFourGpus();
    sysfs.file("proc/mounts", "cgroup2 /sys/fs/cgroup cgroup2 rw 0 0");
    sysfs.file("proc/self/cgroup", "0::/job/step");
    sysfs.file("sys/fs/cgroup/job/cpuset.cpus.effective", "4-5,12-13");
    sysfs.file(
        "proc/driver/nvidia/gpus/0000:84:00.0/information",
        "Model: \t A100\nBus Location: \t 0000:84:00.0\nDevice Minor: \t 1");

    Topology node = sysfs.read();

    assertThat(node.diagnostics())
        .map(Diagnostic::kind)
        .containsExactly(Diagnostic.Kind.CONFINED, Diagnostic.Kind.PARTIAL_VIEW);
    assertThat(Planner.of(node).plan(PlanRequest.builder().build()).planOrThrow().ranks())
        .map(rank -> rank.gpus() + " " + rank.cpus().orElseThrow())
        .containsExactly("[GPU3] 4-5,12-13");
    assertThat(node.gpus().get(3).minor()).contains(new DeviceMinor(1));
  }

  @Test
  void aMatrixJoinsInPciOrderUnlessTheDriverSaysWhichIsWhich() throws Exception {
    sysfs.withFourGpus();
    String matrix = matrix("NV4", "0-3 0", "0-3 0", "4-7 1", "4-7 1");
    String query =
        "index, pci.bus_id\n"
            + "0, 00000000:23:00.0\n"
            + "1, 00000000:24:00.0\n"
            + "2, 00000000:83:00.0\n"
            + "3, 00000000:84:00.0\n";

    assertThat(with(matrix).paths())
        .map(path -> path.label() + " " + path.pcieClass().orElseThrow())
        .startsWith("NV4 PIX", "NV4 SYS");
    assertThat(with(matrix).assumptionsAbout(Assumption.Fact.GPU_ORDER)).hasSize(1);
    assertThat(with(matrix, query).assumptionsAbout(Assumption.Fact.GPU_ORDER)).isEmpty();
  }

  @Test
  void aMatrixOfSomeGpusIsAPartialViewUntilTheirAddressesAreGiven() throws Exception {
    sysfs.withFourGpus();
    String matrix = matrix("NV4", "4-7 1", "4-7 1");

    assertThat(with(matrix).paths()).noneMatch(path -> path.links() > 0);
    assertThat(with(matrix).diagnostics().get(0).text())
        .contains("2 of the 4 GPUs", "nvidia-smi --query-gpu=index,pci.bus_id --format=csv");
    assertThat(
            with(matrix, "0, 00000000:83:00.0\n1, 00000000:84:00.0\n")
                .path(new GpuId(2), new GpuId(3))
                .label())
        .isEqualTo("NV4");
  }

  @Test
  void gpusThatCannotBeThoseOnTheBusAreRefused() throws IOException {
    sysfs.withFourGpus();

    assertThatThrownBy(() -> with(matrix("SYS", "4-7 1", "4-7 1", "0-3 0", "0-3 0")))
        .hasMessageContaining("pasted.txt:2: GPU0 is on NUMA node 1")
        .hasMessageContaining("on NUMA node 0 at 0000:23:00.0");
    assertThatThrownBy(() -> with(matrix("SYS", "0 0", "0 0", "0 0", "0 0", "0 0")))
        .hasMessageContaining("there are 5 GPUs");
    assertThatThrownBy(() -> with("index, pci.bus_id\n0, 00000000:99:00.0\n"))
        .hasMessageContaining("pasted.txt:2: there is a GPU at 0000:99:00.0");
  }

  @Test
  void aDisagreementIsReportedAndTheMatrixWins() throws Exception {
    sysfs.withFourGpus();

    Topology node = with(matrix("PHB", "0-3 0", "0-3 0", "4-7 1", "4-7 1"));

    assertThat(node.paths().get(0).label()).isEqualTo("PHB");
    assertThat(node.diagnostics())
        .contains(
            Diagnostic.of(
                Diagnostic.Kind.DISAGREEMENT,
                "The path from GPU0 to GPU1 is PHB in pasted.txt and PIX in sysfs; the first was"
                    + " used."));
  }

  @Test
  void whereTheKernelDoesNotKnowTheNodeTheMatrixTells() throws Exception {
    sysfs.gpu("00/00:05.0", -1);

    assertThat(sysfs.read().gpus().get(0).numaNode()).isEmpty();
    assertThat(with(matrix("", "4-5 1")).gpus().get(0).cpus()).contains(CpuSet.parse("4-7,12-15"));
  }

  @Test
  void noLinkLeadsOutOfASnapshot() throws IOException {
    Path secret = Files.writeString(folder.resolve("secret"), "outside");
    for (String target : List.of(secret.toString(), "../../../../secret", "hostname")) {
      sysfs.link("proc/sys/kernel/hostname", target);

      assertThat(sysfs.read().hostName()).isEmpty();
    }
  }

  @Test
  void aDamagedFileIsNamed() throws IOException {
    sysfs.file("sys/devices/system/node/node1/cpulist", "4-x");

    assertThatThrownBy(this::with)
        .hasMessageContaining("node/sys/devices/system/node/node1/cpulist:1: '4-x' is not a list");
  }
}
