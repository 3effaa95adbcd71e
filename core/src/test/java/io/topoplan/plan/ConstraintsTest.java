package io.topoplan.plan;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import io.topoplan.Fixtures;
import io.topoplan.Hosts;
import io.topoplan.Workloads;
import io.topoplan.model.GpuId;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ConstraintsTest {
  private final ClusterState mixed = ClusterState.of(Hosts.flat(Hosts.DGX1, Hosts.A100));

  private static PlanRequest.Builder ranks(int ranks) {
    return PlanRequest.builder().ranks(ranks);
  }

  private static List<Integer> hosts(ClusterState state, PlanRequest.Builder request) {
    return Hosts.numbers(state.plan(request.build()).planOrThrow().ranks());
  }

  private static Refusal refused(
      Placement placement, Refusal.Cause cause, boolean canEverFit, String words) {
    Refusal refusal = (Refusal) placement;
    assertThat(refusal.message()).contains(words);
    assertThat(refusal.cause()).isEqualTo(cause);
    assertThat(refusal.canEverFit()).isEqualTo(canEverFit);
    return refusal;
  }

  @Test
  void aModelIsNamedByItsWords() {
    assertThat(hosts(mixed, ranks(2).gpuModel("V100"))).containsExactly(0);
    assertThat(hosts(mixed, ranks(2).gpuModel("a100 80gb"))).containsExactly(1);
    refused(
        mixed.plan(ranks(1).gpuModel("a10").build()),
        Refusal.Cause.GPU_MODEL,
        false,
        "NVIDIA A100-SXM4-80GB");
    mixed.drain("n1");
    refused(
        mixed.plan(ranks(1).gpuModel("a100").build()),
        Refusal.Cause.GPU_MODEL,
        true,
        "0 such are free");
  }

  @Test
  void gpuMemoryComesFromTheDriverOrTheName() {
    assertThat(hosts(mixed, ranks(8).gpuMemoryBytes(40_000_000_000L))).containsExactly(1);
    assertThat(
            refused(
                    mixed.plan(ranks(9).gpuMemoryBytes(40_000_000_000L).build()),
                    Refusal.Cause.GPU_MEMORY,
                    false,
                    "32 GB, 80 GB")
                .hosts())
        .containsExactly("n0");
  }

  @Test
  void aJobHasOneModelUnlessItAsksForAMix() {
    refused(mixed.plan(PlanRequest.of(9)), Refusal.Cause.MIXED_MODELS, false, "at most 8");
    assertThat(hosts(mixed, ranks(9).mixesModels(true))).hasSize(2);
  }

  @Test
  void matricesWithOtherLinksAreOtherModels() {
    Topology a100 = Fixtures.matrix("dgx-a100");
    ClusterState state =
        ClusterState.of(
            Hosts.underLeaves(
                List.of(List.of(a100, Fixtures.matrix("dgx1-v100")), List.of(Hosts.A100))));

    assertThat(hosts(state, ranks(16))).containsExactly(0, 2);
  }

  @Test
  void aCardOfASecondVendorGoesOnlyToAJobThatNamesIt() {
    ClusterState state =
        ClusterState.of(
            Hosts.flat(
                Hosts.changed(
                    Hosts.DGX1,
                    gpu ->
                        gpu.id().index() == 0
                            ? gpu.toBuilder().vendor(Vendor.AMD).model("Radeon")
                            : gpu.toBuilder())));

    assertThat(state.plan(ranks(1).gpuModel("radeon").build())).isInstanceOf(Plan.class);
    refused(state.plan(PlanRequest.of(8)), Refusal.Cause.TOO_FEW_GPUS, false, "7 of");
  }

  @Test
  void aDisplayCardIsLeftOutOfAJob() {
    Topology node =
        Hosts.changed(
            Hosts.BRIDGED,
            gpu -> gpu.id().index() == 0 ? gpu.toBuilder().model("NVIDIA T400") : gpu.toBuilder());

    Plan plan = Planner.of(node).plan(PlanRequest.builder().build()).planOrThrow();

    assertThat(plan.ranks()).hasSize(node.gpus().size() - 1);
    assertThat(plan.reasons()).anyMatch(reason -> reason.contains("one model: GPU 0"));
  }

  @Test
  void hostMemoryIsBookedAndItsLackIsLocated() {
    PlanRequest request = ranks(2).gpuModel("v100").memoryBytesPerRank(200 * Hosts.GIB).build();
    mixed.allocate("a", mixed.plan(request).planOrThrow());

    assertThat(mixed.vacancy("n0").memoryBytes()).contains(112 * Hosts.GIB);
    assertThat(refused(mixed.plan(request), Refusal.Cause.HOST_MEMORY, true, "on n0").hosts())
        .containsExactly("n0");
    refused(
        Planner.of(Hosts.DGX1).plan(ranks(3).memoryBytesPerRank(200 * Hosts.GIB).build()),
        Refusal.Cause.HOST_MEMORY,
        false,
        "600 GiB");
  }

  @Test
  void migInstancesAreGivenOnceEachAndFillOneGpuFirst() {
    ClusterState state = ClusterState.of(Hosts.flat(Hosts.PARTLY_MIG));
    PlanRequest small = ranks(1).migProfile("2g.20gb").build();
    List<Rank> ranks = new ArrayList<>();
    for (int job = 0; job < 4; job++) {
      state.allocate("j" + job, state.plan(small).planOrThrow());
      ranks.addAll(state.ranks("j" + job));
    }

    assertThat(ranks)
        .extracting(rank -> rank.migInstance().orElseThrow().toString())
        .containsExactly("GPU6/MIG1", "GPU6/MIG2", "GPU7/MIG1", "GPU7/MIG2");
    assertThat(ranks).allMatch(rank -> rank.cpus().orElseThrow().size() == 8);
    refused(state.plan(small), Refusal.Cause.MIG, true, "2g.20gb");
    refused(
        state.plan(ranks(1).migProfile("1g.10gb").build()),
        Refusal.Cause.MIG,
        false,
        "2g.20gb, 3g.40gb");
    refused(state.plan(PlanRequest.of(7)), Refusal.Cause.MIG, false, "with MIG off");
  }

  @Test
  void aWholeGpuIsNeverOneInMigModeOrOneThatIsLost() {
    Topology lost = Hosts.changed(Hosts.A100, gpu -> gpu.toBuilder().usable(gpu.id().index() > 0));
    Vacancy first = Vacancy.of(List.of(new GpuId(0)));
    ClusterPlanner planner = ClusterPlanner.of(Hosts.flat(Hosts.withMig(0), lost, Hosts.A100));

    Plan plan =
        planner
            .plan(
                PlanRequest.of(1),
                Map.of("n0", first, "n1", first, "n2", Vacancy.of(Hosts.A100.gpuIds())))
            .planOrThrow();

    assertThat(Hosts.numbers(plan.ranks())).containsExactly(2);
  }

  @Test
  void aStaleVacancyIsLeftOutAndNamed() {
    Vacancy first = Vacancy.of(List.of(new GpuId(0)));
    Map<String, Vacancy> free =
        Map.of("n0", Vacancy.of(List.of(new GpuId(8))), "n1", first, "old", first);

    assertThat(
            ClusterPlanner.of(mixed.cluster())
                .plan(PlanRequest.of(1), free)
                .planOrThrow()
                .reasons())
        .last()
        .asString()
        .contains("n0", "no GPU8", "1 more");
  }

  @Test
  void aFloorOfNvlinkAllowsNoMoreHostsThanTheSizeNeeds() {
    PlanRequest.Builder floor = PlanRequest.builder().floor(PathClass.NVLINK).gpuModel("a100");
    ClusterPlanner planner =
        ClusterPlanner.of(
            Hosts.underLeaves(
                List.of(Collections.nCopies(8, Hosts.A100), List.of(Hosts.TRAY, Hosts.TRAY))));
    Map<String, Vacancy> oneEach =
        Maps.toMap(Workloads.hosts(8), host -> Vacancy.of(List.of(new GpuId(0))));

    refused(
        planner.plan(floor.ranks(8).build(), oneEach), Refusal.Cause.BELOW_FLOOR, true, "NVLINK");
    refused(
        planner.plan(floor.ranksPerNode(1).build()),
        Refusal.Cause.BELOW_FLOOR,
        false,
        "joined by the network");
    Plan whole = planner.plan(floor.ranksPerNode(null).ranks(16).build()).planOrThrow();
    assertThat(Hosts.numbers(whole.ranks())).hasSize(2);
    assertThat(whole.weakestLink()).isEmpty();
  }

  @Test
  void allCoresLeavesNoneOver() {
    Plan plan = Planner.of(Hosts.DGX1).plan(ranks(3).cores(CoreShare.ALL).build()).planOrThrow();

    assertThat(plan.ranks())
        .extracting(rank -> rank.cpus().orElseThrow().size())
        .containsExactly(28, 26, 26);
  }
}
