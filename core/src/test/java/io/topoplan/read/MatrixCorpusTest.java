package io.topoplan.read;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.Topology;
import io.topoplan.plan.Goal;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

@Tag("corpus")
class MatrixCorpusTest {
  static Stream<Path> accepted() {
    return Fixtures.corpus("matrix", "*.expect.json").stream()
        .filter(file -> !file.getFileName().toString().startsWith("refuse-"))
        .map(file -> Fixtures.sibling(file, ".txt"));
  }

  static List<Path> refused() {
    return Fixtures.corpus("matrix", "refuse-*.txt");
  }

  static List<Path> lscpus() {
    return Fixtures.corpus("matrix", "*.lscpu.txt");
  }

  @ParameterizedTest
  @MethodSource("accepted")
  void givesTheExpectedValues(Path file) throws IOException {
    JsonNode expected = Fixtures.json(Fixtures.text(Fixtures.sibling(file, ".expect.json")));

    Topology node = Fixtures.read(file);

    assertThat(node.gpus()).hasSize(expected.get("gpus").asInt());
    assertThat(node.nics())
        .map(Nic::label)
        .isEqualTo(expected.get("nicNames").valueStream().map(JsonNode::asText).toList());
    Map<String, String> links = new TreeMap<>();
    expected.get("links").forEachEntry((pair, label) -> links.put(pair, label.asText()));
    assertThat(
            node.paths().stream()
                .filter(path -> path.a() instanceof GpuId)
                .collect(Collectors.toMap(path -> path.a() + "-" + path.b(), DevicePath::label)))
        .isEqualTo(links);
    for (Gpu gpu : node.gpus()) {
      String name = gpu.id().toString();
      assertThat(gpu.cpus().map(CpuSet::toString).orElse(null))
          .isEqualTo(expected.get("cpus").get(name).textValue());
      assertThat(gpu.numaNode().map(id -> String.valueOf(id.index())).orElse("null"))
          .isEqualTo(expected.get("numa").get(name).asText().split(",")[0]);
      assertThat(gpu.cpusComplete()).isFalse();
    }
  }

  @ParameterizedTest
  @MethodSource("accepted")
  void canBePlannedAtEverySizeForEveryGoal(Path file) {
    Planner planner = Planner.of(Fixtures.read(file));
    for (Goal goal : Goal.values()) {
      for (int ranks = 1; ranks <= planner.topology().gpus().size(); ranks++) {
        Plan plan =
            planner.plan(PlanRequest.builder().ranks(ranks).goal(goal).build()).planOrThrow();

        assertThat(plan.ranks().stream().flatMap(rank -> rank.gpus().stream()).distinct())
            .hasSize(ranks);
        assertThat(plan.optimal()).isTrue();
      }
    }
  }

  @ParameterizedTest
  @MethodSource("refused")
  void isRefusedWithALine(Path file) {
    assertThatThrownBy(() -> TopologyReader.read(file))
        .isInstanceOfSatisfying(
            InputException.class, failure -> assertThat(failure.line()).isPresent());
  }

  @ParameterizedTest
  @MethodSource("lscpus")
  void anLscpuGivesEachGpuItsWholeNode(Path lscpu) {
    Topology node = Fixtures.read(Fixtures.sibling(lscpu, ".txt"), lscpu);

    for (Gpu gpu : node.gpus()) {
      String line =
          "NUMA node"
              + gpu.numaNode().orElseThrow().index()
              + " CPU\\(s\\): +"
              + gpu.cpus().orElseThrow()
              + "\\s";
      assertThat(Fixtures.text(lscpu) + "\n").containsPattern(line);
      assertThat(gpu.cpusComplete()).isTrue();
    }
  }
}
