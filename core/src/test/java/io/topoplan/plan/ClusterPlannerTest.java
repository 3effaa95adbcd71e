package io.topoplan.plan;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Comparators;
import com.google.common.collect.Sets;
import com.google.common.primitives.Ints;
import io.topoplan.Fixtures;
import io.topoplan.Workloads;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.Cluster;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.Network;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.model.internal.HostKind;
import io.topoplan.slurm.TopologyConf;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class ClusterPlannerTest {
  private static final Topology A100 = Fixtures.machine("dgx-a100");
  private static final Topology DGX1 = Fixtures.machine("dgx1-v100");

  /** Takes each host's free GPUs as a list, in the order n0, n1 and so on. */
  private static Map<String, Vacancy> free(String... lists) {
    Map<String, Vacancy> free = new HashMap<>();
    for (String list : lists) {
      free.put("n" + free.size(), Vacancy.of(GpuId.listOf(CpuSet.parse(list).stream().toArray())));
    }
    return free;
  }

  private static Placement plan(
      Topology node, int hostsPerSwitch, PlanRequest request, String... free) {
    return ClusterPlanner.of(Workloads.cluster(node, free.length, hostsPerSwitch))
        .plan(request, free(free));
  }

  private static String gpus(Placement placement) {
    return placement.planOrThrow().ranks().stream()
        .collect(
            groupingBy(
                rank -> rank.node().orElseThrow(),
                TreeMap::new,
                Collectors.flatMapping(rank -> rank.gpus().stream(), Collectors.toList())))
        .entrySet()
        .stream()
        .map(host -> host.getKey() + ":" + DeviceNumbers.ranges(host.getValue()))
        .collect(joining(" "));
  }

  @Provide
  Arbitrary<String[]> freeGpusOfNineHosts() {
    return Arbitraries.subsetOf(0, 1, 2, 3, 4, 5, 6, 7)
        .map(gpus -> CpuSet.of(Ints.toArray(gpus)).toString())
        .array(String[].class)
        .ofSize(9);
  }

  @Property(tries = 150, seed = "1")
  void noSetOfHostsHasFewerSwitchesAndAJobThatFitsIsNeverRefused(
      @ForAll("freeGpusOfNineHosts") String[] free,
      @ForAll @IntRange(min = 1, max = 40) int ranks) {
    Optional<List<Long>> best =
        Sets.powerSet(Set.of(0, 1, 2, 3, 4, 5, 6, 7, 8)).stream()
            .filter(
                hosts ->
                    hosts.stream().mapToInt(host -> CpuSet.parse(free[host]).size()).sum() >= ranks)
            .map(ClusterPlannerTest::switchesAndHosts)
            .min(Comparators.lexicographical(Comparator.<Long>naturalOrder()));

    Placement placement = plan(DGX1, 3, PlanRequest.of(ranks), free);

    assertThat(placement instanceof Plan).isEqualTo(best.isPresent());
    if (placement instanceof Plan plan) {
      int[] gpus = Workloads.gpus(plan);
      List<Long> found =
          switchesAndHosts(Arrays.stream(gpus).mapToObj(gpu -> gpu / 8).collect(toSet()));
      assertThat(gpus).hasSize(ranks).doesNotHaveDuplicates();
      assertThat(Ints.asList(gpus)).allMatch(gpu -> CpuSet.parse(free[gpu / 8]).contains(gpu % 8));
      assertThat(found.get(0)).isEqualTo(best.get().get(0));
      if (found.get(0) == 1 || plan.optimal()) {
        assertThat(found).isEqualTo(best.get());
      }
    }
  }

  private static List<Long> switchesAndHosts(Set<Integer> hosts) {
    return List.of(hosts.stream().map(host -> host / 3).distinct().count(), (long) hosts.size());
  }

  @Test
  void linksComeBeforeFragmentation() {
    assertThat(gpus(plan(DGX1, 4, PlanRequest.of(2), "0,5", "0-7", "0,3,6"))).isEqualTo("n2:0,3");
  }

  @Test
  void oneSwitchComesBeforeLinks() {
    assertThat(gpus(plan(DGX1, 2, PlanRequest.of(4), "0,3", "", "0,5", "0,6", "0,3")))
        .isEqualTo("n2:0,5 n3:0,6");
  }

  @Test
  void wholeHostsAndWholeSwitchesAreLeftWhole() {
    assertThat(gpus(plan(A100, 4, PlanRequest.of(10), "0-7", "0-4", "0-7", "0-4")))
        .isEqualTo("n1:0-4 n3:0-4");
    assertThat(gpus(plan(A100, 3, PlanRequest.of(16), "0-7", "0-7", "0-7", "0-7", "0-7", "")))
        .isEqualTo("n3:0-7 n4:0-7");
  }

  @Test
  void hostsWithTheSameRailsFreeArePreferred() {
    assertThat(gpus(plan(A100, 4, PlanRequest.of(8), "0-3", "4-7", "2-5", "4-7")))
        .isEqualTo("n1:4-7 n3:4-7");
    assertThat(
            gpus(
                plan(
                    A100, 4, PlanRequest.builder().ranks(8).ranksPerNode(4).build(), "0-4", "1-5")))
        .isEqualTo("n0:1-4 n1:1-4");
  }

  @Test
  void theBetterLinkedKindIsChosenAndLikeHostsShareATopology() {
    Cluster cluster =
        Cluster.builder()
            .add("a", DGX1)
            .add("b", A100)
            .add("c", DGX1)
            .add("d", A100.toBuilder().hostName("d").build())
            .build();
    assertThat(HostKind.group(cluster)).hasSize(2);
    assertThat(gpus(ClusterPlanner.of(cluster).plan(PlanRequest.of(16)))).isEqualTo("b:0-7 d:0-7");
  }

  @Test
  void aBlockCountsAsNvlink() throws InputException {
    Network network =
        TopologyConf.read(
            Source.of("conf", "BlockName=b0 Nodes=n[0-1]\nBlockName=b1 Nodes=n[2-4]\n"));
    ClusterPlanner planner =
        ClusterPlanner.of(
            Cluster.builder().addAll(Workloads.hosts(5), A100).network(network).build());
    Plan plan =
        planner
            .plan(PlanRequest.builder().ranks(24).traffic(Traffic.pattern("ring")).build())
            .planOrThrow();
    assertThat(gpus(plan)).isEqualTo("n2:0-7 n3:0-7 n4:0-7");
    assertThat(plan.mapping().orElseThrow().planned().onFabric()).isEqualTo(1);
    assertThat(planner.plan(PlanRequest.builder().ranks(32).floor(PathClass.NVLINK).build()))
        .isInstanceOf(Refusal.class);
  }

  @Test
  void tensorGroupsAreNotSplitBetweenHosts() {
    PlanRequest request = PlanRequest.builder().traffic(Traffic.pattern("tp=4,dp=3")).build();
    assertThat(gpus(plan(A100, 4, request, "1-7", "1-7", "1-7"))).isEqualTo("n0:2-5 n1:2-5 n2:2-5");
    assertThat(gpus(Workloads.planEvenly(A100, request, Workloads.hosts(4))))
        .isEqualTo("n0:0-7 n1:0-3");
  }

  @Test
  void aRefusalSaysWhatIsShort() throws InputException {
    assertThat(plan(DGX1, 2, PlanRequest.of(9), "0-3", "0-3"))
        .isEqualTo(
            Refusal.of(
                Refusal.Cause.TOO_FEW_GPUS,
                9,
                8,
                "the job needs 9 GPUs, but 8 of the cluster's 16 are free"));
    assertRefused(
        plan(DGX1, 2, PlanRequest.builder().ranks(2).gpusPerRank(4).build(), "0-5", "0-2"),
        Refusal.Cause.TOO_FEW_GPUS,
        4,
        "lie in groups of 4");
    assertRefused(
        plan(DGX1, 2, PlanRequest.builder().ranks(6).coresPerRank(20).build(), "0-7", "0-7"),
        Refusal.Cause.TOO_FEW_CORES,
        80,
        "cores for 4 ranks");
    assertRefused(
        plan(DGX1, 2, PlanRequest.builder().ranks(4).floor(PathClass.NVLINK).build(), "0,5", "0,3"),
        Refusal.Cause.BELOW_FLOOR,
        4,
        "on NVLINK or better");
    Network apart =
        TopologyConf.read(Source.of("conf", "SwitchName=a Nodes=n0\nSwitchName=b Nodes=n1\n"));
    assertRefused(
        ClusterPlanner.of(Cluster.builder().addAll(Workloads.hosts(2), DGX1).network(apart).build())
            .plan(PlanRequest.of(9)),
        Refusal.Cause.NETWORK,
        8,
        "no switch joins more than 8");
  }

  private static void assertRefused(
      Placement placement, Refusal.Cause cause, long available, String phrase) {
    assertThat(placement)
        .isInstanceOfSatisfying(
            Refusal.class,
            refusal -> {
              assertThat(refusal.cause()).isEqualTo(cause);
              assertThat(refusal.available()).isEqualTo(available);
              assertThat(refusal.message()).contains(phrase);
            });
  }

  @Test
  void railsAreAlignedOnTheGpusThatHaveFreeCores() {
    CpuSet nearLastPair = A100.gpu(new GpuId(6)).cpus().orElseThrow();
    Map<String, Vacancy> free =
        Map.of("n0", Vacancy.of(A100.gpuIds()), "n1", Vacancy.of(A100.gpuIds(), nearLastPair));

    Plan plan =
        ClusterPlanner.of(Workloads.cluster(A100, 2, 2))
            .plan(PlanRequest.builder().ranks(4).ranksPerNode(2).build(), free)
            .planOrThrow();

    assertThat(gpus(plan)).isEqualTo("n0:6-7 n1:6-7");
    assertThat(plan.compromises()).isEmpty();
  }

  @Test
  void aPlanDoesNotClaimRailsThatFreeCoresRuleOut() {
    Function<Integer, Vacancy> nearOnly =
        gpu -> Vacancy.of(A100.gpuIds(), A100.gpu(new GpuId(gpu)).cpus().orElseThrow());

    Plan plan =
        ClusterPlanner.of(Workloads.cluster(A100, 2, 2))
            .plan(
                PlanRequest.builder().ranks(4).ranksPerNode(2).build(),
                Map.of("n0", nearOnly.apply(0), "n1", nearOnly.apply(6)))
            .planOrThrow();

    assertThat(gpus(plan)).isEqualTo("n0:0-1 n1:6-7");
    assertThat(plan.reasons()).anyMatch(reason -> reason.contains("changes rails"));
  }

  @Test
  void ranksShareCoresOnAClusterAsOnANode() {
    PlanRequest request = PlanRequest.builder().ranks(4).freeCpus(CpuSet.parse("0-1")).build();
    ClusterPlanner two = ClusterPlanner.of(Workloads.cluster(DGX1, 2, 2));

    assertThat(
            ClusterPlanner.of(Workloads.cluster(DGX1, 1, 1))
                .plan(request)
                .planOrThrow()
                .compromises())
        .isEqualTo(Planner.of(DGX1).plan(request).planOrThrow().compromises())
        .extracting(Compromise::rule)
        .contains("rank-cpu-overlap");
    assertThat(gpus(two.plan(request)))
        .as("a second host rather than shared cores")
        .contains("n0:", "n1:");
    assertThat(two.plan(request.toBuilder().ranks(6).build()).planOrThrow().ranks()).hasSize(6);
  }

  @Test
  void aNodeHonoursRanksPerNode() {
    PlanRequest.Builder twoEach = PlanRequest.builder().ranksPerNode(2);

    assertThat(Planner.of(DGX1).plan(twoEach.build()).planOrThrow().ranks()).hasSize(2);
    assertRefused(
        Planner.of(DGX1).plan(twoEach.ranks(4).build()),
        Refusal.Cause.TOO_FEW_GPUS,
        2,
        "it needs 2 hosts");
  }

  @Test
  void aCompromiseNamesTheJobsOwnRanks() {
    Plan plan =
        plan(DGX1, 2, PlanRequest.builder().coresPerRank(1).build(), "0,3", "0,3").planOrThrow();
    assertThat(plan.compromises())
        .singleElement()
        .satisfies(each -> assertThat(each.text()).contains("ranks 0-3"));
  }

  @Test
  void aHostThatLacksTheGpusOrCpusOfARequestIsPassedOver() {
    Topology small = Fixtures.machine("v100-one-epyc");
    Topology large = Fixtures.machine("dgx2");
    ClusterPlanner planner =
        ClusterPlanner.of(Cluster.builder().add("small", small).add("large", large).build());

    assertThat(
            gpus(
                planner.plan(
                    PlanRequest.builder().ranks(1).requiredGpus(GpuId.listOf(15)).build())))
        .isEqualTo("large:15");
    assertThat(
            planner.plan(
                PlanRequest.builder()
                    .ranks(1)
                    .freeCpus(
                        Collections.max(
                            List.of(small.cpus().online(), large.cpus().online()),
                            Comparator.comparingInt(CpuSet::size)))
                    .build()))
        .isInstanceOf(Plan.class);
  }

  @Test
  void everyHostGetsEnoughRanksForTheRequiredGpus() {
    PlanRequest.Builder request = PlanRequest.builder().requiredGpus(GpuId.listOf(0, 1));

    assertThat(plan(DGX1, 2, request.build(), "0-7", "1-7").planOrThrow().ranks()).hasSize(8);
    assertThat(gpus(plan(DGX1, 2, request.ranks(9).build(), "0-7", "0-7")))
        .matches("n0:0-\\S+ n1:0-\\S+");
    assertThat(
            gpus(
                plan(
                    DGX1,
                    3,
                    PlanRequest.builder()
                        .ranks(18)
                        .requiredGpus(GpuId.listOf(0, 1, 2, 3, 4, 5))
                        .build(),
                    "0-7",
                    "0-7",
                    "0-7")))
        .isEqualTo("n0:0-5 n1:0-5 n2:0-5");
    assertThat(
            plan(
                    DGX1,
                    2,
                    PlanRequest.builder()
                        .ranks(18)
                        .ranksPerGpu(2)
                        .requiredGpus(GpuId.listOf(0, 1))
                        .build(),
                    "0-7",
                    "0-7")
                .planOrThrow()
                .ranks()
                .stream()
                .map(rank -> List.of(rank.node(), rank.gpus()))
                .distinct())
        .hasSize(9);
    assertRefused(
        plan(DGX1, 2, request.ranks(4).floor(PathClass.NVLINK).build(), "1-7", "1-7"),
        Refusal.Cause.REQUIRED_GPU_BUSY,
        0,
        "have GPUs 0-1 free");
  }

  @Test
  void ranksThatMustShareCoresGoWhereThereAreMost() {
    Map<String, Vacancy> free =
        Map.of(
            "n0",
            Vacancy.of(DGX1.gpuIds(), CpuSet.of(0)),
            "n1",
            Vacancy.of(DGX1.gpuIds(), CpuSet.parse("0-5")));

    assertThat(gpus(ClusterPlanner.of(Workloads.cluster(DGX1, 2, 2)).plan(PlanRequest.of(8), free)))
        .isEqualTo("n1:0-7");
  }

  @Test
  void anAllocationIsUsedAsFarAsCoresNeed() {
    PlanRequest request = PlanRequest.builder().ranks(4).coresPerRank(20).build();

    assertThat(Workloads.planEvenly(DGX1, request, Workloads.hosts(3)).planOrThrow().ranks())
        .map(rank -> rank.node().orElseThrow())
        .containsExactly("n0", "n0", "n1", "n1");
  }

  @Test
  void anExactAllocationIsCheckedHostByHost() {
    ClusterPlanner planner = ClusterPlanner.of(Workloads.cluster(DGX1, 2, 2));
    PlanRequest.Builder request =
        PlanRequest.builder().hosts(HostPolicy.exactly(Map.of("n0", 1, "n1", 9)));

    assertRefused(planner.plan(request.build()), Refusal.Cause.TOO_FEW_GPUS, 8, "9 ranks on n1");
    assertThatThrownBy(() -> planner.plan(request.ranksPerNode(5).build()))
        .hasMessageContaining("not the 5 per node");
  }

  @Test
  void aHostWhoseCoresAreAllReservedIsPassedOver() {
    ClusterPlanner planner =
        ClusterPlanner.of(Cluster.builder().add("small", A100).add("large", DGX1).build());

    assertThat(gpus(planner.plan(PlanRequest.builder().ranks(2).reservedCores(16).build())))
        .startsWith("large:");
  }
}
