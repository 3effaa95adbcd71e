package io.topoplan.launch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.Fixtures;
import io.topoplan.audit.Audit;
import io.topoplan.audit.Level;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.json.PlanJson;
import io.topoplan.model.Cluster;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.plan.ClusterPlanner;
import io.topoplan.plan.Placement;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import io.topoplan.plan.Rank;
import io.topoplan.plan.Refusal;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A plan that is used later, when the node may have changed. */
class StoredPlanTest {
  private static final LaunchOptions DEFAULTS = LaunchOptions.builder().build();
  private static final Topology NODE =
      LaunchTest.identified(Fixtures.machine("dgx1-v100")).toBuilder().hostName("n1").build();
  private static final PlanRequest PAIR =
      PlanRequest.builder().ranks(2).freeGpus(GpuId.listOf(2, 3)).build();

  /** The driver has numbered the cards anew, as it does when the first is gone. */
  private static Topology renumbered(String host) {
    return NODE.toBuilder()
        .hostName(host)
        .gpus(
            NODE.gpus().stream()
                .map(gpu -> gpu.toBuilder().uuid(LaunchTest.uuid(gpu.id().index() + 1)).build())
                .toList())
        .build();
  }

  private static Plan stored(Placement placement) throws InputException {
    return PlanJson.read(Source.of("plan.json", PlanJson.write(placement.planOrThrow())));
  }

  @Test
  void itNamesItsGpusByUuidAndIsRefusedWhereTheyHaveChanged() throws InputException {
    Plan plan = stored(Planner.of(NODE).plan(PAIR));

    assertThat(plan.ranks())
        .flatMap(Rank::gpuUuids)
        .containsExactly(LaunchTest.uuid(2), LaunchTest.uuid(3));
    assertThat(Launch.of(NODE, plan, DEFAULTS).environment(0))
        .containsValue(LaunchTest.uuid(2) + "," + LaunchTest.uuid(3));
    for (String host : List.of("n1", "renamed")) {
      assertThatThrownBy(() -> Launch.of(renumbered(host), plan, DEFAULTS))
          .hasMessageContainingAll("plan again", "GPU2 is now " + LaunchTest.uuid(3));
    }
  }

  @Test
  void theAuditSaysSoToo() throws InputException {
    Plan plan = stored(Planner.of(NODE).plan(PAIR));

    assertThat(Audit.create().node(NODE).plan(plan).run().has(Level.ERROR)).isFalse();
    assertThat(Audit.create().node(renumbered("n1")).plan(plan).run().findings())
        .anyMatch(
            finding ->
                finding.level() == Level.ERROR && finding.rule().equals("plan-not-followed"));
  }

  @Test
  void onAClusterEachRankHasItsOwnHostsUuids() throws InputException {
    Cluster cluster =
        Cluster.builder().add("n1", NODE).add("n2", renumbered("n2")).add("n3", NODE).build();
    Plan plan = stored(ClusterPlanner.of(cluster).plan(PAIR.toBuilder().ranks(6).build()));

    assertThat(plan.ranks())
        .map(Rank::gpuUuids)
        .startsWith(List.of(LaunchTest.uuid(2)))
        .contains(List.of(LaunchTest.uuid(4)))
        .endsWith(List.of(), List.of());
    Cluster later =
        Cluster.builder()
            .add("n1", renumbered("n1"))
            .add("n2", renumbered("n2"))
            .add("n3", NODE)
            .build();
    assertThatThrownBy(() -> Launch.of(later, plan, DEFAULTS)).hasMessageContaining("plan again");
  }

  @Test
  void oneWithoutUuidsIsRefusedWhereItsGpuIsLost() throws InputException {
    Plan plan = stored(Planner.of(Fixtures.machine("dgx1-v100")).plan(PAIR));
    Topology lost =
        NODE.toBuilder()
            .gpus(
                NODE.gpus().stream()
                    .map(gpu -> gpu.toBuilder().usable(gpu.id().index() != 3).build())
                    .toList())
            .build();

    assertThatThrownBy(() -> Launch.of(lost, plan, DEFAULTS))
        .hasMessageContaining("GPU3, which the node");
    assertThat(Planner.of(lost).plan(PAIR)).isInstanceOf(Refusal.class);
  }

  @Test
  void freeCpusCannotWidenTheCgroup() {
    CpuSet allowed = CpuSet.parse("10-19,50-59");
    Topology confined =
        NODE.toBuilder().cpus(NODE.cpus().toBuilder().allowed(allowed).build()).build();
    Plan plan =
        Planner.of(confined)
            .plan(PAIR.toBuilder().freeCpus(NODE.cpus().online()).build())
            .planOrThrow();

    assertThat(
            CpuSet.unionOf(plan.ranks().stream().map(rank -> rank.cpus().orElseThrow()).toList()))
        .isEqualTo(allowed);
  }
}
