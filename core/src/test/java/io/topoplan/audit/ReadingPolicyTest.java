package io.topoplan.audit;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.audit.internal.ReadingPolicy;
import io.topoplan.audit.internal.ReadingPolicy.Given;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ReadingPolicyTest {
  private static ReadingPolicy policy(String given, Scope... scopes) {
    return new ReadingPolicy(
        Stream.of(given.split(" "))
            .filter(word -> !word.isEmpty())
            .map(Given::valueOf)
            .collect(toSet()),
        Set.of(scopes));
  }

  @ParameterizedTest
  @CsvSource({
    "'', true, true",
    "SOURCE, false, false",
    "FLEET, false, false",
    "NCCL_LOG, false, false",
    "NCCL_LOG LIVE, true, true",
    "NCCL_LOG PID, true, true",
    "JOB, true, true",
    "JOB SCONTROL, false, false",
    "SOURCE JOB, false, true",
    "SOURCE LIVE, false, true"
  })
  void theLocalMachineIsReadOnlyIfTheAuditIsAboutIt(String given, boolean node, boolean processes)
      throws InputException {
    ReadingPolicy policy = policy(given, Scope.values());

    assertThat(policy.readsLocalNode()).isEqualTo(node);
    assertThat(policy.observesLocalProcesses(List.of())).isEqualTo(processes);
  }

  @Test
  void capturedProcessesTakeThePlaceOfLocalOnes() throws InputException {
    Source captured = Source.of("capture", "{\"schema\": \"topoplan/observations/1\"}");

    assertThat(policy("SOURCE PID", Scope.JOB).observesLocalProcesses(List.of(captured))).isFalse();
  }

  @Test
  void theInstalledConfigurationIsReadOnlyIfItAloneIsAudited() throws InputException {
    Map<String, String> environment = Map.of("SLURM_CONF", "/opt/slurm.conf");
    ReadingPolicy alone = policy("", Scope.CONFIG);

    assertThat(alone.installedSlurmConf(environment)).contains(Path.of("/opt/slurm.conf"));
    assertThat(alone.installedSlurmConf(Map.of())).contains(Path.of("/etc/slurm/slurm.conf"));
    assertThat(alone.observesLocalProcesses(List.of())).isFalse();
    assertThat(policy("", Scope.values()).installedSlurmConf(environment)).isEmpty();
    assertThat(policy("SOURCE", Scope.CONFIG).installedSlurmConf(environment)).isEmpty();
    assertThat(policy("LIVE SLURM_FILE", Scope.CONFIG).installedSlurmConf(environment)).isEmpty();
  }
}
