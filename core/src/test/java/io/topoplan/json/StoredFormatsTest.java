package io.topoplan.json;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Strings;
import com.google.common.collect.Iterables;
import com.google.common.io.MoreFiles;
import io.topoplan.Fixtures;
import io.topoplan.audit.Audit;
import io.topoplan.audit.AuditReport;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.Junction;
import io.topoplan.model.Link;
import io.topoplan.model.Topology;
import io.topoplan.model.Vertex;
import io.topoplan.model.internal.Routes;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class StoredFormatsTest {
  private static final Path FROZEN = Fixtures.TESTDATA.resolve("frozen");

  /** Later releases may add fields, but must keep every one that a frozen sample has. */
  private static void assertKeeps(JsonNode frozen, JsonNode rewritten) {
    if (frozen.isObject()) {
      frozen.forEachEntry((name, value) -> assertKeeps(value, rewritten.path(name)));
    } else if (frozen.isArray()) {
      assertThat(rewritten).hasSameSizeAs(frozen);
      IntStream.range(0, frozen.size()).forEach(i -> assertKeeps(frozen.get(i), rewritten.get(i)));
    } else {
      assertThat(rewritten).isEqualTo(frozen);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"topology-1-matrix.json", "topology-1-sysfs.json"})
  void aFrozenTopologyOpensWhole(String name) throws IOException {
    Path file = FROZEN.resolve(name);

    Topology node = Fixtures.read(file);
    JsonNode rewritten = Fixtures.json(TopologyJson.write(node));
    // Inferred junctions now stand inside some stored links, which must still lead where they did.
    ArrayNode links = (ArrayNode) rewritten.get("links");
    links.removeIf(link -> link.get("a").asText().matches("(HOST|SWITCH)\\?.*"));
    for (Link link :
        node.links().stream()
            .filter(each -> each.inferred() && !Junction.isInferred(each.a()))
            .toList()) {
      Vertex read =
          Iterables.getLast(
              Routes.of(node).above(link.a()).stream()
                  .filter(each -> !Junction.isInferred(each))
                  .toList());
      links
          .valueStream()
          .filter(
              each ->
                  each.get("a").asText().equals(link.a().toString())
                      && each.get("inferred").asBoolean())
          .forEach(each -> ((ObjectNode) each).put("b", read.toString()));
    }

    assertKeeps(Fixtures.json(Fixtures.text(file)), rewritten);
  }

  @ParameterizedTest
  @ValueSource(strings = {"plan-1.json", "plan-1-mapped.json"})
  void aFrozenPlanOpensWhole(String name) throws Exception {
    Path file = FROZEN.resolve(name);

    assertKeeps(
        Fixtures.json(Fixtures.text(file)),
        Fixtures.json(PlanJson.write(PlanJson.read(Source.read(file)))));
  }

  @Test
  void aFrozenStateOpensWhole(@TempDir Path folder) throws Exception {
    Path frozen = FROZEN.resolve("state-1.json");
    Path again = Files.writeString(folder.resolve("state.json"), "an older one");

    StateJson.write(StateJson.read(frozen), again);

    assertKeeps(Fixtures.json(Fixtures.text(frozen)), Fixtures.json(Fixtures.text(again)));
    assertThat(MoreFiles.listFiles(folder)).containsExactly(again);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "state/1|state/2|a newer topoplan wrote it",
        "(?s)\"outages\".*||is not valid JSON",
        "\"migInstance\": 2|\"migInstance\": 1|the job small has GPU6/MIG1",
        "\"kind\": 1|\"kind\": 9|/kind: refers to nothing"
      })
  void aDamagedStateIsRefusedWithItsLine(String good, String bad, String message) {
    String text =
        Fixtures.text(FROZEN.resolve("state-1.json")).replaceFirst(good, Strings.nullToEmpty(bad));

    assertThatThrownBy(() -> StateJson.read("s", Source.of("s", text).open()))
        .isInstanceOf(InputException.class)
        .hasMessageMatching("s:\\d+: .*")
        .hasMessageContaining(message);
  }

  @Test
  void aFrozenCaptureOpensWhole() throws IOException {
    Topology node = Fixtures.read(FROZEN.resolve("capture-1.tar.gz"));

    assertKeeps(
        Fixtures.json(Fixtures.text(FROZEN.resolve("capture-1.json"))),
        Fixtures.json(TopologyJson.write(node)));
  }

  @Test
  void frozenObservationsOfAStarvedPyTorchJobStillShowIt() throws InputException {
    AuditReport report =
        Audit.create()
            .node(Fixtures.read(Fixtures.TESTDATA.resolve("h100-vm")))
            .observations(Source.read(FROZEN.resolve("observations-1.json")))
            .run();
    assertThat(report.findings())
        .singleElement()
        .satisfies(
            finding ->
                assertThat(finding.evidence())
                    .containsExactly("pid 688 has 4 workers (pt_data_worker) on CPUs 3"));
  }

  @Test
  void aPlanRoundTrips() throws InputException {
    Plan plan =
        Planner.of(Fixtures.matrix("dgx1-v100"))
            .plan(PlanRequest.builder().ranks(3).coresPerRank(12).build())
            .planOrThrow();

    assertThat(PlanJson.read(Source.of("plan.json", PlanJson.write(plan)))).isEqualTo(plan);
  }

  @Test
  void pathsHaveEachPairWithAGpuOnce() throws IOException {
    JsonNode json = Fixtures.json(TopologyJson.write(Fixtures.matrix("dgx1-v100")));

    assertThat(json.get("paths")).hasSize(8 * 7 / 2 + 8 * 4);
    assertThat(json.at("/gpus/0").toString())
        .contains("\"pci\":null", "\"cpus\":\"0-19,40-59\"", "\"cpusComplete\":false");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "topology/1|topology/2|a.txt:2: /schema: is topoplan/topology/2, not topoplan/topology/1; a"
            + " newer topoplan wrote it",
        "\"index\": 1|\"index\": \"one\"|a.txt:24: /gpus/1/index: must be a whole number",
        "\"class\": \"NV2\"|\"class\": \"fast\"|a.txt:29: /paths/0/class: must be one of",
        "\"index\": 1|\"index\": 0|a.txt:1: GPU0 is given twice"
      })
  void aFaultNamesItsLineAndField(String good, String bad, String message) {
    String json = TopologyJson.write(Fixtures.matrix("rtx2080ti-bridged")).replace(good, bad);

    assertThatThrownBy(() -> Fixtures.parse(json)).hasMessageStartingWith(message);
  }
}
