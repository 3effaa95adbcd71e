package io.topoplan.read;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.json.internal.CaptureFormat;
import io.topoplan.model.Diagnostic;
import io.topoplan.read.internal.tree.Archives;
import io.topoplan.read.internal.tree.MemoryTree;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FleetTest {
  private static final String FAILURE =
      "Failed to initialize NVML: Driver/library version mismatch";
  private static final String LSCPU = "# CPU,Core,Socket,Node\n0,0,0,0\n1,1,0,0\n";

  @TempDir Path folder;

  @BeforeEach
  void addASoundNode() throws IOException {
    Files.copy(Fixtures.matrixFile("dgx2"), folder.resolve("n1.txt"));
  }

  private FleetReport read() throws InputException {
    return Fleet.in(folder).readEach((host, node) -> {});
  }

  private UnreadableNode onlyUnreadable() throws InputException {
    FleetReport report = read();
    assertThat(report.hosts()).containsExactly("n1");
    assertThat(report.unreadable()).hasSize(1);
    return report.unreadable().get(0);
  }

  /** Returns a capture in which nvidia-smi failed, with one display device of this vendor. */
  private static byte[] capture(String hostName, String vendor) throws IOException {
    MemoryTree tree = new MemoryTree();
    tree.addFile("proc/sys/kernel/hostname", hostName.getBytes(UTF_8));
    tree.addFile("sys/devices/system/cpu/online", "0-1".getBytes(UTF_8));
    tree.addFile("sys/bus/pci/devices/0000:17:00.0/class", "0x030200".getBytes(UTF_8));
    tree.addFile("sys/bus/pci/devices/0000:17:00.0/vendor", vendor.getBytes(UTF_8));
    Diagnostic fault = Diagnostic.of(Diagnostic.Kind.FAULT, "nvidia-smi failed: " + FAILURE);
    String manifest = CaptureFormat.writeManifest(List.of(fault, CaptureFormat.NO_DRIVER));
    tree.addFile(CaptureFormat.MANIFEST, manifest.getBytes(UTF_8));
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    Archives.write(tree, bytes);
    return bytes.toByteArray();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "n2.tar.gz|''|is empty",
        "n2.txt|ssh: connect to host n2 port 22: No route to host|holds no topology",
        "n2.txt|" + FAILURE + "|nvidia-smi says: " + FAILURE,
        "n2.json|{\"schema\": \"topoplan/topo|JSON"
      })
  void aBrokenSourceIsListedAndTheRestAreRead(String name, String content, String cause)
      throws Exception {
    Path file = Files.writeString(folder.resolve(name), content);

    UnreadableNode node = onlyUnreadable();

    assertThat(node.host()).isEqualTo("n2");
    assertThat(node.file()).isEqualTo(file);
    assertThat(node.cause()).startsWith(file + ":1: ").contains(cause);
  }

  @Test
  void ofSeveralFilesTheBrokenOneIsNamed() throws Exception {
    Files.writeString(folder.resolve("n2.lscpu.txt"), LSCPU);
    Path broken = Files.writeString(folder.resolve("n2.txt"), FAILURE);

    assertThat(onlyUnreadable().file()).isEqualTo(broken);
  }

  @ParameterizedTest
  @CsvSource({"gpu7.example.org, gpu7", "n2.example.org, n2", "n1, n2"})
  void aCaptureThatIsCutShortStillNamesItsHost(String inside, String host) throws Exception {
    byte[] whole = capture(inside, "0x1002");
    Files.write(folder.resolve("n2.tar.gz"), Arrays.copyOf(whole, whole.length - 40));

    UnreadableNode node = onlyUnreadable();

    assertThat(node.host()).isEqualTo(host);
    assertThat(node.listedAs()).isEqualTo("n2");
    assertThat(node.cause()).contains("cannot be read");
  }

  @Test
  void aFailedNvidiaSmiMattersOnlyBesideNvidiasGpus() throws Exception {
    Files.write(folder.resolve("n2.tar.gz"), capture("n2", "0x10de"));
    assertThat(onlyUnreadable().cause()).contains("the GPU driver did not answer", FAILURE);

    Files.write(folder.resolve("n2.tar.gz"), capture("n2", "0x1002"));
    assertThat(read().hosts()).containsExactly("n1", "n2");
  }

  @Test
  void aFailedNvidiaSmiBesideLscpuIsNotANodeWithoutGpus() throws Exception {
    Path both = Files.writeString(folder.resolve("n2.txt"), FAILURE + "\n" + LSCPU);
    assertThat(onlyUnreadable().cause()).contains(FAILURE);

    Files.delete(both);
    Files.createDirectory(folder.resolve("n2"));
    Files.writeString(folder.resolve("n2/topo.txt"), FAILURE);
    Files.writeString(folder.resolve("n2/lscpu.txt"), LSCPU);
    assertThat(onlyUnreadable().cause()).contains(FAILURE);
  }

  @Test
  void filesThatAreNoNodesAreSkipped() throws Exception {
    Files.copy(folder.resolve("n1.txt"), folder.resolve("README.md"));
    Files.copy(folder.resolve("n1.txt"), folder.resolve("n2.md"));
    List<String> others = List.of("SHA256SUMS", "collect.sh", "n1.txt.sha256", "slurm-12.out");
    for (String name : others) {
      Files.writeString(folder.resolve(name), "words\n");
    }

    assertThat(read().hosts()).containsExactly("n1", "n2");
    assertThat(read().unreadable()).isEmpty();
    assertThat(Fleet.in(folder).strays()).hasSize(others.size() + 1);
  }

  @Test
  void aNodeThatTheVisitorRefusesIsListed() throws Exception {
    Path copy = Files.copy(folder.resolve("n1.txt"), folder.resolve("n2.txt"));

    FleetReport report =
        Fleet.in(folder)
            .readEach(
                (host, node) -> {
                  if (host.equals("n2")) {
                    throw new InputException(host, "has no minors");
                  }
                });

    assertThat(report.unreadable())
        .extracting(UnreadableNode::cause)
        .containsExactly(copy + ": has no minors");
    assertThatThrownBy(report::orThrow).hasMessageContaining("1 of its nodes cannot be used");
  }

  @Test
  void aFleetWithNoReadableNodeIsAnError() throws Exception {
    Files.writeString(folder.resolve("n1.txt"), "");

    assertThatThrownBy(this::read)
        .isInstanceOf(InputException.class)
        .hasMessageContainingAll("none of its nodes can be used", "n1.txt:1: is empty");
  }

  @Test
  void onAnExecutorEachNodeKeepsItsOwnFactsAndItsTurn() throws Exception {
    Files.delete(folder.resolve("n1.txt"));
    List<String> expected = new ArrayList<>();
    for (int i = 10; i < 50; i++) {
      String text = "GPU 0: model" + i + " (UUID: GPU-x)\n";
      Files.writeString(folder.resolve("n" + i + ".txt"), i == 20 ? "" : text);
      expected.add("n" + i + " model" + i);
    }
    expected.remove("n20 model20");
    Fleet fleet = Fleet.in(folder);
    List<String> visited = new ArrayList<>();
    ExecutorService threads = Executors.newFixedThreadPool(3);

    try {
      FleetReport report =
          fleet.readEach(
              fleet.hosts(),
              threads,
              6,
              (host, node) -> visited.add(host + " " + node.gpus().get(0).model().orElseThrow()));

      assertThat(visited).isEqualTo(expected);
      assertThat(report.unreadable()).map(UnreadableNode::host).containsExactly("n20");
    } finally {
      threads.shutdown();
    }
  }
}
