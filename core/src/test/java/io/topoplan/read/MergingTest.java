package io.topoplan.read;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.json.TopologyJson;
import io.topoplan.model.Assumption;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DeviceMinor;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Junction;
import io.topoplan.model.NumaId;
import io.topoplan.model.PciAddress;
import io.topoplan.model.PcieLink;
import io.topoplan.model.Topology;
import io.topoplan.render.TextReports;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MergingTest {
  private static final Path H100 = Fixtures.TESTDATA.resolve("h100-vm");
  private static final String PAIR = "GPU0 GPU1 CPU Affinity\nGPU0 X NV4 0-7\nGPU1 NV4 X 0-7\n";

  @Test
  void everySourceOfARealH100GivesOneGpuInAnyOrder() throws Exception {
    List<Source> sources = new ArrayList<>();
    try (Stream<Path> files = Files.list(H100)) {
      for (Path file : files.toList()) {
        sources.add(Source.read(file));
      }
    }

    Topology node = TopologyReader.read(sources);

    assertThat(node.gpus())
        .containsExactly(
            Gpu.builder(new GpuId(0))
                .model("NVIDIA H100 80GB HBM3")
                .memoryBytes(81_559L << 20)
                .uuid("GPU-00000000-0000-4000-8000-000000000001")
                .pci(PciAddress.parse("00:06.0"))
                .pcieLink(PcieLink.of(5, 16, 16))
                .minor(new DeviceMinor(0))
                .numaNode(new NumaId(0))
                .cpus(CpuSet.parse("0-15"))
                .cpusComplete(true)
                .migEnabled(false)
                .vbios("96.00.DA.00.0C")
                .persistenceMode(true)
                .build());
    assertThat(node.diagnostics())
        .allMatch(diagnostic -> diagnostic.text().contains("nvlink-status.txt is empty"));
    assertThat(Fixtures.read(H100).gpus()).isEqualTo(node.gpus());
    for (int seed = 0; seed < 10; seed++) {
      Collections.shuffle(sources, new Random(seed));
      assertThat(TopologyReader.read(sources)).isEqualTo(node);
    }
  }

  @Test
  void aStoredTopologyKeepsItsGpusFieldsWhenMerged() throws Exception {
    Topology node = Fixtures.read(H100);
    Source stored = Source.of("stored", TopologyJson.write(node));

    Topology merged = TopologyReader.read(List.of(stored, Source.read(H100.resolve("lscpu.txt"))));

    assertThat(merged.gpus()).isEqualTo(node.gpus());
  }

  @Test
  void anNvSwitchThatOnlyAMatrixImpliesIsMarkedAsInferred() throws Exception {
    Topology node = Fixtures.matrix("dgx-a100");
    Source stored = Source.of("stored", TopologyJson.write(node));
    Source lscpu = Source.read(Fixtures.TESTDATA.resolve("machines/dgx-a100.lscpu.txt"));
    Junction nvSwitch = new Junction(Junction.Kind.FABRIC_SWITCH, 0, /* inferred= */ true);

    assertThat(node.graph().degreeOf(nvSwitch)).isEqualTo(8);
    assertThat(TopologyJson.read(stored)).isEqualTo(node);
    assertThat(TopologyReader.read(List.of(stored, lscpu)).graph().degreeOf(nvSwitch)).isEqualTo(8);
  }

  @Test
  void sysfsAndHwlocOfOneMachineAgree() {
    Topology sysfs = Fixtures.read(Fixtures.TESTDATA.resolve("machines/qemu-2s4c2t-4gpu.tar.gz"));
    Topology hwloc = Fixtures.read(Fixtures.TESTDATA.resolve("machines/qemu-2s4c2t-4gpu.xml"));

    assertThat(hwloc.cpus()).isEqualTo(sysfs.cpus());
    assertThat(TextReports.plain().matrix(hwloc)).isEqualTo(TextReports.plain().matrix(sysfs));
  }

  @Test
  void linkStatusGivesTheRateAndP2pTheAccess() throws InputException {
    String status = "GPU 0: A6000 (UUID: GPU-x)\n Link 0: 14.062 GB/s\n Link 1: <inactive>\n";

    Topology node = Fixtures.parse(PAIR, status, " GPU0 GPU1\n GPU0 X OK\n GPU1 CNS X\n");

    assertThat(node.paths().get(0).gigabytesPerSecond()).contains(4 * 14.062);
    assertThat(node.paths().get(0).bandwidthAssumed()).isFalse();
    assertThat(node.paths().get(0).peerAccess()).contains(false);
    assertThat(node.diagnostics())
        .map(Diagnostic::text)
        .containsExactly("NVLinks inactive on GPU0: 1.");
  }

  @Test
  void theTableOfAnotherCapabilityIsNotTakenForPeerAccess() throws InputException {
    assertThat(
            Fixtures.parse(PAIR, "$ nvidia-smi topo -p2p a\n GPU0 GPU1\n GPU0 X NS\n GPU1 NS X\n")
                .paths()
                .get(0)
                .peerAccess())
        .isEmpty();
  }

  @Test
  void aModelTellsTheGenerationOfItsLinks() throws InputException {
    Topology node = Fixtures.parse(PAIR, "index, name\n0, NVIDIA B200\n1, NVIDIA B200\n");

    assertThat(node.paths().get(0).gigabytesPerSecond()).contains(200.0);
    assertThat(node.assumptionsAbout(Assumption.Fact.FABRIC_BANDWIDTH)).isEmpty();
  }

  @Test
  void aGpuWhoseLinksAreAllDownOrThatIsSplitHasNoNvlinkToOffer() throws InputException {
    String gpu = "GPU 0: A100 (UUID: GPU-x)\n";

    assertThat(Fixtures.parse(PAIR, gpu + " Link 0: <inactive>\n").paths().get(0).links()).isZero();
    assertThat(
            Fixtures.parse(PAIR, gpu + "  MIG 3g.20gb Device 0: (UUID: MIG-x)\n")
                .paths()
                .get(0)
                .peerAccess())
        .contains(false);
  }

  @Test
  void aGpuThatAQueryHasLostIsNotUsable() throws InputException {
    Topology node =
        Fixtures.parse(
            PAIR,
            "index, pci.bus_id\n"
                + "Unable to determine the device handle for GPU0: Unknown Error\n"
                + "1, 0000:07:00.0\n");

    assertThat(node.gpus()).map(Gpu::usable).containsExactly(false, true);
  }

  @Test
  void twoUuidsAtOneAddressAreTwoMachines() {
    assertThatThrownBy(
            () ->
                Fixtures.parse(
                    "pci.bus_id, uuid\n0000:01:00.0, GPU-a\n",
                    "uuid;pci.bus_id\n\"GPU-b\";00000000:01:00.0\n"))
        .hasMessageStartingWith("b.txt:2: the GPU at 0000:01:00.0 is GPU-b, but a.txt:1 has GPU-a");
  }

  @Test
  void hwlocGivesCpusToTheOrdinaryNodeAndNotToTheMemoryBesideIt() throws InputException {
    Topology node =
        Fixtures.parse(
            """
            <topology version="2.0"><object type="Machine" cpuset="0x3" complete_cpuset="0x3">
            <object type="NUMANode" os_index="0" subtype="MCDRAM" cpuset="0x3"/>
            <object type="NUMANode" os_index="1" cpuset="0x3"/>
            <object type="PU" os_index="0"/><object type="PU" os_index="1"/></object></topology>
            """);

    assertThat(node.numaNodes())
        .map(numa -> numa.cpus().orElseThrow().toString())
        .containsExactly("", "0-1");
  }

  @Test
  void aFleetNamesEachNodeAfterItsFiles(@TempDir Path folder) throws Exception {
    Files.copy(Fixtures.matrixFile("dgx2"), folder.resolve("n2.rack1.txt"));
    Files.copy(Fixtures.lscpuFile("dgx2"), folder.resolve("n2.rack1.lscpu.txt"));
    Files.copy(H100.resolve("sysfs.tar.gz"), folder.resolve("n1.tar.gz"));
    Files.copy(H100.resolve("topo-m.txt"), folder.resolve("n1.matrix"));
    Files.writeString(folder.resolve(".n3.tar.gz.draft"), "being written");

    Fleet fleet = Fleet.in(folder);

    assertThat(fleet.hosts()).containsExactly("n1", "n2.rack1");
    assertThat(fleet.read("n2.rack1"))
        .isEqualTo(Fixtures.machine("dgx2").toBuilder().hostName("n2.rack1").build());
  }
}
