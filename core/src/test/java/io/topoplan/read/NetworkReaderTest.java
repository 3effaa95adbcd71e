package io.topoplan.read;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.Fabrics;
import io.topoplan.Fixtures;
import io.topoplan.PretendSysfs;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.json.TopologyJson;
import io.topoplan.model.Cabling;
import io.topoplan.model.Cluster;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NetworkReaderTest {
  private static final Path CAPTURED = Fixtures.TESTDATA.resolve("fabric");

  private static String spelling(String name) {
    return Fixtures.text(CAPTURED.resolve("small." + name + ".txt"));
  }

  /** Returns all that a listing says, but for its lines. */
  static List<String> cables(Network network) {
    Cabling cabling = network.cabling().orElseThrow();
    return Stream.concat(
            cabling.hostCables().stream()
                .map(cable -> cable.adapter() + " " + cable.end() + " " + cable.rate()),
            cabling.switchCables().stream()
                .map(cable -> cable.one() + " " + cable.other() + " " + cable.rate()))
        .toList();
  }

  @ParameterizedTest
  @ValueSource(strings = {"ibnetdiscover", "ibnetdiscover-p", "iblinkinfo", "iblinkinfo-l"})
  void everySpellingGivesTheSameHoweverItWasSaved(String name) throws Exception {
    List<String> expected = cables(Fabrics.read(spelling("ibnetdiscover")));
    String text = spelling(name);

    assertThat(expected)
        .hasSize(12)
        .anyMatch(cable -> cable.matches(".*gpu03 mlx5_1.* g2-r1 port 1 .*4xHDR.*"));
    for (String saved :
        List.of(
            text,
            text.replace("\n", "\r\n"),
            "$ " + name + "\n" + text.replace("\t", "    ") + "$ ",
            text.indent(4),
            "\ufeff" + text,
            text.replaceAll(" +", " "),
            text + text)) {
      assertThat(cables(Fabrics.read(saved))).isEqualTo(expected);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"ibnetdiscover", "ibnetdiscover-p", "iblinkinfo", "iblinkinfo-l"})
  void aTextThatIsCutAnywhereIsRefusedWithALineOrLosesNoCable(String name) throws Exception {
    String text = spelling(name);
    int whole = cables(Fabrics.read(text)).size();
    for (int at = 400; at < text.length(); at += 37) {
      // The end of a list of ports can be a whole list of a smaller fabric.
      String end = name.endsWith("-p") ? text : text.substring(text.length() - at);
      for (String part : List.of(text.substring(0, at), end)) {
        try {
          assertThat(cables(Fabrics.read(part))).hasSize(whole);
        } catch (InputException refused) {
          assertThat(refused.line()).as(refused.getMessage()).isPresent();
        }
      }
    }
  }

  @Test
  void aContradictionNamesBothLines() {
    String text = new Fabrics().plug("a mlx5_0", "s").plug("b mlx5_0", "s").text();

    assertThatThrownBy(() -> Fabrics.read(text.replaceFirst("\"\\[1]", "\"[2]")))
        .hasMessageMatching(
            "fabric.txt:\\d+: this cable leads to .*, but line \\d+ has that lead to .*");
    assertThatThrownBy(() -> Fabrics.read(text + text.replace("\"[2]", "\"[3]")))
        .hasMessageMatching("fabric.txt:\\d+: port 1 of .* here, but to .* on line \\d+");
    assertThatThrownBy(() -> Fabrics.read(text + text.replace("a mlx5_0", "c mlx5_0")))
        .hasMessageContaining("gives this GUID to another device");
  }

  @Test
  void aPortThatNamesNoHostOrSharesItsNameIsNoHost() throws Exception {
    Network network =
        new Fabrics()
            .plug("gpu01.cluster.example HCA-1", "s")
            .plug("localhost mlx5_0", "s")
            .plug("MT4129 ConnectX7   Mellanox Technologies", "s")
            .plug("image mlx5_0", "s")
            .plug("clone mlx5_0", "s")
            .describe("clone mlx5_0", "image mlx5_0")
            .plug("$(reboot) mlx5_0", "s")
            .plug("Mellanox Technologies Aggregation Node", "s")
            .network();

    assertThat(network.hosts()).containsExactly("gpu01");
    assertThat(network.cabling().orElseThrow().hostCables()).hasSize(6);
    assertThat(network.cabling().orElseThrow().aggregationNodes()).isEqualTo(1);
  }

  @Test
  void aGuidNamesAPortWhateverItsDescriptionSays(@TempDir Path folder) throws Exception {
    Fabrics fabric = Fabrics.rails(1, 2, 1, 1, 0).describe("gpu02 mlx5_0", "ubuntu HCA-1");
    PretendSysfs sysfs = new PretendSysfs(folder).withFourGpus();
    String ports = sysfs.nic("20/20:01.0/25:00.0", 0) + "/infiniband/mlx5_0/ports/";
    sysfs.file(ports + "1/link_layer", "InfiniBand");
    sysfs.file(
        ports + "1/gids/0",
        "fe80:0000:0000:0000"
            + "%016x".formatted(fabric.guid("gpu02 mlx5_0")).replaceAll("(....)", ":$1"));
    sysfs.file(ports + "2/link_layer", "Ethernet");
    sysfs.file(ports + "2/gids/0", "fe80:0000:0000:0000:02aa:bbff:fecc:ddee");
    Topology node = TopologyJson.read(Source.of("json", TopologyJson.write(sysfs.read())));

    Network joined =
        Cluster.builder()
            .add("new7", node.withHostName("new7"))
            .network(fabric.network())
            .build()
            .network();

    assertThat(node.portGuids()).hasSize(1);
    assertThat(fabric.network().hosts()).containsExactly("gpu01");
    assertThat(joined.hosts()).containsExactly("gpu01", "new7");
  }

  @Test
  void theGraphHasEachLinkWithTheRateOfAllItsCables() throws Exception {
    assertThat(Fabrics.rails(1, 1, 1, 1, 3).rate("g1-r0", 2, "1xHDR").network().graph().edgeSet())
        .map(link -> link.to().name() + " " + link.gigabitsPerSecond().orElseThrow())
        .containsExactly("g1-r0 200.0", "spine1 450.0");
  }

  @Test
  void yamlGivesWhatItsConfGives() throws Exception {
    String yaml =
        """
        ---
        - topology: plain
          flat: true
        - topology: t   # the fabric
          cluster_default: true
          tree:
            switches:
              - switch: top
                children: s[1-2]
              - {switch: s1, nodes: "a[1-2]"}
              - switch: s2
                nodes: b1
        """;
    String blocks =
        "- topology: b\n"
            + "  block:\n"
            + "    block_sizes: [2]\n"
            + "    blocks:\n"
            + "    - block: rack\n"
            + "      nodes: a[1-2]\n";

    assertThat(Fabrics.read(yaml))
        .isEqualTo(
            Fabrics.read(
                "SwitchName=top Switches=s[1-2]\n"
                    + "SwitchName=s1 Nodes=a[1-2]\n"
                    + "SwitchName=s2 Nodes=b1"));
    assertThat(Fabrics.read(yaml + blocks).blocks().values()).containsExactly(List.of("a1", "a2"));
    assertThatThrownBy(() -> Fabrics.read(yaml.replace("s[1-2]", "s[1-3]")))
        .hasMessage("fabric.txt:8: there is no switch s3");
    assertThatThrownBy(() -> Fabrics.read(yaml.replace("nodes: b1", "node: b1")))
        .hasMessage("fabric.txt:12: expected nodes or children, not 'node'");
    assertThatThrownBy(() -> Fabrics.read(yaml.replace("        nodes: b1", "\tnodes: b1")))
        .hasMessageMatching("fabric.txt:1\\d: is not valid YAML: .+");
  }

  @Test
  void aRingOrTorusIsOneSwitch() throws Exception {
    assertThat(
            Fabrics.read("RingName=r0 Nodes=a[1-4]\nTorusName=t0 Nodes=b[1-2] Dims=2x1x1").groups())
        .map(group -> group.hosts().size())
        .containsExactly(4, 2);
    assertThat(
            Fabrics.read(
                    """
                    - topology: t
                      torus3d:
                        toruses:
                          - name: pod
                            dims: {x: 2, y: 2, z: 1}
                            regions:
                              - {anchor: {x: 0, y: 0, z: 0}, nodes: "a[1-2]"}
                              - {anchor: {x: 0, y: 1, z: 0}, nodes: "b[1-2]"}
                    """)
                .hosts())
        .containsExactly("a1", "a2", "b1", "b2");
  }
}
