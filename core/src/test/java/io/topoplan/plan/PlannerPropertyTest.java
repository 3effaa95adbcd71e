package io.topoplan.plan;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Sets;
import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.model.Cluster;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DeviceId;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import io.topoplan.render.TextReports;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

class PlannerPropertyTest {
  record Choosing(NodeSpec spec, GpuRequest request) {}

  record Planning(NodeSpec spec, PlanRequest request) {}

  private static Arbitrary<Choosing> choosing(
      Arbitrary<NodeSpec> nodes, int fewestFree, int mostChosen, Integer... hosts) {
    return nodes.flatMap(
        spec ->
            spec.someGpus(fewestFree)
                .flatMap(
                    free ->
                        Combinators.combine(
                                NodeSpec.number(1, Math.min(mostChosen, free.size())),
                                Arbitraries.of(Goal.class),
                                Arbitraries.of(0, 0, 1, 2),
                                Arbitraries.of(spec.fabric(), PathClass.PHB).injectNull(0.6),
                                spec.someCpus(),
                                NodeSpec.number(1, 4),
                                Arbitraries.of(hosts))
                            .as(
                                (count, goal, required, floor, cpus, cores, spanned) ->
                                    new Choosing(
                                        spec,
                                        GpuRequest.builder(count)
                                            .freeGpus(free)
                                            .goal(goal)
                                            .requiredGpus(
                                                free.subList(0, Math.min(required, count)))
                                            .floor(floor)
                                            .freeCpus(cpus.orElse(null))
                                            .coresPerGpu(cores)
                                            .hosts(spanned)
                                            .build()))));
  }

  @Provide
  Arbitrary<Choosing> small() {
    return choosing(NodeSpec.any(2, 9), 1, 8, 1, 3);
  }

  @Provide
  Arbitrary<Choosing> sixteen() {
    return choosing(NodeSpec.any(16, 16), 14, 5, 1);
  }

  @Provide
  Arbitrary<Choosing> beyondTheExactSearch() {
    return choosing(NodeSpec.any(19, 19), 17, 3, 1);
  }

  @Provide
  Arbitrary<NodeSpec> soundNodes() {
    return NodeSpec.sound(3, 16);
  }

  /** Requests for no more GPUs than the node has. */
  @Provide
  Arbitrary<Planning> fitting() {
    return NodeSpec.sound(1, 8)
        .flatMap(
            spec ->
                NodeSpec.number(1, Math.min(2, spec.gpus()))
                    .flatMap(
                        each ->
                            Combinators.combine(
                                    NodeSpec.number(1, spec.gpus() / each),
                                    spec.someCpus(),
                                    NodeSpec.number(1, 4).injectNull(0.5))
                                .as(
                                    (ranks, cpus, cores) ->
                                        new Planning(
                                            spec,
                                            PlanRequest.builder()
                                                .ranks(ranks)
                                                .gpusPerRank(each)
                                                .freeCpus(cpus.orElse(null))
                                                .coresPerRank(cores)
                                                .build()))));
  }

  /** Those with constraints added, so that many are refused. */
  @Provide
  Arbitrary<Planning> constrained() {
    return fitting()
        .flatMap(
            base ->
                Combinators.combine(
                        base.spec().someGpus(0),
                        Arbitraries.of(PathClass.NVLINK, PathClass.PHB).injectNull(0.7),
                        Arbitraries.of(1, base.request().ranks().orElseThrow()).injectNull(0.6),
                        Arbitraries.of("ring", "all-to-all").map(Traffic::pattern).injectNull(0.6))
                    .as(
                        (free, floor, perNode, traffic) ->
                            new Planning(
                                base.spec(),
                                base.request().toBuilder()
                                    .freeGpus(free)
                                    .floor(floor)
                                    .ranksPerNode(perNode)
                                    .traffic(traffic)
                                    .build())));
  }

