package io.topoplan.plan;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Comparators;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.model.Cluster;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class JointPlanningTest {
  private static List<Plan> together(Topology node, List<Integer> sizes) {
    return ClusterState.of(Cluster.builder().add("a", node).build())
        .planTogether(Lists.transform(sizes, PlanRequest::of))
        .stream()
        .map(Placement::planOrThrow)
        .toList();
  }

  private static List<GpuId> gpus(Plan plan) {
    return plan.ranks().stream().flatMap(rank -> rank.gpus().stream()).sorted().toList();
  }

  /** Returns the jobs' bandwidths from the lowest. One GPU has none. */
  private static List<Double> bandwidths(Planner planner, List<List<GpuId>> sets) {
    return sets.stream()
        .flatMap(set -> planner.predict(set, 1).stream())
        .map(Prediction::busGigabytesPerSecond)
        .sorted()
        .toList();
  }

  private static Stream<List<List<GpuId>>> everyDivision(Set<GpuId> free, List<Integer> sizes) {
    return sizes.isEmpty()
        ? Stream.of(List.of())
        : Sets.combinations(free, sizes.get(0)).stream()
            .flatMap(
                set ->
                    everyDivision(
                            ImmutableSet.copyOf(Sets.difference(free, set)),
                            sizes.subList(1, sizes.size()))
                        .map(
                            rest ->
                                Stream.concat(Stream.of(List.copyOf(set)), rest.stream())
                                    .toList()));
  }

  private static void checkAgainstBruteForce(Topology node, List<Integer> sizes) {
    Planner planner = Planner.of(node);

    List<Plan> plans = together(node, sizes);

    List<Double> best =
        everyDivision(ImmutableSet.copyOf(node.gpuIds()), sizes)
            .map(sets -> bandwidths(planner, sets))
            .max(Comparators.lexicographical(Comparator.<Double>naturalOrder()))
            .orElseThrow();
    assertThat(bandwidths(planner, Lists.transform(plans, JointPlanningTest::gpus)))
        .as("%s", sizes)
        .isEqualTo(best);
    assertThat(plans).map(plan -> gpus(plan).size()).isEqualTo(sizes);
    assertThat(plans.stream().flatMap(plan -> gpus(plan).stream())).doesNotHaveDuplicates();
    assertThat(
            plans.stream()
                .flatMap(plan -> plan.ranks().stream())
                .flatMap(rank -> rank.cpus().stream())
                .flatMapToInt(CpuSet::stream))
        .doesNotHaveDuplicates();
  }

  static Stream<List<Integer>> sizes() {
    return Stream.of(
        List.of(2, 2, 4),
        List.of(3, 3, 2),
        List.of(5, 3),
        List.of(2, 6),
        List.of(2, 2, 2, 2),
        List.of(1, 3, 3),
        List.of(2, 3),
        List.of(4, 4));
  }

  @ParameterizedTest
  @MethodSource("sizes")
  void theSlowestJobIsAsFastAsByBruteForce(List<Integer> sizes) throws InputException {
    checkAgainstBruteForce(Fixtures.machine("dgx1-v100"), sizes);
    Random random = new Random(sizes.hashCode());
    for (int each = 0; each < 3; each++) {
      checkAgainstBruteForce(withRandomLinks(random), sizes);
    }
  }

  private static Topology withRandomLinks(Random random) throws InputException {
    int[] links = random.ints(64, -2, 3).toArray();
    StringBuilder matrix = new StringBuilder("GPU0 GPU1 GPU2 GPU3 GPU4 GPU5 GPU6 GPU7");
    for (int a = 0; a < 8; a++) {
      matrix.append("\nGPU" + a);
      for (int b = 0; b < 8; b++) {
        int count = links[Math.min(a, b) * 8 + Math.max(a, b)];
        matrix.append(
            a == b
                ? " X"
                : count > 0
                    ? " NV" + count
                    : a / 2 == b / 2 ? " PIX" : a / 4 == b / 4 ? " PHB" : " SYS");
      }
    }
    return Fixtures.parse(matrix + "\n");
  }

  @Test
  @Tag("corpus")
  void jobsGetNumaNodesOfTheirOwn() {
    Topology node = Fixtures.read(Fixtures.corpus("hwloc/epyc-nps4-8mi250x-xgmi-v2.xml"));

    assertThat(
            together(node, List.of(2, 2, 4)).stream()
                .flatMap(
                    plan -> gpus(plan).stream().map(gpu -> node.gpu(gpu).numaNode()).distinct()))
        .hasSize(4)
        .doesNotHaveDuplicates();
  }

  @Test
  void jobsOnSeveralHostsCanAllBeAllocatedThoughOneIsRefused() {
    ClusterState state =
        ClusterState.of(
            Cluster.builder().addAll(List.of("a", "b"), Fixtures.machine("dgx1-v100")).build());

    List<Placement> placements =
        state.planTogether(Stream.of(3, 5, 99, 6, 2).map(PlanRequest::of).toList());

    assertThat(placements.get(2)).isInstanceOf(Refusal.class);
    assertThat(state.jobs()).isEmpty();
    Stream.of(0, 1, 3, 4)
        .forEach(job -> state.allocate("job" + job, placements.get(job).planOrThrow()));
    assertThat(state.vacancies().values()).allMatch(vacancy -> vacancy.gpus().isEmpty());
  }
}
