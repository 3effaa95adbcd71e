package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real kernel has badly placed processes; the audit's own fixes are run, and it looks again. */
@Tag("vm")
class AuditIT {
  /** Takes memory, and then waits. An idle process leaves the emulated CPUs to the audit. */
  private static final String PROGRAM =
      """
      #include <stdlib.h>
      #include <stdio.h>
      #include <unistd.h>
      int main(int count, char **words) {
        size_t bytes = (size_t) atoi(words[1]) << 20;
        volatile char *memory = malloc(bytes + 1);
        for (size_t at = 0; at < bytes; at += 4096) memory[at] = 1;
        fclose(fopen(words[2], "w"));
        pause();
      }
      """;

  private static final String SCRIPT =
      """
      # With no driver, the rig's device files cannot be opened.
      for gpu in 0 1 2 3; do rm /dev/nvidia$gpu; mknod /dev/nvidia$gpu c 1 3; done
      start() { RANK=$1 LOCAL_RANK=$1 numactl "$2" "$3" ./rank "$4" /tmp/ready.$1 9</dev/nvidia$1 & }
      start 0 --physcpubind=0 --membind=0 1
      start 1 --physcpubind=0-1 --membind=0 1
      start 2 --physcpubind=2-3 --preferred=0 1100
      start 3 --physcpubind=6-7 --membind=1 1
      for rank in 0 1 2 3; do until [ -e /tmp/ready.$rank ]; do kill -0 %$((rank + 1)); sleep 1; done; done
      if topoplan audit --format json >before.json; then exit 1; fi
      # Java's answer is on one line for each finding.
      sed -n 's/.*"fix": "\\(.*\\)"},\\{0,1\\}$/\\1/p' before.json | sed 's/\\\\n/\\n/g' >fix.sh
      sh -e fix.sh
      topoplan capture --processes --out after.tar.gz
      kill $(jobs -p)
      """;

  @Test
  void eachFaultIsCaughtAndItsFixMakesTheAuditClean(@TempDir Path folder) throws Exception {
    Files.writeString(folder.resolve("rank.c"), PROGRAM);
    assertThat(Shell.run(folder, Map.of(), "gcc", "-o", "rank", "rank.c").status()).isZero();

    Shell.inVm(folder, "split", SCRIPT);

    assertThat(new ObjectMapper().readTree(folder.resolve("before.json").toFile()).get("findings"))
        .map(finding -> finding.get("rule").asText() + " " + finding.get("subject").asText())
        .containsExactly(
            "rank-cpu-starved rank 0",
            "rank-cpu-overlap ranks 0-1",
            "rank-cpu-remote rank 2",
            "rank-memory-remote rank 2");
    JsonNode after = Run.of("audit", folder + "/after.tar.gz", "--format", "json").json();
    assertThat(after.get("findings")).isEmpty();
    assertThat(after.get("passed"))
        .map(JsonNode::asText)
        .contains("rank-cpu-starved", "rank-cpu-overlap", "rank-cpu-remote", "rank-memory-remote");
  }
}
