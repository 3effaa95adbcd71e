package io.topoplan.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AuditCommandTest {
  private static final String NODE = Run.testdata("machines/dgx1-v100.txt");
  private static final String STARVED =
      "<b>:1:1 [0] NCCL WARN <script>\na:1:1 [0] NCCL INFO Setting affinity for GPU 0 to 0,40\n";

  @TempDir Path folder;

  private static Run audit(String... options) {
    return Run.withInput(
        STARVED,
        false,
        Stream.concat(Stream.of("audit", NODE, "--nccl-log", "-"), Stream.of(options))
            .toArray(String[]::new));
  }

  @Test
  void theExitStatusFollowsTheLevelTheScopeAndWhatIsSilenced() {
    assertThat(audit().status()).isEqualTo(1);
    assertThat(audit("--fail-on", "never").status()).isZero();
    assertThat(audit("--silence", "rank-cpu-starved,nccl-warning").status()).isZero();
    assertThat(audit("--scope", "node", "--fail-on", "error", "--gres-conf", "missing").status())
        .isZero();
    assertThat(audit("--silence", "rank-starved").err())
        .contains("there is no rule 'rank-starved'");
  }

  @Test
  void aNodeWithFewerGpusThanTheLogShowsIsAnotherMachine() {
    String rank =
        "a:1%1$d:1 [%1$d] NCCL INFO comm 0x1 rank %1$d nranks 9 cudaDev %1$d busId 1%1$d000\n";
    IntFunction<String> reportOf =
        gpus ->
            Run.withInput(
                    IntStream.range(0, gpus).mapToObj(rank::formatted).collect(joining()),
                    false,
                    "audit",
                    NODE,
                    "--nccl-log",
                    "-")
                .out();

    assertThat(reportOf.apply(9)).contains("Skipped host a, because the log shows GPUs");
    assertThat(reportOf.apply(8)).contains("shows 8 of 9").doesNotContain("Skipped");
  }

  @Test
  void eachFormatHasTheFinding() throws IOException {
    JsonNode json = audit("--format", "json", "--fail-on", "never").json();
    assertThat(json.get("schema").asText()).isEqualTo("topoplan/audit/1");
    assertThat(json.at("/findings/0/level").asText()).isEqualTo("error");
    assertThat(json.at("/notChecked/0/missing").asText()).isNotEmpty();
    assertThat(audit("--format", "html").out())
        .contains("<svg", "rank-cpu-starved", "&lt;script&gt;")
        .doesNotContain("<script>");
    audit("--format", "prometheus", "--out", folder + "/audit.prom");
    assertThat(Files.readAllLines(folder.resolve("audit.prom")))
        .contains(
            "topoplan_audit_findings{level=\"error\"} 1",
            "topoplan_audit_rule_findings{rule=\"rank-cpu-starved\"} 1",
            "topoplan_audit_rule_checked{rule=\"gdr-unused\"} 0");
  }

  @Test
  void aFleetNamesItsOddNode() throws IOException {
    String matrix = Files.readString(Path.of(Run.testdata("machines/dgx-a100.txt")));
    for (String host : List.of("a", "b", "c")) {
      Files.writeString(
          folder.resolve(host + ".txt"),
          host.equals("b") ? matrix.replace("NV12", "NV10") : matrix);
    }
    assertThat(Run.of("audit", "--fleet", folder.toString()).out())
        .contains("warning: node-differs-from-fleet, host b\n");
  }

  @Test
  void aFleetBesideASourceIsRefused() {
    Run run = Run.of("audit", NODE, "--fleet", folder.toString());

    assertThat(run.err()).contains("give either --fleet or a SOURCE, not both");
    assertThat(run.status()).isEqualTo(2);
  }

  /** Runs the manual's prolog with a stand-in that prints and exits as told. */
  @ParameterizedTest
  @CsvSource({
    "'error: gpu-lost', 1, 1",
    "'warning: gpu-lost', 1, 1",
    "'warning: acs-redirect', 1, 0",
    "No findings, 0, 0",
    "topoplan: unreadable, 2, 0",
    "Error occurred during initialization of VM, 1, 0"
  })
  void theDocumentedPrologFailsOnlyOnAFaultyNode(String output, int status, int expected)
      throws Exception {
    Matcher prolog =
        Pattern.compile("(?s)```sh\n(#!/bin/sh.*?)```")
            .matcher(Files.readString(Run.ROOT.resolve("docs/audit.md")));
    assertThat(prolog.find()).isTrue();
    Files.writeString(
            folder.resolve("topoplan"), "#!/bin/sh\necho '" + output + "'; exit " + status)
        .toFile()
        .setExecutable(true);

    assertThat(
            Shell.run(
                    folder,
                    Map.of(),
                    "sh",
                    "-c",
                    prolog.group(1).replace("/usr/bin/topoplan", "./topoplan"))
                .status())
        .isEqualTo(expected);
  }
}
