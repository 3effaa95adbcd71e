package io.topoplan.plan;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.SetMultimap;
import io.topoplan.Fabrics;
import io.topoplan.Hosts;
import io.topoplan.input.InputException;
import io.topoplan.json.StateJson;
import io.topoplan.model.Cluster;
import io.topoplan.model.internal.network.NetworkLayout;
import io.topoplan.slurm.HostList;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FabricPlanTest {
  private static Cluster cluster(Fabrics fabric, String hosts) throws InputException {
    return Cluster.builder()
        .addAll(HostList.expand(hosts), Hosts.A100)
        .network(fabric.network())
        .build();
  }

  private static Plan plan(Fabrics fabric, String hosts, PlanRequest request)
      throws InputException {
    return ClusterPlanner.of(cluster(fabric, hosts)).plan(request).planOrThrow();
  }

  private static Prediction prediction(Fabrics fabric, String hosts, int ranks)
      throws InputException {
    return plan(fabric, hosts, PlanRequest.of(ranks)).prediction().orElseThrow();
  }

  private static String hosts(Plan plan) {
    return HostList.collapse(plan.ranks().stream().map(rank -> rank.node().orElseThrow()).toList());
  }

  private static Fabrics swapped() {
    return Fabrics.rails(2, 4, 8, 2, 4).swap("gpu02 mlx5_1", "gpu02 mlx5_4");
  }

  @Test
  void hostsComeFromOneGroupAndAreWellCabledIfEnoughAre() throws Exception {
    assertThat(hosts(plan(swapped(), "gpu[03-08]", PlanRequest.of(24)))).isEqualTo("gpu[05-07]");
    assertThat(hosts(plan(swapped(), "gpu[01-04]", PlanRequest.of(24)))).isEqualTo("gpu[01,03-04]");
    assertThat(
            hosts(
                plan(
                    Fabrics.rails(1, 4, 8, 2, 4)
                        .rate("gpu01 mlx5_2", 1, "1xHDR")
                        .pull("gpu03 mlx5_0", 1),
                    "gpu[01-04]",
                    PlanRequest.of(16))))
        .isEqualTo("gpu[02,04]");
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 4, 8})
  void aLocalRankIsOnOneLeafThroughoutTheJob(int ranksPerNode) throws Exception {
    NetworkLayout layout = new NetworkLayout(swapped().network());
    Plan plan =
        plan(
            swapped(),
            "gpu[01-04]",
            PlanRequest.builder()
                .ranks(4 * ranksPerNode)
                .ranksPerNode(ranksPerNode)
                .freeGpus(Hosts.A100.gpuIds())
                .build());

    SetMultimap<Integer, String> leaves = HashMultimap.create();
    for (Rank rank : plan.ranks()) {
      layout.hostCables(rank.node().orElseThrow()).stream()
          .filter(cable -> rank.nics().contains(cable.adapter().label()))
          .forEach(cable -> leaves.put(rank.localRank(), cable.end().device().name()));
    }
    assertThat(leaves.size()).isEqualTo(ranksPerNode);
    assertThat(plan.reasons())
        .anyMatch(reason -> reason.startsWith("gpu02 has cables on the wrong rails"));
  }

  @Test
  void noRankGetsAPortThatIsMissingOrServesStorage() throws Exception {
    Fabrics fabric = Fabrics.rails(1, 4, 7, 2, 4).pull("gpu02 mlx5_0", 1).plug("storage", "spine1");
    IntStream.range(0, 4).forEach(host -> fabric.plug(Fabrics.host(host) + " mlx5_7", "storage"));

    assertThat(plan(fabric, "gpu[01-04]", PlanRequest.of(32)).ranks())
        .flatMap(rank -> Lists.transform(rank.nics(), nic -> rank.node().orElseThrow() + " " + nic))
        .contains("gpu01 mlx5_0")
        .noneMatch(port -> port.equals("gpu02 mlx5_0") || port.endsWith("mlx5_7"));
  }

  @Test
  void aNicWithoutACableCountsForNothing() throws Exception {
    assertThat(plan(Fabrics.rails(1, 2, 4, 1, 0), "gpu[01-02]", PlanRequest.of(16)).ranks())
        .flatMap(Rank::nics)
        .allMatch(nic -> nic.matches("mlx5_[0-3]"));
  }

  @Test
  void thinUplinksLowerTheRangeAndThenTheFigure() throws Exception {
    Prediction full = prediction(Fabrics.rails(2, 4, 8, 2, 4), "gpu[01-08]", 64);
    Prediction shared = prediction(Fabrics.rails(2, 4, 8, 1, 1), "gpu[01-08]", 64);
    Fabrics thin = Fabrics.rails(2, 4, 8, 1, 1).rate("g2-r3", 5, "4xEDR");

    assertThat(full.busGigabytesPerSecond()).isBetween(160.0, 200.0);
    assertThat(shared.busGigabytesPerSecond()).isEqualTo(full.busGigabytesPerSecond());
    assertThat(shared.low()).isCloseTo(full.low() / 4, Assertions.withinPercentage(1));
    assertThat(prediction(thin, "gpu[01-08]", 64))
        .returns(100.0, Prediction::busGigabytesPerSecond)
        .returns("the uplinks of group2", Prediction::bottleneck);
    assertThat(prediction(thin, "gpu[01-08]", 32).low()).isEqualTo(full.low());
  }

  @Test
  void aStoredStateStillKnowsTheCables(@TempDir Path folder) throws Exception {
    ClusterState state = ClusterState.of(cluster(swapped(), "gpu[01-08]"));
    StateJson.write(state, folder.resolve("state.json"));

    ClusterState restored = StateJson.read(folder.resolve("state.json"));

    assertThat(restored.cluster().network()).isEqualTo(state.cluster().network());
    assertThat(restored.plan(PlanRequest.of(64))).isEqualTo(state.plan(PlanRequest.of(64)));
  }
}
