package io.topoplan.plan;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Sets;
import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DeviceId;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import io.topoplan.render.TextReports;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class PlannerPropertyTest {
  private static GpuRequest anyRequest(
      Random random, Topology node, int fewestFree, int mostChosen) {
    List<GpuId> free =
        RandomNodes.someOf(random, RandomNodes.ids(node), fewestFree, node.gpus().size());
    int count = 1 + random.nextInt(Math.min(mostChosen, free.size()));
    return GpuRequest.builder(count)
        .freeGpus(free)
        .goal(Goal.values()[random.nextInt(Goal.values().length)])
        .requiredGpus(
            RandomNodes.someOf(random, free, 0, random.nextBoolean() ? 0 : Math.min(2, count)))
        .floor(
            random.nextInt(3) > 0 ? null : random.nextBoolean() ? PathClass.NVLINK : PathClass.PHB)
        .freeCpus(random.nextBoolean() ? null : RandomNodes.someCpus(random, node))
        .coresPerGpu(1 + random.nextInt(4))
        .build();
  }

  private static void checkAgainstBruteForce(Topology node, GpuRequest request) {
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
  void theChoiceEqualsBruteForce(@ForAll Random random) throws InputException {
    Topology node = RandomNodes.of(random, 2 + random.nextInt(8));

    checkAgainstBruteForce(node, anyRequest(random, node, 1, 8));
  }

  @Property(tries = 12, seed = "2")
  void theChoiceAmongSixteenEqualsBruteForce(@ForAll Random random) throws InputException {
    Topology node = RandomNodes.of(random, 16);

    checkAgainstBruteForce(node, anyRequest(random, node, 14, 6));
  }

  @Property(tries = 25, seed = "3")
  void aSearchThatFinishesWithinItsBudgetEqualsBruteForce(@ForAll Random random)
      throws InputException {
    Topology node = RandomNodes.of(random, 19);

    checkAgainstBruteForce(node, anyRequest(random, node, 17, 4));
  }

  @Property(tries = 200, seed = "4")
  void renumberingTheGpusKeepsTheScore(@ForAll Random random) throws InputException {
    Topology node = RandomNodes.of(random, 3 + random.nextInt(10));
    List<GpuId> to =
        RandomNodes.someOf(random, RandomNodes.ids(node), node.gpus().size(), node.gpus().size());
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

    GpuChoice before = Planner.of(node).chooseGpus(request).choiceOrThrow();
    GpuChoice after = Planner.of(renumbered).chooseGpus(request).choiceOrThrow();

    assertThat(after.weightSum()).isEqualTo(before.weightSum());
    assertThat(after.weakestLink().map(DevicePath::label))
        .isEqualTo(before.weakestLink().map(DevicePath::label));
  }

  @Property(tries = 200, seed = "5")
  void aPrintedMatrixReadsBackAsTheSamePaths(@ForAll Random random) throws InputException {
    Topology node = RandomNodes.of(random, 1 + random.nextInt(16));

    assertThat(Fixtures.parse(TextReports.plain().matrix(node)).paths()).isEqualTo(node.paths());
  }

  @Property(tries = 1000, seed = "6")
  void cpuSetsAreDisjointLocalWherePossibleAndFair(@ForAll Random random) throws InputException {
    Topology node = RandomNodes.of(random, 1 + random.nextInt(8));
    CpuSet free = random.nextBoolean() ? node.cpus().online() : RandomNodes.someCpus(random, node);
    int gpusPerRank = node.gpus().size() > 1 && random.nextInt(3) == 0 ? 2 : 1;
    int ranks = 1 + random.nextInt(node.gpus().size() / gpusPerRank);
    Integer asked = random.nextBoolean() ? null : 1 + random.nextInt(4);
    long freeCores = coresOf(node, free).size();

    Placement placement =
        Planner.of(node)
            .plan(
                PlanRequest.builder()
                    .ranks(ranks)
                    .gpusPerRank(gpusPerRank)
                    .freeCpus(free)
                    .coresPerRank(asked)
                    .build());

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