  @Property(tries = 300, seed = "7")
  void aNodeAndAClusterOfOneGiveTheSameAnswer(@ForAll("constrained") Planning job) {
    Topology node = job.spec().node().toBuilder().hostName("a").build();

    assertThat(ClusterPlanner.of(Cluster.builder().add("a", node).build()).plan(job.request()))
        .isEqualTo(Planner.of(node).plan(job.request()));
  }

  /** Unlike a cluster of one, this goes through the search for hosts. */
  @Property(tries = 300, seed = "8")
  void theOnlyFreeHostOfAClusterIsPlannedAsTheNodeAlone(@ForAll("constrained") Planning job) {
    Topology node = job.spec().node().toBuilder().hostName("a").build();
    Cluster cluster = Cluster.builder().addAll(List.of("busy", "a"), node).build();

    Placement alone = Planner.of(node).plan(job.request());
    Placement chosen =
        ClusterPlanner.of(cluster)
            .plan(
                job.request().toBuilder().cores(CoreShare.NEAR).build(),
                Map.of("a", Vacancy.of(node.gpuIds())));

    assertThat(chosen instanceof Plan).isEqualTo(alone instanceof Plan);
    if (alone instanceof Plan plan) {
      assertThat(chosen.planOrThrow().ranks()).isEqualTo(plan.ranks());
      assertThat(chosen.planOrThrow().compromises()).isEqualTo(plan.compromises());
    }
  }

  private static void checkAgainstBruteForce(Choosing choosing) {
    Topology node = choosing.spec().node();
    GpuRequest request = choosing.request();
    BruteForce judge = new BruteForce(node, request);

    Selection selection = Planner.of(node).chooseGpus(request);

    if (selection instanceof GpuChoice choice) {
      assertThat(judge.best()).contains(choice.gpus());
      assertThat(choice.optimal()).isTrue();
      if (request.count() > 1) {
        List<GpuId> ring = choice.ring();
        assertThat(
                IntStream.range(0, ring.size())
                    .map(i -> judge.weight(ring.get(i), ring.get((i + 1) % ring.size())))
                    .min())
            .hasValue(judge.ring(choice.gpus()));
      }
    } else {
      assertThat(judge.best()).isEmpty();
    }
  }

  @Property(tries = 1000, seed = "1")
  void theChoiceEqualsBruteForce(@ForAll("small") Choosing choosing) {
    checkAgainstBruteForce(choosing);
  }

  @Property(tries = 12, seed = "2")
  void theChoiceAmongSixteenEqualsBruteForce(@ForAll("sixteen") Choosing choosing) {
    checkAgainstBruteForce(choosing);
  }

  @Property(tries = 25, seed = "3")
  void aSearchThatFinishesWithinItsBudgetEqualsBruteForce(
      @ForAll("beyondTheExactSearch") Choosing choosing) {
    checkAgainstBruteForce(choosing);
  }

  @Property(tries = 200, seed = "4")
  void renumberingTheGpusKeepsTheScoreByOwnWeights(
      @ForAll("soundNodes") NodeSpec spec, @ForAll Random random) {
    Topology node = spec.node();
    List<GpuId> to = new ArrayList<>(node.gpuIds());
    Collections.shuffle(to, random);
    UnaryOperator<DeviceId> renumber = id -> id instanceof GpuId ? to.get(id.index()) : id;
    Topology renumbered =
        node.toBuilder()
            .links(List.of())
            .gpus(
                node.gpus().stream()
                    .map(
                        gpu ->
                            Gpu.builder(to.get(gpu.id().index()))
                                .numaNode(gpu.numaNode().orElseThrow())
                                .build())
                    .toList())
            .paths(
                node.paths().stream()
                    .map(
                        path ->
                            DevicePath.builder(
                                    renumber.apply(path.a()),
                                    renumber.apply(path.b()),
                                    path.pathClass())
                                .links(path.links())
                                .build())
                    .toList())
            .build();
    GpuRequest request = GpuRequest.of(2 + random.nextInt(to.size() - 1));

    Planner one = Planner.of(node, PathWeights.standard()::weight);
    Planner other = Planner.of(renumbered, PathWeights.standard()::weight);
    GpuChoice before = one.chooseGpus(request).choiceOrThrow();
    GpuChoice after = other.chooseGpus(request).choiceOrThrow();

    assertThat(after.weightSum()).isEqualTo(before.weightSum());
    assertThat(after.weakestLink().map(DevicePath::label))
        .isEqualTo(before.weakestLink().map(DevicePath::label));
  }

