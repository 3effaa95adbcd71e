package io.topoplan.read;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.NicId;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import io.topoplan.read.internal.tree.Archives;
import io.topoplan.read.internal.tree.MemoryTree;
import java.io.ByteArrayInputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a reader does not use, it names. */
class SkippedInputTest {
  private static final String MATRIX = Fixtures.text(Fixtures.matrixFile("dgx1-v100"));
  private static final String QUERY =
      "index,name,pci.bus_id\n0,T4,0000:18:00.0\n1,T4,0000:2a:00.0\n";

  @TempDir Path folder;

  private static List<String> skipped(Topology node) {
    return node.diagnostics().stream()
        .filter(each -> each.kind() == Diagnostic.Kind.SKIPPED)
        .map(Diagnostic::text)
        .toList();
  }

  @Test
  void aStrayLineInsideATableIsNamedAndProseAroundItIsNot() throws InputException {
    Topology node = Fixtures.parse("Here:\n# CPU,Core\n0,0\nsrun: done\n1,1\nThanks, all.\n");

    assertThat(node.cpus().online()).hasToString("0-1");
    assertThat(skipped(node))
        .containsExactly("a.txt:4: skipped 'srun: done', which is no part of lscpu's table.");
  }

  @Test
  void aLastRowThatAnotherProgramRanIntoIsNamed() throws InputException {
    assertThatThrownBy(() -> Fixtures.parse("# CPU,Core,Socket,Node\n0,0,0,0\nwaiting1,1,0,0\n"))
        .hasMessageStartingWith("a.txt:3: the row starts with");
    assertThat(
            skipped(Fixtures.parse(QUERY + "WARNING: infoROM is corrupted at gpu 0000:2A:00.0\n")))
        .singleElement()
        .asString()
        .contains("infoROM");
  }

  @Test
  void theGpuQueryMayHaveTabsQuotesAndRetypedHeadings() throws InputException {
    Topology plain = Fixtures.parse(QUERY);

    assertThat(Fixtures.parse(QUERY.replace(',', '\t'))).isEqualTo(plain);
    assertThat(Fixtures.parse(QUERY.replace("pci.bus_id", "PCI Bus ID"))).isEqualTo(plain);
    assertThat(Fixtures.parse(QUERY.replace("T4", "\"T4, rev; 2\"")).gpus().get(1).model())
        .contains("T4, rev; 2");
    assertThat(skipped(Fixtures.parse(QUERY.replace("name", "card"))))
        .singleElement()
        .asString()
        .startsWith("a.txt:1: skipped the column 'card'");
  }

  @Test
  void aLostGpuIsAFaultBesideAnyTable() throws InputException {
    assertThat(
            Fixtures.parse(
                    MATRIX
                        + "Unable to determine the device handle for GPU 0000:80:00.0: GPU is"
                        + " lost.\n")
                .diagnostics())
        .map(Diagnostic::kind)
        .containsExactly(Diagnostic.Kind.GPU_LOST);
  }

  @Test
  void aRepeatedHeaderDoesNotEndTheTableAndAnotherQueryDoes() throws InputException {
    assertThat(Fixtures.parse(QUERY.replace("\n1,", "\nindex,name,pci.bus_id\n1,")))
        .isEqualTo(Fixtures.parse(QUERY));
    assertThat(
            Fixtures.parse(QUERY + "\npid, gpu_bus_id, name\n4711, 0000:18:00.0, python\n").gpus())
        .map(gpu -> gpu.toBuilder().inUse(null).build())
        .isEqualTo(Fixtures.parse(QUERY).gpus());
  }

  @Test
  void aColumnIsANicOnlyIfItIsOneAndDataDirectIsItsPath() throws InputException {
    Topology node =
        Fixtures.parse(
            """
                  GPU0 GPU1 NIC0 NIC1 DD0  NVMe0
            GPU0  X    NV18 NODE PXB  SYS  PIX
            GPU1  NV18 X    NODE SYS  PXB  SYS
            NIC0  NODE NODE X    NODE NODE NODE
            NIC1  PXB  SYS  NODE X    SYS  PXB
            DD0   SYS  PXB  NODE SYS  X    SYS
            NVMe0 PIX  SYS  NODE PXB  SYS  X

            NIC0: mlx5_0
            NIC1: mlx5_1
            DD0: mlx5_0 data-direct function
            """);

    assertThat(node.nics()).map(Nic::label).containsExactly("mlx5_0", "mlx5_1");
    assertThat(node.path(new GpuId(1), new NicId(0)).pathClass()).isEqualTo(PathClass.PXB);
    assertThat(skipped(node)).singleElement().asString().contains("'NVMe0'");
  }

