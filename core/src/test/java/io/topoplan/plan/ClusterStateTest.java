package io.topoplan.plan;

import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Sets;
import io.topoplan.Hosts;
import io.topoplan.Workloads;
import io.topoplan.model.Cluster;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClusterStateTest {
  private static final List<Topology> RACK = Collections.nCopies(18, Hosts.TRAY);

  private static Plan start(ClusterState state, String job, PlanRequest request) {
    Plan plan = state.plan(request).planOrThrow();
    state.allocate(job, plan);
    return plan;
  }

  private static PlanRequest on(String host, int ranks) {
    return PlanRequest.builder().hosts(HostPolicy.exactly(Map.of(host, ranks))).build();
  }

  private static List<Rank> eightJobs(Topology node, PlanRequest request) {
    ClusterState state = ClusterState.of(Hosts.flat(node));
    return IntStream.range(0, 8)
        .mapToObj(job -> start(state, "j" + job, request).ranks().get(0))
        .toList();
  }

  @Test
  void eightSmallJobsEachGetAnEighthOfTheCoresAndANicOfTheirOwn() {
    List<Rank> ranks = eightJobs(Hosts.A100, PlanRequest.of(1));

    assertThat(ranks).extracting(Rank::nics).doesNotHaveDuplicates();
    assertThat(ranks)
        .allSatisfy(
            rank -> {
              assertThat(rank.cpus().orElseThrow().size()).isEqualTo(32);
              assertThat(rank.numaNodes())
                  .hasSize(2)
                  .contains(Hosts.A100.gpu(rank.gpus().get(0)).numaNode().orElseThrow());
            });
  }

  @Test
  void aCoreWithoutItsSiblingIsStillTakenWhole() {
    PlanRequest request = PlanRequest.builder().ranks(1).useSmt(false).coresPerRank(9).build();
    ClusterState state = ClusterState.of(Hosts.flat(Hosts.DGX1));
    IntStream.range(0, 4).forEach(job -> start(state, "j" + job, request));
    Vacancy siblings = Vacancy.of(Hosts.DGX1.gpuIds(), CpuSet.parse("36-79"));

    assertThat(state.plan(request))
        .isInstanceOfSatisfying(
            Refusal.class, refusal -> assertThat(refusal.available()).isEqualTo(4));
    assertThat(ClusterPlanner.of(state.cluster()).plan(request, Map.of("n0", siblings)))
        .isInstanceOf(Refusal.class);
  }

  @Test
  void whatIsTakenIsNotAllocatedAgainAndNothingChanges() {
    ClusterState state = ClusterState.of(Hosts.flat(Hosts.DGX1, Hosts.DGX1));
    Plan large = state.plan(PlanRequest.of(16)).planOrThrow();
    start(state, "first", on("n1", 1));
    Map<String, Vacancy> before = state.vacancies();

    assertThatThrownBy(() -> state.allocate("large", large))
        .isInstanceOf(IllegalStateException.class)
        .hasMessageContainingAll("n1", "the job first has");
    assertThatThrownBy(() -> state.allocate("first", state.plan(PlanRequest.of(1)).planOrThrow()))
        .hasMessageContaining("already");
    assertThat(state.vacancies()).isEqualTo(before);
    assertThat(state.jobs()).containsExactly("first");
  }

  @Test
  void aCopyKeepsItsChangesToItself() {
    ClusterState state = ClusterState.of(Hosts.flat(Hosts.DGX1));
    start(state.copy(), "trial", PlanRequest.of(8));

    assertThat(state.plan(PlanRequest.of(8))).isInstanceOf(Plan.class);
  }

  @Test
  void hostsAreAddedDrainedAndResumedUnderRunningJobs() {
    ClusterState state = ClusterState.of(Cluster.builder().add("n0", Hosts.DGX1).build());
    start(state, "a", PlanRequest.of(6));
    state.update(state.cluster().toBuilder().add("n1", Hosts.DGX1).build());

    assertThat(state.drain("n0")).containsExactly("a");
    assertThat(Hosts.numbers(state.plan(PlanRequest.of(1)).planOrThrow().ranks()))
        .containsExactly(1);
    assertThat(((Refusal) state.plan(PlanRequest.of(10))).canEverFit()).isTrue();
    assertThatThrownBy(() -> state.update(state.cluster().toBuilder().remove("n0").build()))
        .hasMessageContaining("n0");
    state.resume("n0");
    assertThat(state.plan(PlanRequest.of(10))).isInstanceOf(Plan.class);
  }

  @Test
  void aSmallJobLeavesAnIdleRackAndAnIdleHostWhole() {
    ClusterState state =
        ClusterState.of(Hosts.underLeaves(List.of(RACK, RACK, List.of(Hosts.A100, Hosts.A100))));
    start(state, "six", on("n37", 6));

    assertThat(Hosts.numbers(start(state, "two", PlanRequest.of(2)).ranks())).containsExactly(37);
    IntStream.range(18, 36).forEach(host -> start(state, "on" + host, on("n" + host, 1)));
    state.drain("n36");
    assertThat(Hosts.numbers(state.plan(PlanRequest.of(8)).planOrThrow().ranks()))
        .allMatch(host -> host >= 18);
  }

  @Test
  void aHostWithFreeCoresNearItsGpuIsPreferred() {
    List<GpuId> first = List.of(new GpuId(0));
    Map<String, Vacancy> free =
        Map.of(
            "n0",
            Vacancy.of(first, CpuSet.parse("20-39,60-79")),
            "n1",
            Vacancy.of(first, CpuSet.parse("0-9,40-49")));

    Plan plan =
        ClusterPlanner.of(Hosts.flat(Hosts.DGX1, Hosts.DGX1))
            .plan(PlanRequest.of(1), free)
            .planOrThrow();

    assertThat(Hosts.numbers(plan.ranks())).containsExactly(1);
    assertThat(plan.compromises()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"64,2,1", "16,8,1", "8,17,1", "16,8,8", "8,3,1"})
  void tensorGroupsStayInOneRack(int tp, int dp, int stride) {
    String pattern = "tp=" + tp + ",dp=" + dp + (stride > 1 ? ",order=dp-tp" : "");
    ClusterState state = ClusterState.of(Hosts.underLeaves(List.of(RACK, RACK)));
    if (tp * dp < 72) {
      IntStream.range(0, 36).filter(host -> host % 18 > 4).forEach(host -> state.drain("n" + host));
    }

    Plan plan =
        state.plan(PlanRequest.builder().traffic(Traffic.pattern(pattern)).build()).planOrThrow();

    assertThat(
            plan.ranks().stream()
                .collect(groupingBy(rank -> stride > 1 ? rank.rank() % stride : rank.rank() / tp))
                .values())
        .allSatisfy(
            group ->
                assertThat(Hosts.numbers(group).stream().map(host -> host / 18).distinct())
                    .hasSize(1));
    assertThat(plan.compromises()).isEmpty();
  }

  @Test
  void aGroupThatMustBeSplitIsACompromise() {
    PlanRequest request = PlanRequest.builder().traffic(Traffic.pattern("tp=48,dp=3")).build();

    assertThat(
            ClusterState.of(Hosts.underLeaves(List.of(RACK, RACK)))
                .plan(request)
                .planOrThrow()
                .compromises())
        .singleElement()
        .satisfies(loss -> assertThat(loss.ranks()).hasSize(48));
  }

  @Test
  void repairMovesOnlyTheLostRanksAndKeepsThemNear() {
    List<Topology> leaf = Collections.nCopies(5, Hosts.A100);
    ClusterState state =
        ClusterState.of(Hosts.underLeaves(List.of(List.of(Hosts.A100, Hosts.A100), leaf)));
    PlanRequest request = PlanRequest.builder().traffic(Traffic.pattern("tp=8,dp=4")).build();
    Plan before = start(state, "train", request);
    String failed = before.ranks().get(8).node().orElseThrow();

    assertThat(state.lose(failed)).containsExactly("train");
    Plan after = state.repair("train", request).planOrThrow();
    state.reallocate("train", after);

    assertThat(Sets.difference(Set.copyOf(after.ranks()), Set.copyOf(before.ranks())))
        .hasSize(8)
        .allSatisfy(
            rank ->
                assertThat(rank.toBuilder().node(failed).build())
                    .isEqualTo(before.ranks().get(rank.rank())));
    assertThat(Hosts.numbers(after.ranks())).hasSize(4).allMatch(host -> host >= 2);
    assertThat(after.prediction()).isEqualTo(before.prediction());
  }

  @Test
  void aLostGpuIsReplacedOnItsHostAndNeverByAnotherModel() {
    ClusterState state = ClusterState.of(Hosts.flat(Hosts.DGX1, Hosts.A100));
    PlanRequest request = PlanRequest.builder().ranks(7).gpuModel("v100").build();
    Plan before = start(state, "train", request);

    state.lose("n0", before.ranks().get(2).gpus().get(0));
    state.reallocate("train", state.repair("train", request).planOrThrow());
    assertThat(Hosts.numbers(state.ranks("train"))).containsExactly(0);
    assertThat(state.ranks("train")).filteredOn(before.ranks()::contains).hasSize(6);

    state.lose("n0", before.ranks().get(3).gpus().get(0));
    assertThat(state.repair("train", PlanRequest.of(7))).isInstanceOf(Refusal.class);
  }

  @Test
  void preemptionAmongThousandsOfJobsClearsTheCheapestHost() {
    ClusterState state = ClusterState.of(Workloads.cluster(Hosts.A100, 500, 32));
    Map<String, Long> costs = new HashMap<>();
    for (int job = 0; job < 2_000; job++) {
      int host = Hosts.numbers(start(state, "j" + job, PlanRequest.of(2)).ranks()).get(0);
      costs.put("j" + job, host == 77 ? 5L : job % 4 == 0 ? 1 : 20);
    }

    Preemption answer =
        state
            .preempt(PlanRequest.builder().ranks(8).floor(PathClass.NVLINK).build(), costs)
            .orElseThrow();

    assertThat(answer.cost()).isEqualTo(20);
    assertThat(Hosts.numbers(answer.plan().ranks())).containsExactly(77);
  }

  @Test
  void aHostWhoseCoresAreMostlyTakenLosesToAnIdleOne() {
    ClusterState state = ClusterState.of(Hosts.flat(Hosts.DGX1, Hosts.DGX1));
    start(state, "greedy", PlanRequest.builder().ranks(1).coresPerRank(32).build());

    assertThat(Hosts.numbers(state.plan(PlanRequest.of(4)).planOrThrow().ranks()))
        .containsExactly(1);
  }

  @Test
  void aRepairThatSplitsATensorGroupSaysSo() {
    ClusterState state = ClusterState.of(Hosts.flat(Hosts.A100, Hosts.A100, Hosts.A100));
    PlanRequest request = PlanRequest.builder().traffic(Traffic.pattern("tp=8,dp=2")).build();
    Rank rank = start(state, "train", request).ranks().get(3);
    state.lose(rank.node().orElseThrow(), rank.gpus().get(0));

    assertThat(state.repair("train", request).planOrThrow().compromises())
        .extracting(Compromise::text)
        .singleElement()
        .asString()
        .contains("tensor groups of ranks 0-7");
  }

  @Test
  void aGpuDoesNotChangeUnderItsJob() {
    ClusterState state = ClusterState.of(Hosts.flat(Hosts.A100));
    start(state, "whole", PlanRequest.of(8));

    assertThatThrownBy(() -> state.update(Hosts.flat(Hosts.PARTLY_MIG)))
        .hasMessageContaining("GPU6 of n0 cannot change");
    assertThatThrownBy(() -> state.update(Hosts.flat(Hosts.DGX1)))
        .hasMessageContaining("cannot change");
  }

  @Test
  void ofSetsThatCostTheSameThatWhichKeepsTheJobTogetherIsEnded() {
    ClusterState state = ClusterState.of(Hosts.flat(Hosts.A100, Hosts.A100));
    Map<String, Long> costs = Map.of("a", 1L, "b", 1L, "c", 1L, "d", 1L);
    List.of("a", "c", "b", "d").forEach(job -> start(state, job, PlanRequest.of(4)));

    assertThat(Hosts.numbers(state.preempt(PlanRequest.of(8), costs).orElseThrow().plan().ranks()))
        .hasSize(1);
  }

  @Test
  void aPlannerForAnIdenticalNodeNamesThatNode() {
    Planner first = Planner.of(Hosts.DGX1.withHostName("a"));

    assertThat(
            first
                .forHost(Hosts.DGX1.withHostName("b"))
                .plan(PlanRequest.of(1))
                .planOrThrow()
                .ranks()
                .get(0)
                .node())
        .contains("b");
    assertThatThrownBy(() -> first.forHost(Hosts.A100))
        .isInstanceOf(IllegalArgumentException.class);
  }
}