  @Property(tries = 200, seed = "5")
  void aPrintedMatrixReadsBackAsTheSamePaths(@ForAll("soundNodes") NodeSpec spec)
      throws InputException {
    Topology node = spec.node();

    assertThat(Fixtures.parse(TextReports.plain().matrix(node)).paths()).isEqualTo(node.paths());
  }

  @Property(tries = 1000, seed = "6")
  void cpuSetsAreDisjointLocalWherePossibleAndFair(@ForAll("fitting") Planning job) {
    Topology node = job.spec().node();
    CpuSet free = job.request().freeCpus().orElse(node.cpus().online());
    int ranks = job.request().ranks().orElseThrow();
    Integer asked = job.request().coresPerRank().orElse(null);
    long freeCores = coresOf(node, free).size();

    Placement placement = Planner.of(node).plan(job.request());

    assertThat(placement instanceof Refusal).isEqualTo(asked != null && asked * ranks > freeCores);
    if (placement instanceof Plan plan) {
      List<CpuSet> sets = plan.ranks().stream().map(rank -> rank.cpus().orElseThrow()).toList();
      assertThat(sets).allMatch(cpus -> !cpus.isEmpty() && free.containsAll(cpus));
      assertThat(rules(plan).contains("rank-cpu-overlap")).isEqualTo(freeCores < ranks);
      if (free.size() >= ranks) {
        assertThat(sets.stream().mapToInt(CpuSet::size).sum())
            .isEqualTo(CpuSet.unionOf(sets).size());
      }
      if (freeCores >= ranks) {
        checkCores(node, plan, free, asked);
      }
    }
  }

  private static void checkCores(Topology node, Plan plan, CpuSet free, Integer asked) {
    List<List<CpuSet>> cores =
        plan.ranks().stream().map(rank -> coresOf(node, rank.cpus().orElseThrow())).toList();
    int share = cores.get(0).size();
    assertThat(cores).allMatch(own -> own.size() == (asked == null ? share : asked));
    assertThat(cores.stream().flatMap(List::stream)).doesNotHaveDuplicates();
    boolean allLocal = true;
    for (Rank rank : plan.ranks()) {
      assertThat(rank.cpus()).contains(CpuSet.unionOf(cores.get(rank.rank())).intersection(free));
      allLocal &= near(node, Set.of(rank)).containsAll(rank.cpus().orElseThrow());
    }
    // By Hall's theorem, all can be local if every group of ranks has enough cores near it.
    long mostLocal =
        Sets.powerSet(Set.copyOf(plan.ranks())).stream()
            .filter(group -> !group.isEmpty())
            .mapToLong(
                group -> coresOf(node, near(node, group).intersection(free)).size() / group.size())
            .min()
            .orElseThrow();
    assertThat(allLocal).isEqualTo(share <= mostLocal);
    assertThat(rules(plan).contains("rank-cpu-remote")).isEqualTo(!allLocal);
    if (asked == null && mostLocal > 0) {
      assertThat(share).isEqualTo(mostLocal);
    }
  }

  private static CpuSet near(Topology node, Set<Rank> ranks) {
    return CpuSet.unionOf(
        ranks.stream()
            .flatMap(rank -> rank.gpus().stream())
            .map(gpu -> node.gpu(gpu).cpus().orElseThrow())
            .toList());
  }

  private static List<CpuSet> coresOf(Topology node, CpuSet cpus) {
    return node.cpus().cores().stream().filter(cpus::intersects).toList();
  }

  private static List<String> rules(Plan plan) {
    return plan.compromises().stream().map(Compromise::rule).toList();
  }
}
