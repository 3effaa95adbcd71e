package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.networknt.schema.JsonSchemaFactory;
import com.networknt.schema.SpecVersion;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What topoplan writes, and every frozen sample, fits the published JSON Schemas. */
class SchemasTest {
  private static final String NODE = Run.testdata("machines/dgx1-v100.txt");

  private static Set<?> faults(String schema, JsonNode document) throws IOException {
    return JsonSchemaFactory.getInstance(SpecVersion.VersionFlag.V202012)
        .getSchema(Files.readString(Run.ROOT.resolve("docs/schemas/" + schema + ".json")))
        .validate(document);
  }

  @ParameterizedTest
  @CsvSource({
    "topology, topology-1-matrix",
    "topology, topology-1-sysfs",
    "topology, capture-1",
    "plan, plan-1",
    "plan, plan-1-mapped",
    "state, state-1",
    "audit, audit-1",
    "observations, observations-1"
  })
  void frozenSamplesFit(String schema, String sample) throws IOException {
    assertThat(
            faults(
                schema,
                new ObjectMapper().readTree(new File(Run.testdata("frozen/" + sample + ".json")))))
        .isEmpty();
  }

  @Test
  void freshOutputFitsItsOwnSchemaAndNoOther() throws IOException {
    JsonNode plan =
        Run.of(
                "plan",
                NODE,
                "--nodes",
                "a,b",
                "--pattern",
                "ring",
                "--cores-per-rank",
                "1",
                "--format",
                "json")
            .json();
    assertThat(faults("plan", plan)).isEmpty();
    assertThat(faults("topology", plan)).isNotEmpty();
    assertThat(
            faults("topology", Run.of("show", Run.testdata("h100-vm"), "--format", "json").json()))
        .isEmpty();
    assertThat(
            faults(
                "audit",
                Run.of(
                        "audit",
                        NODE,
                        "--nccl-log",
                        Run.testdata("examples/slow-job.log"),
                        "--fail-on",
                        "never",
                        "--format",
                        "json")
                    .json()))
        .isEmpty();
  }
}
