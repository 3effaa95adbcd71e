package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Streams;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Machines and jobs on which a launch once went wrong in silence. */
@Tag("corpus")
class LaunchCasesTest {
  private static Run run(String name, String... more) throws IOException {
    return Run.ofCase(
        Path.of(System.getProperty("topoplan.corpus")).resolveSibling("cases/launch/" + name),
        more);
  }

  @Test
  void noRankMixesIsolatedAndOrdinaryCpus() throws IOException {
    assertThat(run("isolated-cpus", "--format=json").json().get("ranks").findValuesAsText("cpus"))
        .containsExactly("0-1", "8-9");
  }

  @ParameterizedTest
  @ValueSource(strings = {"sbatch", "srun", "mpirun", "mpich"})
  void likeHostsShareTheirCases(String format) throws IOException {
    Path folder =
        Path.of(System.getProperty("topoplan.corpus"))
            .resolveSibling("cases/launch/many-like-hosts");

    Run run =
        Run.of(
            "plan",
            folder + "/topo.txt",
            folder + "/lscpu.txt",
            "--traffic",
            folder + "/traffic.csv",
            "--nodes",
            "gpu[0001-0128]",
            "--format",
            format);

    assertThat(run.status()).as(run.err()).isZero();
    assertThat(run.out().lines().filter(line -> line.matches(" *topoplan_cpus=\\d.*"))).hasSize(8);
  }

  @Test
  void theBridgeThatManagesNvSwitchesIsNoRanksNic() throws IOException {
    assertThat(run("nvswitch-management-bridge").out())
        .contains("NCCL_IB_HCA-=mlx5_4:1,mlx5_5:1}")
        .doesNotContainPattern("mlx5_[0-3]");
  }

  @Test
  void furtherCoresComeFromOneOtherNumaNode() throws IOException {
    List<JsonNode> nodes =
        run("spill-three-nodes-nps4", "--format=json").json().get("ranks").findValues("numaNodes");

    assertThat(nodes).hasSize(4).allMatch(own -> own.size() == 2);
    assertThat(nodes.stream().flatMap(Streams::stream)).doesNotHaveDuplicates();
  }
}
