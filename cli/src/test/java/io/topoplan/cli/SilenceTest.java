package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.cli.command.CaptureCommand;
import io.topoplan.cli.io.Terminal;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A command that did less than it was asked says so. */
class SilenceTest {
  private static final String NODE = Run.testdata("machines/dgx1-v100.txt");
  private static final String JOBS =
      """
      JobId=1 JobState=RUNNING Nodes=n1 CPU_IDs=0-3 Mem=0 GRES=gpu:1(IDX:0)
      JobId=2 JobState=RUNNING Nodes=n2 CPU_IDs=0-3 Mem=0 GRES=gpu:1(IDX:0)
      JobId=3 JobState=RUNNING Nodes=n2 CPU_IDs=4-7 Mem=0 GRES=gpu:1(IDX:1)
      """;

  @Test
  void anAuditThatCheckedNothingFails() {
    Run run = Run.of("audit", NODE, "--scope", "job");

    assertThat(run.out()).startsWith("Nothing was checked");
    assertThat(run.status()).isEqualTo(2);
    assertThat(Run.withInput("", false, "audit", "--gres-conf", "-").status()).isEqualTo(2);
    assertThat(Run.of("audit", NODE, "--scope", "job", "--fail-on", "never").status()).isZero();
  }

  @Test
  void skippedJobsAndHostsAreCountedInTheHeadline(@TempDir Path fleet) throws IOException {
    Files.copy(Path.of(NODE), fleet.resolve("n1.txt"));
    Function<String, Run> audit =
        format ->
            Run.withInput(
                JOBS, false, "audit", "--fleet=" + fleet, "--scontrol=-", "--format=" + format);

    assertThat(audit.apply("text").out().lines().findFirst().orElseThrow())
        .startsWith("No findings in what was checked")
        .endsWith("2 jobs and 1 host skipped");
    assertThat(audit.apply("json").json().get("skippedJobs")).hasToString("[\"2\",\"3\"]");
    assertThat(audit.apply("prometheus").out()).contains("topoplan_audit_skipped{kind=\"job\"} 2");
  }

  @ParameterizedTest
  @ValueSource(strings = {"n1:", "n1: ", "", ":0"})
  void busyMustNameSomething(String busy) {
    Run run = Run.of("plan", NODE, "--nodes=n[1-2]", "--busy", busy);

    assertThat(run.status()).isEqualTo(2);
    assertThat(run.err()).contains("--busy", "names no");
  }

  @Test
  void whatAReaderSkippedIsToldBesideGeneratedFiles() {
    Run run =
        Run.withInput(
            "# CPU,Core\n0,0\nsrun: done\n1,1\n",
            false,
            "slurm",
            Run.testdata("h100-vm/query-gpu.csv"),
            "-");

    assertThat(run.err()).contains("standard input:3: skipped 'srun: done'");
  }

  @Test
  void anyInputMayBeStandardInputButOnlyOne() {
    assertThat(
            Run.withInput("SwitchName=s Nodes=n[1-2]", false, "plan", NODE, "--switches", "-")
                .out())
        .startsWith("16 ranks");
    assertThat(Run.withInput("Name=gpu Nonsense=1", false, "audit", "--gres-conf", "-").out())
        .contains("gres-key-unknown");
    assertThat(Run.withInput("from,to,bytes\n0,1,1", false, "plan", "-", "--traffic", "-").err())
        .contains("only once");
  }

  @Test
  void ourOwnBugsAreReportedAsOurs() {
    StringWriter err = new StringWriter();
    Terminal terminal =
        new Terminal(
            InputStream.nullInputStream(),
            OutputStream.nullOutputStream(),
            new PrintWriter(err, true),
            false,
            Map.of());

    assertThat(
            Topoplan.report(
                new IllegalArgumentException("GPU index must not be negative"), false, terminal))
        .isEqualTo(70);
    assertThat(Topoplan.report(new StackOverflowError(), false, terminal)).isEqualTo(70);
    assertThat(err.toString().lines())
        .hasSize(2)
        .allMatch(line -> line.contains("a bug in topoplan"));
    assertThat(Run.of("plan", NODE, "--free-gpus", "9").err())
        .isEqualTo("topoplan: the node has no GPU9; its GPUs are 0-7\n");
  }

  @Test
  void noTwoHostsShareACapturesName() {
    assertThat(
            Stream.of("10.0.0.5", "10.0.0.6", "n1.rack1", "n1.rack2", "n1", "a/b", "a%2Fb", "..")
                .map(CaptureCommand::fileName))
        .doesNotHaveDuplicates()
        .noneMatch(name -> name.contains("/") || name.startsWith("."))
        .contains("10.0.0.5.tar.gz");
  }
}
