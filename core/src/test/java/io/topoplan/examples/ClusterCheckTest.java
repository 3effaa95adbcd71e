package io.topoplan.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.Fixtures;
import io.topoplan.json.TopologyJson;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ClusterCheckTest {
  @Test
  void namesTheHostThatDiffers(@TempDir Path folder) throws Exception {
    Path captures = Files.createDirectory(folder.resolve("captures"));
    for (String host : List.of("a", "b", "c")) {
      Files.writeString(
          captures.resolve(host + ".json"), TopologyJson.write(Fixtures.machine("dgx1-v100")));
    }
    Files.writeString(captures.resolve("d.json"), TopologyJson.write(Fixtures.machine("dgx2")));
    Path network =
        Files.writeString(folder.resolve("topology.conf"), "SwitchName=s Nodes=a,b,c,d\n");

    assertThat(ClusterCheck.faults(ClusterCheck.read(captures, network)))
        .contains("host d: node-differs-from-fleet");
  }
}
