package io.topoplan.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** Runs real programs for the tests that let another program be the judge. */
final class Shell {
  static final Path RIGS = Run.ROOT.resolve(".ci/rigs");

  private Shell() {}

  /** Returns how the command ended, with both its streams as {@code out}. */
  static Run run(Path folder, Map<String, String> environment, String... command)
      throws IOException, InterruptedException {
    Path log = Files.createTempFile("topoplan-test", ".log");
    try {
      ProcessBuilder builder =
          new ProcessBuilder(command)
              .directory(folder.toFile())
              .redirectErrorStream(true)
              .redirectOutput(log.toFile());
      builder.environment().putAll(environment);
      Process process = builder.start();
      process.getOutputStream().close();
      boolean ended = process.waitFor(15, TimeUnit.MINUTES);
      process.destroyForcibly();
      String output = new String(Files.readAllBytes(log), UTF_8);
      assertThat(ended).as(output).isTrue();
      return new Run(process.exitValue(), output, "");
    } finally {
      Files.delete(log);
    }
  }

  /** Runs a script that has the command topoplan, in a 256 MB heap, and a node as {@code $NODE}. */
  static Run inSmallHeap(Path folder, String script) throws IOException, InterruptedException {
    return run(
        folder,
        Map.of(
            "LAUNCHER",
            Run.ROOT + "/cli/target/bin/topoplan",
            "NODE",
            Run.testdata("machines/dgx-a100.txt"),
            "JAVA_HOME",
            System.getProperty("java.home"),
            "TOPOPLAN_JAVA_OPTS",
            "-Xmx256m"),
        "sh",
        "-c",
        "topoplan() { sh \"$LAUNCHER\" \"$@\"; }\n" + script);
  }

  /** Runs a script as root on the emulated two-socket machine, with topoplan on its path. */
  static void inVm(Path folder, String siblings, String script)
      throws IOException, InterruptedException {
    Path java = Path.of(System.getProperty("java.home"));
    Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxr-xr-x"));
    Files.copy(RIGS.resolve("slurm-in-vm.sh"), folder.resolve("slurm-in-vm.sh"));
    // An emulator has to translate all that Java compiles, so interpreting is quicker.
    String preamble =
        """
        set -eux
        export JAVA_HOME='%s' PATH='%s/cli':$PATH TOPOPLAN_JAVA_OPTS=-Xint
        """
            .formatted(java, Run.ROOT);
    Files.writeString(folder.resolve("test.sh"), preamble + script);
    String shared = Run.ROOT + (java.startsWith("/usr") ? "" : ":" + java);

    Run run =
        run(
            folder,
            Map.of("NUMA_VM_SIBLINGS", siblings, "NUMA_VM_RO", shared),
            RIGS.resolve("numa-vm.sh").toString(),
            folder.toString(),
            "bash",
            "test.sh");

    assertThat(run.status()).as(run.out()).isZero();
  }
}
