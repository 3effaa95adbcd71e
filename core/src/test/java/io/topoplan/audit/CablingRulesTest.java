package io.topoplan.audit;

import static java.util.stream.Collectors.toCollection;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import io.topoplan.Fabrics;
import io.topoplan.Fixtures;
import io.topoplan.Hosts;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.json.TopologyJson;
import io.topoplan.model.Cluster;
import io.topoplan.model.LeafGroup;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.network.LikeHosts;
import io.topoplan.slurm.HostList;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiConsumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class CablingRulesTest {
  private static Fabrics healthy() {
    return Fabrics.rails(3, 6, 4, 2, 4);
  }

  private static List<String> findings(Audit audit) throws InputException {
    return audit.run().findings().stream()
        .map(
            finding ->
                finding.rule() + ": " + finding.text() + " " + finding.fix().replace("\n# ", " "))
        .toList();
  }

  private static List<String> findings(Fabrics fabric) throws InputException {
    return findings(Audit.create().network("fabric", fabric.network()));
  }

  @Test
  void swappedCablesAreNamedWithThePortsToMoveThemTo() throws Exception {
    assertThat(findings(healthy().swap("gpu08 mlx5_1", "gpu08 mlx5_3")))
        .singleElement()
        .asString()
        .contains(
            "rails-swapped: gpu08",
            "of mlx5_3 from g2-r1 port 2 to g2-r3 port 2",
            "of mlx5_1 from g2-r3 port 2 to g2-r1 port 2");
  }

  @Test
  void aWholeHostInAnotherGroupIsFoundByItsName() throws Exception {
    Fabrics fabric = healthy();
    IntStream.range(0, 4).forEach(rail -> fabric.swap("gpu03 mlx5_" + rail, "gpu10 mlx5_" + rail));

    assertThat(findings(fabric))
        .satisfiesExactly(
            finding ->
                assertThat(finding).contains("wrong-group: gpu03 is in group2", "g2-r0 port 4"),
            finding -> assertThat(finding).contains("gpu10 is in group1"));
  }

  @Test
  void aLeafThatIsOffIsOneFindingAndNotOneForEachHost() throws Exception {
    assertThat(findings(healthy().turnOff("g2-r2")))
        .singleElement()
        .asString()
        .contains("rail-missing", "gpu07 to gpu12", "no leaf takes mlx5_2");
  }

  @Test
  void aWholeRailThatIsSlowIsFoundBesideTheOthers() throws Exception {
    Fabrics fabric = healthy();
    IntStream.rangeClosed(1, 6).forEach(port -> fabric.rate("g1-r1", port, "4xEDR"));

    assertThat(findings(fabric))
        .hasSize(6)
        .allMatch(finding -> finding.matches("ib-link-slow: .*mlx5_1 to g1-r1.*"));
  }

  @Test
  void otherKindsOfHostAndSwitchAreNoFault() throws Exception {
    Fabrics fabric =
        healthy()
            .plug("login1 mlx5_0", "g1-r0")
            .rate("login1 mlx5_0", 1, "2xHDR")
            .plug("ufm mlx5_0", "spine1")
            .plug("empty", "spine1")
            .plug("empty", "spine2")
            .plug("small", "spine1")
            .plug("small", "spine2");
    IntStream.range(0, 2).forEach(host -> fabric.plug("cpu" + host + " mlx5_0", "small"));

    assertThat(findings(fabric)).isEmpty();
    assertThat(fabric.network().groups())
        .map(LeafGroup::otherHosts)
        .containsExactly(List.of(), List.of("login1"), List.of(), List.of());
  }

  @Test
  void leavesForOtherHostsMayHaveFewerUplinksAndThoseHostsAnyName() throws Exception {
    Fabrics fabric =
        Fabrics.rails(2, 6, 8, 2, 4).plug("gpu101 mlx5_0", "g1-r3").plug("cpus", "spine1");
    IntStream.range(0, 6).forEach(host -> fabric.plug("cpu" + host + " mlx5_0", "cpus"));

    assertThat(findings(fabric)).isEmpty();
    assertThat(LikeHosts.of(fabric.network(), Hosts.A100)).isEqualTo(HostList.expand("gpu[01-12]"));
  }

  @Test
  void aHostOnACoreDoesNotMakeItALeaf() throws Exception {
    assertThat(findings(Fabrics.large(1_250).plug("ufm mlx5_0", "core0-0").pull("core0-0", 1)))
        .singleElement()
        .asString()
        .contains("p0-r0-s0 has 9 uplinks");
  }

  @Test
  void aRailThatHasLostMostCablesIsStillOne() throws Exception {
    Fabrics fabric = healthy();
    IntStream.rangeClosed(1, 4).forEach(port -> fabric.pull("g1-r2", port));

    assertThat(findings(fabric))
        .hasSize(4)
        .allMatch(finding -> finding.matches("ib-port-missing: .*mlx5_2 on g1-r2.*"));
  }

  @Test
  void twoHostsThatDisagreeAndCablesBetweenSwitchesAreJudgedToo() throws Exception {
    assertThat(findings(Fabrics.rails(2, 2, 4, 2, 2).swap("gpu01 mlx5_0", "gpu01 mlx5_2")))
        .singleElement()
        .asString()
        .contains("gpu01 has cables on the wrong rails");
    assertThat(findings(healthy().swap("gpu02 mlx5_1", "gpu10 mlx5_1")))
        .first()
        .asString()
        .contains("from g2-r1 port 4 to g1-r1 port 2");
    assertThat(findings(healthy().pull("g1-r0", 7).plug("g1-r0", "spine2").plug("g2-r0", "g3-r1")))
        .satisfiesExactly(
            finding ->
                assertThat(finding).contains("too many (1 to spine2) and too few (1 to spine1)"),
            finding -> assertThat(finding).contains("g2-r0 port 11 to g3-r1 port 11"));
  }

  /** Plants up to four faults of different kinds, on fabrics of many shapes. */
  @Property(tries = 150, seed = "21")
  void plantedFaultsAreFoundAndSplitNoGroup(@ForAll long seed) throws Exception {
    Random random = new Random(seed);
    int groups = 1 + random.nextInt(4);
    int each = 6 + random.nextInt(6);
    int rails = 2 << random.nextInt(3);
    Fabrics fabric = Fabrics.rails(groups, each, rails, 2, 4);
    addStorage(
        fabric,
        groups * each,
        groups > 1 && rails > 2 ? random.nextInt(4) : random.nextInt(2),
        random);
    List<Integer> victims =
        IntStream.range(0, groups * each).boxed().collect(toCollection(ArrayList::new));
    Collections.shuffle(victims, random);
    List<String> expected = new ArrayList<>();
    IntFunction<String> adapter = victim -> Fabrics.host(victims.get(victim)) + " mlx5_";
    BiConsumer<String, Integer> expect =
        (rule, victim) -> expected.add(rule + ": .*" + Fabrics.host(victims.get(victim)) + "\\b.*");
    if (random.nextBoolean()) {
      fabric.swap(adapter.apply(0) + 0, adapter.apply(0) + 1);
      expect.accept("rails-swapped", 0);
    }
    if (random.nextBoolean()) {
      fabric.pull(adapter.apply(1) + random.nextInt(rails), 1);
      expect.accept("ib-port-missing", 1);
    }
    if (random.nextBoolean()) {
      fabric.rate(adapter.apply(2) + 1, 1, random.nextBoolean() ? "1xHDR" : "4xEDR");
      expect.accept("ib-link-slow", 2);
    }
    if (groups > 1 && rails > 2 && random.nextBoolean()) {
      fabric
          .pull(adapter.apply(3) + 3, 1)
          .plug(adapter.apply(3) + 3, "g" + ((victims.get(3) / each + 1) % groups + 1) + "-r3");
      expect.accept("host-in-wrong-group", 3);
    }
    if (random.nextBoolean()) {
      fabric.pull("g1-r1", each + 2);
      expected.add("uplinks-missing: g1-r1 .*1 to spine2, probably from port " + (each + 2) + ".*");
    }

    assertThat(fabric.network().groups())
        .map(LeafGroup::hosts)
        .isEqualTo(
            Lists.partition(
                IntStream.range(0, groups * each).mapToObj(Fabrics::host).toList(), each));
    List<String> findings = findings(fabric);
    assertThat(findings).hasSameSizeAs(expected);
    expected.forEach(
        pattern -> assertThat(findings).anyMatch(finding -> finding.matches(pattern), pattern));
  }

  /** Puts each host on one of some leaves whose names do not say that they are for storage. */
  private static void addStorage(Fabrics fabric, int hosts, int leaves, Random random) {
    for (int leaf = 0; leaf < leaves; leaf++) {
      fabric.plug("oss" + leaf + " mlx5_0", "x" + leaf).plug("x" + leaf, "spine1");
    }
    boolean inTurn = random.nextBoolean();
    for (int host = 0; host < hosts && leaves > 0; host++) {
      fabric.plug(
          Fabrics.host(host) + " mlx5_9", "x" + (inTurn ? host % leaves : host * leaves / hosts));
    }
  }

  @Test
  void aTopologyConfIsJudgedByTheFabric() throws Exception {
    String right =
        "SwitchName=a Nodes=gpu[01-06]\n"
            + "SwitchName=b Nodes=gpu[07-12]\n"
            + "SwitchName=c Nodes=gpu[13-18]\n"
            + "SwitchName=top Switches=a,b,c\n";
    Map<String, List<String>> found = new LinkedHashMap<>();
    for (String conf :
        List.of(
            right,
            right.replace("01-06", "01-05").replace("07-12", "06-12"),
            right.replace("13-18", "13-17,99"),
            right + "SwitchName=d Nodes=gpu[01-06]")) {
      found.put(
          conf,
          findings(
              Audit.create()
                  .network("fabric", healthy().network())
                  .network("topology.conf", Fabrics.read(conf))));
    }

    assertThat(found.values())
        .satisfiesExactly(
            none -> assertThat(none).isEmpty(),
            moved ->
                assertThat(moved)
                    .singleElement()
                    .asString()
                    .contains(
                        "topology-conf-stale", "has gpu06 under b, but the cables lead to group1"),
            other -> assertThat(other).hasSize(2).first().asString().contains("lacks gpu18"),
            twice ->
                assertThat(twice).singleElement().asString().contains("topology-conf-ambiguous"));
  }

  private static Topology withFabric(String... fabrics) throws InputException {
    StringBuilder xml =
        new StringBuilder("<nvidia_smi_log><attached_gpus>" + fabrics.length + "</attached_gpus>");
    for (int gpu = 0; gpu < fabrics.length; gpu++) {
      xml.append(
          "<gpu id=\"00000000:1" + gpu + ":00.0\"><fabric>" + fabrics[gpu] + "</fabric></gpu>");
    }
    return TopologyJson.read(
        Source.of("json", TopologyJson.write(Fixtures.parse(xml + "</nvidia_smi_log>"))));
  }

  @Test
  void aGpuOutsideItsNvlinkFabricIsNamed() throws Exception {
    String good =
        "<state>Completed</state><status>Success</status><cliqueId>7</cliqueId><clusterUuid>8a0c3a2e-0000-4000-8000-00000000abcd</clusterUuid><health><bandwidth>Full</bandwidth></health>";
    String alone = good.replaceFirst("8a.*cd", "00000000-0000-0000-0000-000000000000");

    assertThat(findings(Audit.create().node(withFabric(good, good))))
        .noneMatch(finding -> finding.startsWith("gpu-outside"));
    assertThat(withFabric(alone).gpus().get(0).fabric().orElseThrow().clique()).isEmpty();
    assertThat(
            findings(
                Audit.create()
                    .node(
                        withFabric(
                            good,
                            good,
                            "<state>In Progress</state><status>N/A</status>",
                            good.replace(">7<", ">8<"),
                            good.replace("Full", "Degraded"),
                            good.replace("Success", "Timeout")))))
        .filteredOn(finding -> finding.startsWith("gpu-outside-fabric"))
        .satisfiesExactly(
            finding -> assertThat(finding).contains("GPU 2", "in progress"),
            finding -> assertThat(finding).contains("GPU 3", "abcd.8"),
            finding -> assertThat(finding).contains("GPU 4", "degraded"),
            finding -> assertThat(finding).contains("GPU 5", "failed: Timeout"));
    Cluster rack =
        Cluster.builder()
            .add("t1", withFabric(good).withHostName("t1"))
            .add("t2", withFabric(good).withHostName("t2"))
            .add("t3", withFabric(good.replace(">7<", ">8<")).withHostName("t3"))
            .build();
    assertThat(rack.network().blocks().values())
        .containsExactly(List.of("t1", "t2"), List.of("t3"));
    assertThat(
            Audit.create()
                .fleet(rack)
                .network("topology.conf", Fabrics.read("BlockName=r1 Nodes=t[1-3]"))
                .run()
                .findings())
        .filteredOn(finding -> finding.rule().equals("gpu-outside-fabric"))
        .map(Finding::subject)
        .containsExactly("host t3");
  }
}
