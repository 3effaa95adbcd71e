package io.topoplan.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Streams;
import com.google.common.primitives.Ints;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SharingCommandsTest {
  private static final String MATRIX = Run.testdata("machines/dgx1-v100.txt");
  private static final String CPUS = Run.testdata("machines/dgx1-v100.lscpu.txt");

  @TempDir Path folder;

  private static Run plan(String... options) {
    return Run.of(
        Stream.concat(Stream.of("plan", MATRIX, CPUS), Stream.of(options)).toArray(String[]::new));
  }

  private String file(String name) {
    return folder.resolve(name).toString();
  }

  private static String gpus(JsonNode plan) {
    return plan.get("ranks").findValues("gpus").stream()
        .flatMap(Streams::stream)
        .map(JsonNode::asText)
        .sorted()
        .collect(joining());
  }

  private String busy(int... gpus) throws IOException {
    String rows =
        IntStream.range(0, 8)
            .mapToObj(
                gpu -> gpu + ", Tesla V100, " + (Ints.contains(gpus, gpu) ? 9000 : 3) + " MiB\n")
            .collect(joining());
    return Files.writeString(folder.resolve("use.csv"), "index, name, memory.used [MiB]\n" + rows)
        .toString();
  }

  @Test
  @Tag("corpus")
  void aGpuThatASavedSourceShowsFullIsLeftOut() throws IOException {
    Path busy =
        Path.of(System.getProperty("topoplan.corpus")).resolveSibling("cases/share/busy-gpu");

    assertThat(gpus(Run.ofCase(busy, "--format=json").json())).isEqualTo("12");
    assertThat(gpus(Run.ofCase(busy, "--format=json", "--free-gpus=0-2").json())).isEqualTo("01");
  }

  @Test
  void aRefusalAndShowSayWhatIsTaken() throws IOException {
    Run refused = plan(busy(0, 1, 2), "--ranks=6");

    assertThat(refused.status()).isOne();
    assertThat(refused.err()).contains("GPUs 0-2: in use");
    assertThat(Run.of("show", MATRIX, busy(0, 1, 2)).out())
        .containsPattern("2 +in use\n3 +free")
        .containsPattern("Best free set(.*\n){4}4 +4-7 ");
  }

  @Test
  void aReplacementFitsRoundSavedPlansAndTheAuditFindsOverlaps() throws IOException {
    assertThat(plan("--jobs=2,2,4", "--out", file("")).out())
        .contains("job2: 4 ranks on 4 GPUs, proved optimal");
    String[] beside = {
      "--ranks=2", "--beside", file("job0.json"), "--beside", file("job2.json"), "--format=json"
    };

    assertThat(plan(beside).json().get("ranks"))
        .isEqualTo(
            Run.of("plan", "--from", file("job1.json"), "--format=json").json().get("ranks"));
    assertThat(
            Run.of(
                    "audit",
                    MATRIX,
                    CPUS,
                    "--plan",
                    file("job0.json"),
                    "--plan",
                    file("job1.json"),
                    "--format=json")
                .json()
                .get("passed")
                .toString())
        .contains("plans-overlap");
    assertThat(plan("--ranks=8", "--out", file("all.json")).status()).isZero();
    Run overlap =
        Run.of("audit", MATRIX, CPUS, "--plan", file("job0.json"), "--plan", file("all.json"));
    assertThat(overlap.status()).isOne();
    assertThat(overlap.out()).contains("error: plans-overlap", "same GPU", "same cores");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"text", "json", "svg", "html", "wrapper", "sbatch", "compose", "systemd-unit"})
  void aSavedPlanIsWrittenAsTheNewOneWas(String format) {
    plan("--ranks=3", "--out", file(""));

    assertThat(plan("--from", file("job.json"), "--format", format).out())
        .isNotEmpty()
        .isEqualTo(plan("--ranks=3", "--format", format).out());
  }

  @Test
  void nothingIsOverwrittenOrSilentlyIgnored() {
    plan("--jobs=4,4", "--out", file(""));

    assertThat(plan("--jobs=2,2", "--out", file("")).err()).contains("--force");
    assertThat(plan("--from", file("job0.json"), "--ranks=2").err()).contains("takes no --ranks");
    assertThat(plan("--jobs=4,4,1").err()).contains("does not fit: job2, beside the others");
    assertThat(Run.of("run", MATRIX, "--ranks=2", "--", "true").err())
        .contains("no launcher started 2 ranks");
  }

  @Test
  void aServiceHasNumbersForItsGpusAndThreadsForEachWorker() {
    assertThat(plan("--ranks=4", "--free-gpus=4-7", "--cores=fair", "--format=systemd-unit").out())
        .containsPattern("CUDA_VISIBLE_DEVICES=[4-7,]{7}\n")
        .contains("OMP_NUM_THREADS=5\n", "AllowedCPUs=20-39,60-79\n", "NUMAMask=1\n");
  }
}