  @Test
  void nicsThatNvidiaSmiLeftOutAreCounted() throws InputException {
    assertThat(
            skipped(
                Fixtures.parse(
                    "9 NICs found in the topology, only displaying 4 in the matrix.\n" + MATRIX)))
        .singleElement()
        .asString()
        .contains("9 NICs", "left 5");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "Nœud NUMA 0 de processeur(s) : 0-19,40-59",
        "NUMA 节点0 CPU：  0-19",
        "modo(s) de operación de las CPUs: 32-bit, 64-bit"
      })
  void lscpuInAnotherLanguageNamesItsFix(String line) throws InputException {
    assertThat(skipped(Fixtures.parse(MATRIX + line + "\n")))
        .singleElement()
        .asString()
        .contains("LC_ALL=C");
    assertThatThrownBy(() -> Fixtures.parse(line + "\n"))
        .hasMessageContainingAll("a.txt:1:", "LC_ALL=C");
  }

  @Test
  void anOverlongLineAndAFileThatIsNoSourceAreNamed() throws Exception {
    Files.writeString(folder.resolve("topo.txt"), MATRIX + "x".repeat(60_000) + "\n");
    Files.writeString(folder.resolve("notes.md"), "bought in May\n");

    assertThat(skipped(TopologyReader.read(folder)))
        .hasSize(2)
        .anyMatch(text -> text.contains("50000 characters"))
        .anyMatch(text -> text.contains("notes.md"));
  }

  @Test
  void aSecondXmlDocumentIsRead() throws InputException {
    String[] documents =
        Stream.of("nccl-topo.xml", "query.xml")
            .map(name -> Fixtures.text(Fixtures.TESTDATA.resolve("h100-vm/" + name)))
            .toArray(String[]::new);

    assertThat(Fixtures.parse(String.join("\n", documents)).gpus())
        .isEqualTo(Fixtures.parse(documents).gpus());
  }

  @Test
  void aTarThatIsCutAtAnyRecordIsRefused() throws Exception {
    byte[] tar =
        Source.read(Fixtures.TESTDATA.resolve("machines/qemu-2s4c2t-4gpu.tar.gz"))
            .open()
            .readAllBytes();

    for (int length = 512; length < 64 * 512; length += 512) {
      Source cut = Source.read("cut.tar", new ByteArrayInputStream(tar, 0, length));
      assertThatThrownBy(() -> TopologyReader.read(List.of(cut)))
          .hasMessageStartingWith("cut.tar: cannot be read");
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "a1.log a2.out a3.JSON a4.json.bak a5.TAR.GZ a6.dat a7.nvidia-smi.txt|a1 a2 a3 a4 a5 a6 a7",
        "10.0.0.5.tar.gz 10.0.0.6.tar.gz|10.0.0.5 10.0.0.6",
        "n1.rack1.tar.gz n1.rack2.tar.gz n1.tar.gz|n1 n1.rack1 n1.rack2",
        "a1.cluster.example.tar.gz a2.cluster.example.txt|a1 a2.cluster.example",
        "a1.txt a1.anything a1-lscpu.txt a1.txt~|a1"
      })
  void aFleetsFilesAreNamedAfterHosts(String files, String hosts) throws Exception {
    for (String name : files.split(" ")) {
      Files.createFile(folder.resolve(name));
    }
    assertThat(Fleet.in(folder).hosts()).containsExactly(hosts.split(" "));
  }

  @Test
  void anOlderCaptureUnderTheShortNameIsNoSecondHost() throws Exception {
    MemoryTree capture = new MemoryTree();
    capture.addFile("sys/devices/system/cpu/online", "0-1".getBytes(UTF_8));
    capture.addFile("proc/sys/kernel/hostname", "a1.example.org".getBytes(UTF_8));
    for (String name : List.of("a1.tar.gz", "a1.example.org.tar.gz")) {
      try (OutputStream file = Files.newOutputStream(folder.resolve(name))) {
        Archives.write(capture, file);
      }
    }

    assertThat(Fleet.in(folder).hosts()).containsExactly("a1");
    assertThat(Fleet.in(folder).skipped()).containsExactly(folder.resolve("a1.tar.gz"));
  }

  @Test
  void aBackupIsNotMergedWithWhatReplacedIt() throws Exception {
    Files.writeString(folder.resolve("a1.txt"), MATRIX);
    Path backup = Files.copy(Fixtures.matrixFile("dgx2"), folder.resolve("a1.txt.bak"));

    assertThat(Fleet.in(folder).read("a1").gpus()).hasSize(8);
    assertThat(Fleet.in(folder).skipped()).containsExactly(backup);
  }
}
