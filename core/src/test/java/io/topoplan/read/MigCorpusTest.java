package io.topoplan.read;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.topoplan.Fixtures;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Gpu;
import io.topoplan.model.MigInstance;
import io.topoplan.model.Topology;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

@Tag("corpus")
class MigCorpusTest {
  private static final String FOLDER = "samples/mig";

  static List<Path> lists() {
    return Fixtures.corpus(FOLDER, "{L,lgi}-*.txt");
  }

  static List<Path> profileTables() {
    return Fixtures.corpus(FOLDER, "lgip*.txt");
  }

  /** Checks the count of GPUs, and each fact of an instance that the expected values have. */
  private static Topology readAsExpected(Path file) throws IOException {
    JsonNode expected = Fixtures.json(Fixtures.text(Fixtures.sibling(file, ".expect.json")));
    Topology node = Fixtures.read(file);
    assertThat(node.gpus()).hasSize(expected.get("gpus").asInt());
    for (Gpu gpu : node.gpus()) {
      JsonNode wanted = expected.get("instances").get(gpu.id().toString());
      List<MigInstance> instances = gpu.migInstances().orElseThrow();
      assertThat(instances).hasSameSizeAs(wanted);
      for (int i = 0; i < instances.size(); i++) {
        JsonNode one = wanted.get(i);
        MigInstance instance = instances.get(i);
        if (one.isTextual()) {
          assertThat(instance.profile()).isEqualTo(one.asText());
          assertThat(instance.uuid()).isPresent();
        } else if (one.has("profile")) {
          assertThat(instance.profile()).isEqualTo(one.get("profile").asText());
          assertThat(instance.gpuInstanceId()).contains(one.get("gi").asInt());
        } else {
          assertThat(instance.gpuInstanceId()).contains(one.get("gi").asInt());
          assertThat(instance.computeInstanceId()).contains(one.get("ci").asInt());
        }
      }
    }
    return node;
  }

  @ParameterizedTest
  @MethodSource("lists")
  void aListGivesTheExpectedInstances(Path file) throws IOException {
    assertThat(readAsExpected(file).diagnostics())
        .noneMatch(each -> each.kind() == Diagnostic.Kind.SKIPPED);
  }

  @ParameterizedTest
  @CsvSource({
    "q-x-a100-2-instances.xml,3g.20gb,false",
    "q-x-a100-4-instances-one-of-4-gpus.xml,1g.20gb,true"
  })
  void xmlGivesTheExpectedInstances(String name, String profile, boolean partial)
      throws IOException {
    Topology node = readAsExpected(Fixtures.corpus(FOLDER).resolve(name));

    assertThat(node.gpus().get(0).migInstances().orElseThrow())
        .map(MigInstance::profile)
        .containsOnly(profile);
    assertThat(
            node.diagnostics().stream()
                .anyMatch(each -> each.kind() == Diagnostic.Kind.PARTIAL_VIEW))
        .isEqualTo(partial);
  }

  @ParameterizedTest
  @MethodSource("profileTables")
  void aTableOfProfilesNamesTheRightCommand(Path file) {
    assertThatThrownBy(() -> TopologyReader.read(file))
        .hasMessageContainingAll("profiles that a GPU offers", "`nvidia-smi -L`");
  }
}
