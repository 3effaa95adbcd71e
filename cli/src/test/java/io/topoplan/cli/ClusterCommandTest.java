package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClusterCommandTest {
  @ParameterizedTest
  @CsvSource({
    "--cores=near, 0",
    "--cores=fair, 0",
    "--cores=all, 0",
    "--gpu-model=h100, 0",
    "--gpu-model=a100, 1",
    "--gpu-memory=80G, 0",
    "--gpu-memory=94G, 1",
    "--memory-per-rank=100G, 0",
    "--memory-per-rank=200G, 1",
    "--mig-profile=1g.10gb, 1"
  })
  void aRealH100MeetsTheConstraintsThatItShould(String option, int status) {
    assertThat(Run.of("plan", Run.testdata("h100-vm"), option).status()).isEqualTo(status);
  }

  private static final String A100 = Run.testdata("machines/dgx-a100.txt");

  @TempDir Path folder;

  private String fleet() throws IOException {
    Path fleet = Files.createDirectory(folder.resolve("fleet"));
    for (String host : List.of("a1", "a2", "v1")) {
      for (String ending : List.of(".txt", ".lscpu.txt")) {
        Files.copy(
            Path.of(
                Run.testdata(
                    "machines/" + (host.equals("v1") ? "dgx1-v100" : "dgx-a100") + ending)),
            fleet.resolve(host + ending));
      }
    }
    return fleet.toString();
  }

  @Test
  void busyGpusAreLeftAlone() throws IOException {
    JsonNode plan =
        Run.of(
                "plan",
                A100,
                "--nodes",
                "n[1-3]",
                "--busy",
                "n1",
                "--busy",
                "n3:0-3",
                "--ranks",
                "4",
                "--format",
                "json")
            .json();
    assertThat(plan.findValuesAsText("node")).containsOnly("n3");
    assertThat(plan.findValues("gpus").toString()).isEqualTo("[[4], [5], [6], [7]]");
  }

  @Test
  void eachKindOfHostGetsItsOwnBinding() throws IOException {
    String fleet = fleet();
    assertThat(Run.of("plan", "--fleet", fleet, "--mix-models", "--format", "wrapper").out())
        .contains("  a1|a2) ", "  v1) ", "topoplan_cpus=0-4,40-44");
    assertThat(Run.of("plan", "--fleet", fleet, "--mix-models", "--format", "openmpi").out())
        .contains("rank 0=a1 slot=48,", "rank 16=v1 slot=0,1,2,3,4\n");
    assertThat(Run.of("plan", "--fleet", fleet, "--mix-models", "--format", "srun").out())
        .contains("SLURM_HOSTFILE=");
  }

  @Test
  void theHostFileHasALineForEachRank() {
    Run run =
        Run.of(
            "plan",
            A100,
            "--nodes",
            "a,b",
            "--pattern",
            "tp=8,dp=2,order=dp-tp",
            "--format",
            "slurm-hostfile");
    assertThat(run.out()).isIn("a\nb\n".repeat(8), "b\na\n".repeat(8));
    assertThat(run.err()).contains("not in blocks");
  }

  @Test
  void theReportSetsThePlanBesideBlockOrder() {
    assertThat(Run.of("plan", A100, "--nodes", "n[1-8]", "--pattern", "stencil:4x4x4").out())
        .containsPattern("This plan +66.6%")
        .containsPattern("Block order +55.5%");
  }

  @Test
  void aJobThatDoesNotFitAndAHostOffTheNetworkEndDifferently() throws IOException {
    String conf =
        Files.writeString(folder.resolve("topology.conf"), "SwitchName=s Nodes=n[1-2]\n")
            .toString();
    assertThat(Run.of("plan", A100, "--switches", conf, "--ranks", "17").status()).isEqualTo(1);
    Run run = Run.of("plan", A100, "--switches", conf, "--nodes", "n[1-3]");
    assertThat(run.status()).isEqualTo(2);
    assertThat(run.err()).contains("topology.conf: no switch or block has n3");
  }

  @Test
  void aBrokenSourceOfAHostThatIsNotWantedDoesNoHarm(@TempDir Path fleet) throws IOException {
    Files.copy(Run.ROOT.resolve("testdata/machines/dgx1-v100.txt"), fleet.resolve("a.txt"));
    Files.writeString(fleet.resolve("b.txt"), "nvidia-smi: not found");
    assertThat(Run.of("plan", "--fleet", fleet.toString(), "--nodes", "a").err()).isEmpty();
    assertThat(Run.of("plan", "--fleet", fleet.toString(), "--nodes", "a").out())
        .startsWith("8 ranks");
  }
}
