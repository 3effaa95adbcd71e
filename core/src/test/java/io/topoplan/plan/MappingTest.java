package io.topoplan.plan;

import static java.util.Comparator.comparingInt;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Collections2;
import com.google.common.primitives.Ints;
import io.topoplan.Fixtures;
import io.topoplan.Qaplib;
import io.topoplan.Workloads;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.json.PlanJson;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.plan.internal.mapping.QuadraticAssignment;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class MappingTest {
  @Test
  void aFewLightFlowsDoNotSpoilAGrid() {
    Workloads.Graph grid = Workloads.stencil(16, 16, 12).shuffled(1);
    ClusterPlanner planner =
        ClusterPlanner.of(Workloads.cluster(Fixtures.machine("dgx-a100"), 384, 32));

    assertThat(
            grid.cost(
                Workloads.gpus(planner.plan(grid.withLightFlows(1).request()).planOrThrow()), 32))
        .isEqualTo(grid.cost(Workloads.gpus(planner.plan(grid.request()).planOrThrow()), 32));
  }

  private static final Topology A100 = Fixtures.machine("dgx-a100");
  private static final Topology DGX1 = Fixtures.machine("dgx1-v100");

  private static Plan plan(Topology node, int hosts, int hostsPerSwitch, PlanRequest request) {
    return ClusterPlanner.of(Workloads.cluster(node, hosts, hostsPerSwitch))
        .plan(request)
        .planOrThrow();
  }

  private static PlanRequest pattern(String spec) {
    return PlanRequest.builder().traffic(Traffic.pattern(spec)).build();
  }

  private static Arbitrary<Workloads.Graph> graphs(int fewestRanks, int mostRanks) {
    return NodeSpec.number(fewestRanks, mostRanks)
        .flatMap(
            ranks ->
                Combinators.combine(
                        NodeSpec.number(0, ranks - 1),
                        NodeSpec.number(1, ranks - 1),
                        NodeSpec.number(1, 50))
                    .as(
                        (from, step, weight) ->
                            new Workloads.Edge(from, (from + step) % ranks, weight))
                    .list()
                    .ofMinSize(ranks / 2)
                    .ofMaxSize(3 * ranks)
                    .map(edges -> new Workloads.Graph("random", ranks, edges)));
  }

  @Provide
  Arbitrary<Workloads.Graph> smallGraphs() {
    return graphs(2, 7);
  }

  @Provide
  Arbitrary<Workloads.Graph> largeGraphs() {
    return Arbitraries.oneOf(
        graphs(33, 152),
        Combinators.combine(NodeSpec.number(2, 6), NodeSpec.number(4, 6), Arbitraries.longs())
            .as((x, y, seed) -> Workloads.stencil(x, y, 5).shuffled(seed)));
  }

  @Provide
  Arbitrary<Set<GpuId>> freeGpus() {
    return Arbitraries.subsetOf(DGX1.gpuIds()).ofMinSize(2);
  }

  /** Prices ranks on places by docs/cost-model.md, with two hosts to a switch. */
  private static long cost(Workloads.Graph graph, List<Rank> places) {
    long sum = 0;
    for (Workloads.Edge edge : graph.edges()) {
      Rank a = places.get(edge.a());
      Rank b = places.get(edge.b());
      int one = Integer.parseInt(a.node().orElseThrow().substring(1));
      int other = Integer.parseInt(b.node().orElseThrow().substring(1));
      sum +=
          edge.weight()
              * (one == other
                  ? 3600
                      / PathWeights.standard().weight(DGX1.path(a.gpus().get(0), b.gpus().get(0)))
                  : one / 2 == other / 2 ? 1_000 : 10_000);
    }
    return sum;
  }

  @Property(tries = 40, seed = "1")
  void aSmallJobCostsNoMoreThanAnyOrderOfItsRanks(
      @ForAll("smallGraphs") Workloads.Graph graph, @ForAll("freeGpus") Set<GpuId> free) {
    Plan plan = plan(DGX1, 4, 2, graph.request().toBuilder().freeGpus(free).build());

    long least =
        Collections2.permutations(plan.ranks()).stream()
            .mapToLong(order -> cost(graph, order))
            .min()
            .orElseThrow();
    assertThat(cost(graph, plan.ranks())).isEqualTo(least);
    assertThat(plan.mapping().orElseThrow().optimal()).isTrue();
  }

  @Property(tries = 60, seed = "2")
  void branchAndBoundAloneFindsTheOptimum(
      @ForAll @IntRange(min = 3, max = 7) int size,
      @ForAll @Size(49) List<@IntRange(max = 8) Integer> flows,
      @ForAll @Size(49) List<@IntRange(max = 2) Integer> costs) {
    long[][] flow = new long[size][size];
    int[][] cost = new int[size][size];
    for (int a = 0; a < size; a++) {
      for (int b = 0; b < a; b++) {
        flow[a][b] = flow[b][a] = flows.get(a * size + b);
        cost[a][b] = cost[b][a] = costs.get(a * size + b);
      }
    }
    QuadraticAssignment problem = new QuadraticAssignment(flow, cost);
    List<Integer> identity = IntStream.range(0, size).boxed().toList();

    assertThat(problem.costOf(problem.solveExactly(Ints.toArray(identity), 1).slotOf))
        .isEqualTo(
            Collections2.permutations(identity).stream()
                .mapToLong(order -> problem.costOf(Ints.toArray(order)))
                .min()
                .orElseThrow());
  }

  @Property(tries = 30, seed = "3")
  void anyJobHasAGpuForEachRankAndIsNoWorseThanBlockOrder(
      @ForAll("largeGraphs") Workloads.Graph graph) {
    Plan plan = plan(DGX1, 24, 2, graph.request());
    int[] gpus = Workloads.gpus(plan);
    List<Rank> inBlocks =
        plan.ranks().stream().sorted(comparingInt(rank -> gpus[rank.rank()])).toList();
    double total = graph.edges().stream().mapToLong(Workloads.Edge::weight).sum();

    assertThat(gpus).hasSize(graph.ranks()).doesNotHaveDuplicates();
    assertThat(cost(graph, plan.ranks())).isLessThanOrEqualTo(cost(graph, inBlocks));
    assertThat(plan.mapping().orElseThrow().planned().meanCost())
        .isEqualTo(cost(graph, plan.ranks()) / total);
    assertThat(plan.mapping().orElseThrow().blockOrder().meanCost())
        .isEqualTo(cost(graph, inBlocks) / total);
    plan.ranks().stream()
        .collect(groupingBy(Rank::node))
        .values()
        .forEach(
            local ->
                assertThat(local)
                    .extracting(Rank::localRank)
                    .isEqualTo(IntStream.range(0, local.size()).boxed().toList()));
  }

  @Test
  void aShuffledStencilIsCutIntoCubes() {
    Workloads.Graph graph = Workloads.stencil(12, 12, 12).shuffled(1);
    // 6x6x6 ranks under each switch, and 2x2x2 on each host.
    assertThat(graph.cost(Workloads.gpus(plan(A100, 216, 27, graph.request())), 27))
        .isEqualTo(63_072);
  }

  @Test
  void separateCliquesEachGetAHost() {
    List<Workloads.Edge> edges = new ArrayList<>();
    IntStream.range(0, 96)
        .forEach(
            a ->
                IntStream.range(a / 8 * 8, a)
                    .forEach(b -> edges.add(new Workloads.Edge(a, b, 1L << 60))));
    Plan plan = plan(A100, 12, 4, new Workloads.Graph("cliques", 96, edges).shuffled(1).request());
    assertThat(plan.mapping().orElseThrow().planned().inNode()).isEqualTo(1);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "tp=8,pp=4,dp=4; 1",
        "tp=8,cp=2,pp=2,dp=4,ep=4; 1",
        "tp=8,pp=4,dp=4,order=pp-dp-tp; 16",
        "TP=8, PP=2; 1"
      })
  void eachTensorGroupGetsAHost(String spec, int stride) {
    List<Rank> ranks = plan(A100, 16, 4, pattern(spec)).ranks();
    assertThat(ranks)
        .hasSize(128)
        .allMatch(
            rank ->
                rank.node()
                    .equals(ranks.get(rank.rank() - rank.rank() / stride % 8 * stride).node()));
  }

  @Test
  void aRingOnAWholeCubeMeshStaysOnDoubleLinks() {
    Plan plan = Planner.of(DGX1).plan(pattern("ring")).planOrThrow();
    assertThat(plan.mapping().orElseThrow().planned()).isEqualTo(Mapping.Locality.of(1, 1, 1, 72));
    assertThat(plan.mapping().orElseThrow().blockOrder().onFabric()).isEqualTo(0.75);
    assertThat(plan.optimal()).isTrue();
  }

  @Test
  void allToAllIsCountedWithoutListingItsPairs() {
    Mapping mapping = plan(A100, 2048, 32, pattern("all-to-all")).mapping().orElseThrow();
    assertThat(mapping.planned().inNode()).isEqualTo(7.0 / 16_383);
    assertThat(mapping.planned().underOneSwitch()).isEqualTo(255.0 / 16_383);
  }

  @Test
  void ranksThatMayShareGpusShareThemWithTheirBusiestPartner() {
    Traffic traffic = Traffic.builder("pairs").add(0, 3, 100).add(1, 2, 100).add(0, 1, 1).build();
    List<Rank> ranks =
        Planner.of(DGX1)
            .plan(PlanRequest.builder().traffic(traffic).ranksPerGpu(2).build())
            .planOrThrow()
            .ranks();
    assertThat(ranks.get(0).gpus())
        .isEqualTo(ranks.get(3).gpus())
        .isNotEqualTo(ranks.get(1).gpus());
  }

  @Test
  void theMappingSurvivesJson() throws InputException {
    Plan plan = plan(DGX1, 4, 2, pattern("torus:4x8"));
    assertThat(PlanJson.read(Source.of("plan", PlanJson.write(plan)))).isEqualTo(plan);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "stencil:0x4; must have 1 to",
        "stencil:9999x9999; must have 1 to",
        "tp=0; positive number",
        "tp=2,tp=4; twice",
        "tp=3; not a multiple of tp x cp x pp",
        "tp=2,dp=4,ep=3; tp x ep x pp",
        "tp=2,dp=4,order=tp; lacks dp",
        "tree; is not a pattern"
      })
  void aPatternThatMakesNoSenseIsExplained(String spec, String message) {
    assertThatThrownBy(() -> Planner.of(DGX1).plan(pattern(spec)))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(message);
  }

  @Tag("corpus")
  @ParameterizedTest
  @MethodSource("io.topoplan.Qaplib#all")
  void qaplibOptimaAreFound(Qaplib instance) {
    QuadraticAssignment.Solution solution = instance.solve();
    assertThat(2 * instance.problem().costOf(solution.slotOf)).isEqualTo(instance.optimum());
    assertThat(solution.optimal).isEqualTo(instance.size() <= 12);
  }
}
