package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.cli.io.Terminal;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CommandLineTest {
  private static final String DGX1 = Run.testdata("machines/dgx1-v100.txt");

  @Test
  void planPrintsJsonAndNothingElse() throws IOException {
    Run run = Run.of("plan", DGX1, "--ranks", "4", "--free-gpus", "0,1,2,4,5", "--format", "json");

    assertThat(run.json().get("ranks").findValues("gpus")).hasToString("[[0], [1], [5], [4]]");
    assertThat(run.err()).isEmpty();
  }

  @Test
  void everyJobOptionReachesThePlanner() throws IOException {
    Run run =
        Run.of(
            "plan",
            DGX1,
            "--ranks=2",
            "--ranks-per-gpu=2",
            "--include-gpus=6",
            "--goal=host-bandwidth",
            "--cores-per-rank=2",
            "--free-cpus=20-39,60-79",
            "--reserve-cores=1",
            "--no-smt",
            "--format=JSON");

    assertThat(run.json().get("ranks").findValuesAsText("cpus")).containsExactly("21-22", "23-24");
    assertThat(run.json().get("ranks").findValues("gpus")).hasToString("[[6], [6]]");
    assertThat(run.json().get("goal").asText()).isEqualTo("host-bandwidth");
  }

  @Test
  void showReadsStandardInputAndItsOwnMatrix() {
    Run matrix = Run.of("show", DGX1, "--format", "matrix");

    assertThat(Run.withInput(matrix.out(), false, "show", "-").out())
        .isEqualTo(Run.of("show", DGX1).out())
        .contains(
            "0    0     0-19,40-59   PIX mlx5_0    NV2 3-4; NV1 1-2; SYS 5-7",
            "PIX: PCIe, through at most one switch",
            "`lscpu -p`");
  }

  @Test
  void aJobThatDoesNotFitExitsWithOne() {
    assertThat(Run.of("plan", DGX1, "--free-gpus", "0,5", "--floor", "nvlink"))
        .isEqualTo(
            new Run(
                1,
                "",
                "topoplan: does not fit: no 2 of the 2 free GPUs have a ring on NVLINK or"
                    + " better\n"));
    assertThat(
            Run.of("plan", DGX1, "--ranks", "2000000000", "--gpus-per-rank", "2000000000").status())
        .isEqualTo(1);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "--ranks=0|the number of ranks must be positive",
        "--ranks=four|'four' is not a whole number",
        "--free-gpus=9|the node has no GPU9",
        "--free-cpus=0-2000000000|above the limit",
        "--goal=fast|not one of collective, pairwise, host-bandwidth",
        "--rank=4|Unknown option",
        "missing.txt|missing.txt: no such file"
      })
  void wrongUsageExitsWithTwoAndNoStackTrace(String argument, String message) {
    Run run = Run.of("plan", DGX1, argument);

    assertThat(run.status()).isEqualTo(2);
    assertThat(run.out()).isEmpty();
    assertThat(run.err()).contains(message).doesNotContain("\tat ");
  }

  @Test
  void debugAddsTheStackTrace() {
    assertThat(Run.of("show", "missing.txt", "--debug").err()).contains("\tat io.topoplan");
  }

  @Test
  void colourIsForTerminalsThatHaveNotDeclinedIt() {
    assertThat(Run.withInput("", true, "plan", DGX1).out()).contains("\033[32mNV2");
    assertThat(Run.of("plan", DGX1).out()).doesNotContain("\033");
    assertThat(Terminal.wantsColour(Map.of(), true)).isTrue();
    assertThat(Terminal.wantsColour(Map.of(), false)).isFalse();
    assertThat(Terminal.wantsColour(Map.of("NO_COLOR", "1"), true)).isFalse();
  }

  @ParameterizedTest
  @ValueSource(strings = {"--help", "show --help", "plan --help"})
  void helpHasExamples(String args) {
    assertThat(Run.of(args.split(" ")).out()).contains("Examples:");
  }
}
