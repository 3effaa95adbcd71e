package io.topoplan.read;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import com.google.common.collect.Streams;
import io.topoplan.Fixtures;
import io.topoplan.Hosts;
import io.topoplan.audit.Audit;
import io.topoplan.input.InputException;
import io.topoplan.model.Cabling;
import io.topoplan.model.Cabling.HostCable;
import io.topoplan.model.Cluster;
import io.topoplan.model.Network;
import io.topoplan.model.Network.Switch;
import io.topoplan.model.internal.network.NetworkLayout;
import io.topoplan.model.internal.network.NetworkTree;
import io.topoplan.plan.ClusterPlanner;
import io.topoplan.plan.PlanRequest;
import io.topoplan.slurm.HostList;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("corpus")
class FabricCorpusTest {
  static Stream<Path> simulated() {
    return Fixtures.corpus("fabric/simulated", "*.txt").stream();
  }

  private static List<String> findings(Network network) throws InputException {
    return Audit.create().network("fabric", network).run().findings().stream()
        .map(finding -> finding.rule() + ": " + finding.text())
        .toList();
  }

  private static List<String> strings(JsonNode array) {
    return Streams.stream(array).map(JsonNode::asText).toList();
  }

  @ParameterizedTest
  @MethodSource("simulated")
  void eachSpellingGivesTheTruth(Path file) throws Exception {
    JsonNode truth =
        Fixtures.json(
            Fixtures.text(
                file.resolveSibling(
                    file.getFileName().toString().replaceFirst("\\..*", ".expect.json"))));
    Network network = NetworkReader.read(file);
    Cabling cabling = network.cabling().orElseThrow();
    NetworkLayout layout = new NetworkLayout(network);
    Map<String, String> names = new HashMap<>();
    truth
        .get("switches")
        .properties()
        .forEach(each -> names.put(each.getValue().get("guid").asText(), each.getKey()));
    Function<Switch, String> name =
        device -> names.get("0x%016x".formatted(cabling.switches().get(device)));

    assertThat(
            List.of(
                network.hosts().size(),
                cabling.hostCables().size(),
                network.switches().size(),
                cabling.hostCables().size() + cabling.switchCables().size()))
        .isEqualTo(
            Stream.of("hosts", "hcas", "switches", "links")
                .map(count -> truth.get("counts").get(count).asInt())
                .toList());
    assertThat(network.groups())
        .map(group -> Lists.transform(group.leaves(), name::apply) + " " + group.hosts())
        .isEqualTo(
            Streams.stream(truth.get("leafGroups"))
                .map(group -> strings(group.get("leaves")) + " " + strings(group.get("hosts")))
                .toList());
    for (Switch device : network.switches()) {
      JsonNode expected = truth.get("switches").get(name.apply(device));
      Multiset<String> uplinks = HashMultiset.create();
      expected
          .get("uplinks")
          .properties()
          .forEach(each -> uplinks.add(each.getKey(), each.getValue().asInt()));
      assertThat(layout.level(device)).isEqualTo(expected.get("level").asInt());
      assertThat(layout.parents(device)).map(name).containsExactlyInAnyOrderElementsOf(uplinks);
    }
    for (HostCable cable :
        Iterables.filter(cabling.hostCables(), each -> each.adapter().host().isPresent())) {
      assertThat(Streams.stream(truth.get("hosts").get(cable.adapter().host().orElseThrow())))
          .map(
              port ->
                  Stream.of("device", "leaf", "port", "rate")
                      .map(field -> port.get(field).asText())
                      .toList())
          .contains(
              List.of(
                  cable.adapter().label(),
                  name.apply(cable.end().device()),
                  "" + cable.end().number(),
                  cable.rate().orElseThrow().toString()));
    }
    List<String> findings = findings(network);
    assertThat(findings).hasSameSizeAs(truth.get("faults"));
    for (JsonNode fault : truth.get("faults")) {
      List<String> words =
          Stream.of("host", "device", "leaf", "spine", "rate", "port")
              .filter(fault::has)
              .map(field -> (field.equals("port") ? "port " : "") + fault.get(field).asText())
              .toList();
      assertThat(findings)
          .anyMatch(finding -> words.stream().allMatch(finding::contains), words.toString());
    }
  }

  private static Network real(String name) throws InputException {
    return NetworkReader.read(Fixtures.corpus("fabric/public", name + "*").get(0));
  }

  @Test
  void theFaultsOfARealRailOptimisedFabricAreFound() throws Exception {
    Network network = real("topograph-ndr");
    List<String> findings = findings(network);

    assertThat(network.groups())
        .map(group -> group.leaves().size())
        .containsExactly(3, 4, 4, 4, 4, 4, 4, 4);
    assertThat(network.hosts()).noneMatch(host -> host.matches("localhost|ubuntu|MT.*|Mellanox"));
    assertThat(findings).filteredOn(finding -> finding.startsWith("uplinks-missing")).hasSize(12);
    assertThat(findings)
        .filteredOn(finding -> !finding.startsWith("uplinks-missing"))
        .satisfiesExactly(
            finding -> assertThat(finding).contains("rail-missing", "a05-p1-dgx-01-c01", "HCA-5"),
            finding ->
                assertThat(finding)
                    .contains("rails-swapped", "b08-p1-dgx-08-c01", "HCA-5", "HCA-6"),
            finding -> assertThat(finding).contains("74 ports", "69 'MT4129"));
  }

  @Test
  void oldAndIrregularFabricsAreReadWithTheirFewRealFaults() throws Exception {
    assertThat(real("avakas").groups()).hasSize(16);
    assertThat(findings(real("avakas"))).singleElement().asString().contains("node008", "4xDDR");
    assertThat(real("loginoff").groups()).hasSize(6);
    assertThat(findings(real("loginoff"))).singleElement().asString().contains("ib1 has 7 uplinks");
    assertThat(findings(real("plafrim")))
        .map(finding -> finding.split(":")[0])
        .containsExactly("ib-link-slow", "uplinks-missing");
    assertThat(new NetworkTree(real("plafrim"), real("plafrim").hosts()).roots()).hasSize(1);
    assertThatThrownBy(() -> real("topograph-no-link")).hasMessageContaining(":10: shows no cable");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "rails-listed.conf",
        "rails-merged.conf",
        "rails-merged.yaml",
        "rails-with-storage.conf"
      })
  void aJobKeepsToAGroupHoweverSlurmsFileListsIt(String name) throws Exception {
    List<String> hosts = HostList.expand("gpu[13-32]");
    Cluster cluster =
        Cluster.builder()
            .addAll(hosts, Hosts.A100)
            .network(NetworkReader.read(Fixtures.corpus("fabric/slurm/" + name)))
            .build();

    assertThat(ClusterPlanner.of(cluster).plan(PlanRequest.of(64)).planOrThrow().ranks())
        .map(rank -> rank.node().orElseThrow())
        .isSubsetOf(HostList.expand("gpu[17-32]"));
  }
}
