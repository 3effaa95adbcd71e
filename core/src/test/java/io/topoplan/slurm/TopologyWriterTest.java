package io.topoplan.slurm;

import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.Fabrics;
import io.topoplan.Hosts;
import io.topoplan.model.GpuFabric;
import io.topoplan.model.Network;
import io.topoplan.render.Pictures;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TopologyWriterTest {
  @TempDir Path folder;

  private static SlurmConfigurator configurator(String release) {
    return SlurmConfigurator.of(
        SlurmOptions.builder().version(SlurmVersion.parse(release)).assumeMinors(true).build());
  }

  private static List<String> lines(SlurmConfig config) {
    return config
        .files()
        .get("topology.conf")
        .lines()
        .filter(line -> !line.startsWith("#"))
        .toList();
  }

  @Test
  void railsAndSpinesAreMergedAndStorageIsLeftOut() throws Exception {
    Fabrics fabric =
        Fabrics.rails(2, 4, 4, 2, 4)
            .pull("gpu01 mlx5_0", 1)
            .swap("gpu04 mlx5_1", "gpu05 mlx5_1")
            .plug("oss1 mlx5_0", "x")
            .plug("x", "spine1");
    IntStream.range(0, 8).forEach(host -> fabric.plug(Fabrics.host(host) + " mlx5_9", "x"));

    SlurmConfig config = configurator("25.05").network(fabric.network(), List.of()).generate();

    assertThat(lines(config))
        .containsExactly(
            "SwitchName=group1 Nodes=gpu[01-04]",
            "SwitchName=group2 Nodes=gpu[05-08]",
            "SwitchName=spines1 Switches=group[1-2]");
    assertThat(Fabrics.read(config.files().get("topology.yaml")))
        .isEqualTo(Fabrics.read(config.files().get("topology.conf")));
    assertThat(configurator("24.11").network(fabric.network(), List.of()).generate().files())
        .containsOnlyKeys("topology.conf", "README.txt");
  }

  @Test
  void podsBecomeALevelOfTheirOwn() throws Exception {
    List<String> lines =
        lines(configurator("24.11").network(Fabrics.large(500).network(), List.of()).generate());

    assertThat(lines)
        .hasSize(23)
        .contains(
            "SwitchName=spines2 Switches=group[11-20]", "SwitchName=cores1 Switches=spines[1-2]");
  }

  @Test
  void aDescriptionStaysText() throws Exception {
    Fabrics fabric =
        Fabrics.rails(2, 2, 1, 1, 1)
            .describe("g1-r0", "x Nodes=evil #\\")
            .describe("g2-r0", "MF0;a[1-9],b:M/U1")
            .describe("spine1", "<b>$(id)");

    SlurmConfig config = configurator("26.05").network(fabric.network(), List.of()).generate();

    assertThat(lines(config))
        .containsExactly(
            "SwitchName=leaf1 Nodes=gpu[01-02]",
            "SwitchName=leaf2 Nodes=gpu[03-04]",
            "SwitchName=switch1 Switches=leaf[1-2]");
    assertThat(Fabrics.read(config.files().get("topology.conf")).hosts()).hasSize(4);
    assertThat(Pictures.html(fabric.describe("g1-r0", "<script>\"").network(), HostList::collapse))
        .contains("&lt;script&gt;")
        .doesNotContain("<script", "<b>");
  }

  @Test
  void everyNodeOfTheClusterIsUnderOneLeafAndNoOtherHostIs() throws Exception {
    Path conf = Files.writeString(folder.resolve("slurm.conf"), "NodeName=gpu[01-06],cpu1\n");
    Files.writeString(
        folder.resolve("topology.conf"),
        "SwitchName=a Nodes=gpu[01-03]\n"
            + "SwitchName=b Nodes=gpu[04-06]\n"
            + "SwitchName=t Switches=a,b\n");
    Network network =
        Fabrics.rails(2, 3, 1, 1, 1)
            .pull("gpu06 mlx5_0", 1)
            .plug("login mlx5_0", "g1-r0")
            .network();

    SlurmConfig config = configurator("24.11").fitting(conf).network(network, List.of()).generate();

    assertThat(lines(config))
        .containsExactly(
            "SwitchName=g1-r0 Nodes=gpu[01-03]",
            "SwitchName=g2-r0 Nodes=gpu[04-06]",
            "SwitchName=spine1 Switches=g1-r0,g2-r0",
            "SwitchName=unseen Nodes=cpu1",
            "SwitchName=cluster Switches=spine1,unseen");
    assertThat(config.changes()).map(SlurmConfig.Change::text).containsExactly("cpu1: not in it");
    assertThat(config.warnings()).anyMatch(warning -> warning.endsWith("nodes: login."));
  }

  @Test
  void nvlinkCliquesBecomeBlocks() throws Exception {
    SlurmConfigurator configurator =
        configurator("25.05").network(Fabrics.rails(1, 5, 4, 1, 1).network(), List.of());
    for (int host = 0; host < 5; host++) {
      GpuFabric fabric =
          new GpuFabric(GpuFabric.State.COMPLETED, Optional.of("abcd." + host / 3), List.of());
      configurator.add(
          List.of(Fabrics.host(host)),
          Hosts.changed(Hosts.A100, gpu -> gpu.toBuilder().fabric(fabric))
              .withHostName(Fabrics.host(host)));
    }

    SlurmConfig config = configurator.generate();

    assertThat(lines(config))
        .containsExactly(
            "BlockName=block1 Nodes=gpu[01-03]",
            "BlockName=block2 Nodes=gpu[04-05]",
            "BlockSizes=2");
    assertThat(config.files().get("cluster.conf")).contains("\nTopologyPlugin=topology/block\n");
    Network both = Fabrics.read(config.files().get("topology.yaml"));
    assertThat(both.blocks()).hasSize(2);
    assertThat(both.groups()).hasSize(1);
  }
}
