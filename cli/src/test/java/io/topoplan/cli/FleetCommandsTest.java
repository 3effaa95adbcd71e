package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.cli.io.Terminal;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FleetCommandsTest {
  private static final Path NODE = Path.of(Run.testdata("machines/dgx1-v100.txt"));

  @TempDir Path folder;
  private String fleet;

  @BeforeEach
  void makeAFleetWithADeadNode() throws IOException {
    fleet = "--fleet=" + folder;
    Files.copy(NODE, folder.resolve("n1.txt"));
    Files.createFile(folder.resolve("n2.tar.gz"));
    Files.writeString(folder.resolve("README.md"), "# Captures\n");
  }

  @Test
  void showNamesTheDeadNodeAndGoesOn() throws IOException {
    Run run = Run.of("show", fleet);

    assertThat(run.status()).isZero();
    assertThat(run.out()).startsWith("n1: 8 ").contains("\nn2: unreadable: ", "is empty");
    assertThat(run.err()).contains("host n2 cannot be used", "README.md, which is no node's");
    assertThat(Run.of("show", fleet, "--format=json").json()).hasSize(1);
  }

  @Test
  void planLeavesItOutEvenIfItIsCalledBusy() {
    Run run = Run.of("plan", fleet, "--busy=n2");

    assertThat(run.status()).isZero();
    assertThat(run.err()).contains("host n2 cannot be used");
  }

  @ParameterizedTest
  @ValueSource(strings = {"node", "config"})
  void anAuditFailsOnItInAnyScope(String scope) {
    Run run = Run.of("audit", fleet, "--scope", scope);

    assertThat(run.status()).isEqualTo(1);
    assertThat(run.out()).contains("error: node-unreadable, host n2", "n2.tar.gz:1: is empty");
  }

  @Test
  void anAuditPassesOnceItIsRepaired() throws IOException {
    Files.delete(folder.resolve("n2.tar.gz"));

    assertThat(Run.of("audit", fleet, "--format=json").json().get("passed").toString())
        .contains("node-unreadable");
  }

  @Test
  void progressIsOnlyForATerminalAndIsWipedAfterwards() throws IOException {
    for (int host = 3; host <= 30; host++) {
      Files.copy(NODE, folder.resolve("n" + host + ".txt"));
    }
    StringWriter err = new StringWriter();
    Terminal watched =
        new Terminal(
            InputStream.nullInputStream(),
            OutputStream.nullOutputStream(),
            new PrintWriter(err, true),
            false,
            Map.of());
    watched.enableProgress();

    Topoplan.run(watched, "show", fleet);

    assertThat(err.toString()).contains("\rtopoplan: read 25 of 30 nodes").endsWith(" \r");
    assertThat(Run.of("show", fleet).err()).doesNotContain("of 30 nodes");
  }
}
