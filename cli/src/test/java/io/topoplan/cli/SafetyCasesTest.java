package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The cases in which release 0.1.0 misread its input. They lie beside the corpus. */
@Tag("corpus")
class SafetyCasesTest {
  private static final Path CORPUS = Path.of(System.getProperty("topoplan.corpus"));
  private static final Path CASES = CORPUS.resolveSibling("cases/safety");

  /** Runs a case with its own arguments, and these. */
  private static Run run(String name, String... more) throws IOException {
    return Run.ofCase(CASES.resolve(name), more);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "lscpu-prefix-kubectl|40 cores, 80 CPUs",
        "lscpu-prefix-pdsh|40 cores, 80 CPUs",
        "lscpu-prefix-srun|40 cores, 80 CPUs",
        "lscpu-stray-line|40 cores, 80 CPUs",
        "query-prefix-pdsh|8 x Tesla V100",
        "query-stray-line|3 x NVIDIA H100",
        "query-stray-line|infoROM is corrupted",
        "matrix-with-german-lscpu|40 cores, 80 CPUs",
        "nics-truncated|8 GPUs, 56 NICs",
        "nics-truncated|the node has 72 NICs, and nvidia-smi left 16",
        "docker-json-log|note: transport-disabled-by-env",
        "scontrol-prefix-pdsh|scontrol shows 3 jobs, 2 with GPUs"
      })
  void theOutputSays(String name, String expected) throws IOException {
    assertThat(run(name).out()).containsIgnoringWhitespaces(expected);
  }

  @ParameterizedTest
  @ValueSource(strings = {"scontrol-comment", "scontrol-script-jobid", "scontrol-script-nodename"})
  void aJobsOwnTextChangesNoFinding(String name) throws IOException {
    Path crowded = CORPUS.resolve("slurm/crowded");
    JsonNode original =
        Run.of(
                "audit",
                "--gres-conf",
                crowded + "/gres.conf",
                "--slurm-conf",
                crowded + "/slurm.conf",
                "--scontrol",
                crowded + "/jobs-26.05.5.txt",
                "--format=json",
                "--fail-on=never")
            .json();
    JsonNode edited = run(name, "--format=json", "--fail-on=never").json();

    assertThat(edited.get("findings").findValues("rule")).isNotEmpty();
    for (String field : List.of("rule", "subject", "text", "seen", "passed")) {
      assertThat(edited.findValues(field)).isEqualTo(original.findValues(field));
    }
  }

  @Test
  void eachGpuGetsTheNicWhoseDataDirectFunctionIsBesideIt() throws IOException {
    Map<Integer, String> nics = new TreeMap<>();
    run("data-direct-columns", "--format=json")
        .json()
        .get("ranks")
        .forEach(rank -> nics.put(rank.at("/gpus/0").asInt(), rank.at("/nics/0").asText()));

    assertThat(nics.values()).containsExactly("rail1", "rail0", "rail3", "rail2");
    assertThat(Run.of("show", CASES + "/data-direct-columns/topo.txt").out())
        .startsWith("4 GPUs, 6 NICs");
  }

  @Test
  void theHeaviestFlowsStayOnAHost() throws IOException {
    List<String> hosts =
        run("traffic-three-decimals", "--format=json").json().get("ranks").findValuesAsText("node");

    assertThat(hosts.get(0)).isEqualTo(hosts.get(1)).isNotEqualTo(hosts.get(2));
  }

  @Test
  void aCommaInAHeadingShiftsNoColumn() throws IOException {
    Path folder = CASES.resolve("traffic-quoted-comma");
    String plain = Files.readString(folder.resolve("traffic.csv")).replace("\"time, ms\"", "time");
    JsonNode expected =
        Run.withInput(plain, false, "plan", folder + "/topo.txt", "--traffic", "-", "--format=json")
            .json();

    JsonNode found = run("traffic-quoted-comma", "--format=json").json();

    assertThat(found.get("ranks")).isEqualTo(expected.get("ranks"));
    assertThat(found.at("/mapping/planned")).isEqualTo(expected.at("/mapping/planned"));
  }

  @Test
  void slurmIsToldNoGuessedRenderNodeAndOfOneVendor() {
    for (String option : List.of("--partition=gpu", "--assume-minors")) {
      Run apus = Run.of("slurm", CORPUS + "/hwloc/mi300a-4apu-cpx-v2.xml", "--nodes=n1", option);
      assertThat(apus.out()).doesNotContain("File=/dev").doesNotContainPattern("(?m)^NodeName=");
      assertThat(apus.err()).contains("render nodes");
    }
    assertThat(
            Run.of("slurm", CORPUS + "/hwloc/threadripper-nvidia-amd-v1.xml", "--nodes=n1").out())
        .containsPattern("(?m)^NodeName=n1 .*Gres=gpu(:\\w+)?:1 ")
        .doesNotContain("File=/dev/dri");
  }
}
