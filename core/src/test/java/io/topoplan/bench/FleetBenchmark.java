package io.topoplan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.read.internal.source.FolderReader;
import io.topoplan.read.internal.sysfs.SysfsReader;
import io.topoplan.read.internal.tree.Archives;
import io.topoplan.read.internal.tree.FileTree;
import io.topoplan.read.internal.tree.MemoryTree;
import io.topoplan.read.internal.tree.RecordingTree;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;

/** Times the commands that read a fleet, beside another build's, each through its launcher. */
final class FleetBenchmark {
  private static final int NODES = 1000;

  /** One node in this many has PCIe links at half their width. */
  private static final int FAULTY = 100;

  private static final Pattern UUID_START = Pattern.compile("GPU-\\p{XDigit}{8}");
  private static final Pattern KIBIBYTES = Pattern.compile("\\d+(?= kB)");
  private static final Pattern IRQ = Pattern.compile("(IRQ:\\s+)\\d+");

  private FleetBenchmark() {}

  static Table run() throws IOException, InputException {
    Path release = Path.of(System.getProperty("topoplan.release"));
    Table table = new Table("Nodes", "Command", "Release, s", "Now, s", "times faster");
    Path folder = Fixtures.ROOT.resolve("core/target/fleets");
    writeFleets(folder);
    for (String fleet : List.of("server", "vm")) {
      for (String command : List.of("slurm", "audit")) {
        double old = seconds(release, command, folder.resolve(fleet));
        double ours = seconds(Fixtures.ROOT, command, folder.resolve(fleet));
        table.add(fleet, command, old, ours, old / ours);
      }
    }
    return table;
  }

  private static double seconds(Path checkout, String command, Path fleet) {
    ProcessBuilder builder =
        new ProcessBuilder(
                "sh",
                checkout.resolve("cli/target/bin/topoplan").toString(),
                command,
                "--fleet",
                fleet.toString())
            .redirectOutput(Redirect.DISCARD)
            .redirectError(fleet.resolveSibling("stderr.txt").toFile());
    builder.environment().put("TOPOPLAN_JAVA_OPTS", "-Xmx64m");
    // An audit exits with 1 for its findings.
    int highest = command.equals("audit") ? 1 : 0;
    return Timing.millis(
            () ->
                assertThat(assertDoesNotThrow(() -> builder.start().waitFor()))
                    .as("the status of %s", builder.command())
                    .isBetween(0, highest))
        / 1000;
  }

  private static void writeFleets(Path folder) throws IOException, InputException {
    MemoryTree vm =
        Archives.read(
            "vm", Source.read(Fixtures.TESTDATA.resolve("frozen/capture-1.tar.gz")).open());
    writeFleet(vm, folder.resolve("vm"));
    writeFleet(PretendServer.capture(vm), folder.resolve("server"));
  }

  private static void writeFleet(MemoryTree capture, Path folder)
      throws IOException, InputException {
    Files.createDirectories(folder);
    Random random = new Random(1);
    for (int node = 1; node <= NODES; node++) {
      String host = "gpu%04d".formatted(node);
      String uuidStart = "GPU-%08x".formatted(random.nextInt());
      boolean faulty = node % FAULTY == 0;
      MemoryTree own = new MemoryTree();
      FileTree varied =
          new RecordingTree(
              capture,
              own,
              (path, bytes) -> {
                String text = new String(bytes, UTF_8);
                return (path.equals(SysfsReader.HOST_NAME)
                        ? host + ".example.org"
                        : faulty && path.endsWith("current_link_width")
                            ? "8"
                            : vary(text, uuidStart, random))
                    .getBytes(UTF_8);
              });
      FolderReader.read(host, varied, /* mayNest= */ false);
      try (OutputStream out = Files.newOutputStream(folder.resolve(host + ".tar.gz"))) {
        Archives.write(own, out);
      }
    }
  }

  /** Changes what differs between nodes of one kind: UUIDs, interrupts and each size of memory. */
  private static String vary(String text, String uuidStart, Random random) {
    String own = UUID_START.matcher(text).replaceAll(uuidStart);
    own = IRQ.matcher(own).replaceAll("$1" + random.nextInt(1000));
    return KIBIBYTES
        .matcher(own)
        .replaceAll(
            size -> String.valueOf(Long.parseLong(size.group()) + 4 * random.nextInt(1000)));
  }
}
