package io.topoplan.slurm;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.Network;
import io.topoplan.model.internal.network.NetworkTree;
import java.util.List;
import java.util.OptionalDouble;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TopologyConfTest {
  private static String tree(String text) throws InputException {
    Network network = TopologyConf.read(Source.of("topology.conf", text));
    return new NetworkTree(network, network.hosts())
        .roots().stream().map(root -> tree(root, network.hosts())).collect(joining(" "));
  }

  private static String tree(NetworkTree.Branch branch, List<String> hosts) {
    boolean block = branch.device().block();
    return branch.device().name()
        + Stream.concat(
                branch.hosts().stream().map(hosts::get),
                branch.branches().stream().map(below -> tree(below, hosts)))
            .collect(joining(" ", block ? "{" : "(", block ? "}" : ")"));
  }

  @Test
  void theGraphKeepsEveryPortThatTheTreeDrops() throws InputException {
    String rails =
        "SwitchName=r0 Nodes=a,b\nSwitchName=r1 Nodes=a,b\nSwitchName=top Switches=r[0-1]";
    Network network = TopologyConf.read(Source.of("topology.conf", rails));
    Network.Switch second = new Network.Switch("r1", false);

    assertThat(network.graph().edgeSet())
        .hasSize(6)
        .contains(
            new Network.Uplink(new Network.HostPort("b", second), second, OptionalDouble.empty()),
            new Network.Uplink(second, new Network.Switch("top", false), OptionalDouble.empty()));
    assertThat(tree(rails)).isEqualTo("group1(a b)");
  }

  @Test
  void aFileAndScontrolGiveTheSameTree() throws InputException {
    assertThat(
            tree(
                "switchname=top switches=s[0-1] # spine\r\n"
                    + "SwitchName=s0 Nodes=n[0-1] LinkSpeed=9\r\n"
                    + "SwitchName=s1 Nodes=n2\r\n"))
        .isEqualTo("top(s0(n0 n1) s1(n2))")
        .isEqualTo(
            tree(
                """
                SwitchName=s0 Level=0 LinkSpeed=1 Nodes=n[0-1]
                SwitchName=s1 Level=0 LinkSpeed=1 Nodes=n2
                SwitchName=top Level=1 LinkSpeed=1 Nodes=n[0-2] Switches=s[0-1]
                """));
  }

  @Test
  void railsAndRedundantSpinesFoldIntoOneTree() throws InputException {
    assertThat(
            tree(
                """
                SwitchName=a0 Nodes=n[0-1]
                SwitchName=a1 Nodes=n[0-1]
                SwitchName=b0 Nodes=n[2-3]
                SwitchName=b1 Nodes=n[2-3]
                SwitchName=spine1 Switches=a1,b1
                SwitchName=spine0 Switches=a0,b0
                """))
        .isEqualTo("spines1(group1(n0 n1) group2(n2 n3))");
  }

  @Test
  void blocksJoinIntoTheirLargerSizes() throws InputException {
    String blocks =
        IntStream.range(0, 4)
            .mapToObj(i -> "BlockName=b" + i + " Nodes=n" + i + "\n")
            .collect(joining());
    assertThat(tree(blocks + "BlockSizes=1\n"))
        .isEqualTo("b[0-3](b0{n0} b1{n1} b2{n2} b3{n3})")
        .isEqualTo(tree(blocks + "BlockLevels=0,2\n"));
    assertThat(tree(blocks + "BlockSizes=1,2\n"))
        .isEqualTo("b[0-3](b[0-1](b0{n0} b1{n1}) b[2-3](b2{n2} b3{n3}))")
        .isEqualTo(tree(blocks));
    assertThat(tree(blocks + "AggregatedBlock=b0,b1 BlockIndex=4 Nodes=n[0-1] BlockSize=2\n"))
        .isEqualTo("b[0-3](b0,b1(b0{n0} b1{n1}) b2{n2} b3{n3})");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "SwitchName=a Nodes=n1|SwitchName=b Switches=c; :2: there is no switch c",
        "SwitchName=a Nodes=n1|SwitchName=a Nodes=n2; :2: a is already defined on line 1",
        "SwitchName=a Switches=b|SwitchName=b Switches=a; is below itself",
        "SwitchName=a Node=n1; :1: the switch a has neither",
        "SwitchName=a Nodes=n[1-999999999]; :1: a host list may have at most",
        "NodeName=n1; :1: expected SwitchName=",
        "BlockSizes=4; names no hosts"
      })
  void aFaultIsNamed(String text, String message) {
    assertThatThrownBy(() -> tree(text.replace('|', '\n')))
        .isInstanceOf(InputException.class)
        .hasMessageContaining(message);
  }

  @Test
  void aLeafMayBeEmptyAndASwitchsNameHaveAnyCharacter() throws InputException {
    assertThat(
            tree(
                "SwitchName=rack:1 Nodes=a\n"
                    + "SwitchName=rack:2 Nodes=b\n"
                    + "SwitchName=spare\n"
                    + "SwitchName=top Switches=rack:[1-2],spare\n"))
        .isEqualTo("top(rack:1(a) rack:2(b))");
    assertThatThrownBy(() -> tree("SwitchName=s Node=a"))
        .hasMessageContaining("neither Nodes= nor");
  }
}
