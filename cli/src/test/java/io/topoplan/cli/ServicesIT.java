package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Compose and systemd judge the services. */
@Tag("services")
class ServicesIT {
  private static final String COMMAND = "printf '%s\\n' \"$HOME\" ${X} a: #b";

  @TempDir Path folder;

  static List<List<String>> nodes() {
    String corpus = System.getProperty("topoplan.corpus");
    return List.of(
        List.of(
            Run.testdata("machines/dgx1-v100.txt"),
            Run.testdata("machines/dgx1-v100.lscpu.txt"),
            "--nics=mlx5_0,mlx5_2"),
        List.of(corpus + "/hwloc/epyc-nps4-8mi250x-xgmi-v2.xml"),
        List.of(corpus + "/hwloc/xeon-8t4-aws-metal-v2.xml"));
  }

  private void plan(List<String> node, String format) {
    Run run =
        Run.of(
            Stream.concat(
                    Stream.of(
                        "plan",
                        "--jobs=2,2,4",
                        "--out",
                        folder.toString(),
                        "--format",
                        format,
                        "--command",
                        COMMAND),
                    node.stream())
                .toArray(String[]::new));
    assertThat(run.status()).as(run.err()).isZero();
  }

  private Run compose() throws Exception {
    return Shell.run(
        folder, Map.of(), System.getProperty("topoplan.compose"), "config", "--format=json");
  }

  private Run verify() throws Exception {
    return Shell.run(
        folder,
        Map.of(),
        "systemd-analyze",
        "verify",
        "./job0.service",
        "./job1.service",
        "./job2.service");
  }

  @ParameterizedTest
  @MethodSource("nodes")
  void composeAcceptsTheFile(List<String> node) throws Exception {
    plan(node, "compose");

    JsonNode services = compose().json().get("services");

    assertThat(services).hasSize(3);
    assertThat(services.at("/job2/environment/CUDA_VISIBLE_DEVICES").asText())
        .matches("\\d(,\\d){3}");
    assertThat(services.at("/job2/environment").has("ROCR_VISIBLE_DEVICES")).isFalse();
    assertThat(services.at("/job0/command"))
        .map(word -> word.asText().replace("$$", "$"))
        .containsExactly("printf", "%s\\n", "$HOME", "${X}", "a:", "#b");
    assertThat(services.at("/job0/devices").toString().contains("/dev/infiniband"))
        .isEqualTo(services.at("/job0/environment").has("NCCL_IB_HCA"));
    Files.writeString(
        folder.resolve("compose.yaml"),
        Files.readString(folder.resolve("compose.yaml")).replace("cpuset:", "cpu_set:"));
    assertThat(compose().status()).isNotZero();
  }

  @ParameterizedTest
  @MethodSource("nodes")
  void systemdAcceptsTheUnits(List<String> node) throws Exception {
    plan(node, "systemd-unit");

    assertThat(verify()).isEqualTo(new Run(0, "", ""));
    Files.writeString(
        folder.resolve("job0.service"),
        Files.readString(folder.resolve("job0.service")).replace("AllowedCPUs=", "AllowedCPUs=x"));
    assertThat(verify().out()).contains("Failed to parse");
  }
}
