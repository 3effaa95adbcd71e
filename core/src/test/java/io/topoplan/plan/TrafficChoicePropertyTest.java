package io.topoplan.plan;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Collections2;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import com.google.common.primitives.Longs;
import io.topoplan.model.GpuId;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

/** Judges the choice for traffic, and for ranks with several GPUs, by trying every placement. */
class TrafficChoicePropertyTest {
  record Job(NodeSpec spec, int ranks, List<Integer> flows, PathClass floor) {
    long flow(int a, int b) {
      return flows.get(Math.max(a, b) * 5 + Math.min(a, b));
    }

    long heaviest(int rank) {
      return IntStream.range(0, ranks)
          .filter(other -> other != rank)
          .mapToLong(other -> flow(rank, other))
          .max()
          .orElseThrow();
    }
  }

  @Provide
  Arbitrary<Job> jobs() {
    return NodeSpec.any(3, 7)
        .flatMap(
            spec ->
                Combinators.combine(
                        NodeSpec.number(2, Math.min(5, spec.gpus())),
                        Arbitraries.of(1, 1, 10, 100).list().ofSize(25),
                        Arbitraries.of(spec.fabric(), PathClass.PHB).injectNull(0.5))
                    .as((ranks, flows, floor) -> new Job(spec, ranks, flows, floor)));
  }

  @Provide
  Arbitrary<NodeSpec> sixGpus() {
    return NodeSpec.any(6, 6);
  }

  @Property(tries = 300, seed = "1")
  void setAndMappingTogetherCostTheLeastThatKeepsTheFloor(@ForAll("jobs") Job job) {
    Topology node = job.spec().node();
    Traffic.Builder traffic = Traffic.builder("flows");
    for (int a = 0; a < job.ranks(); a++) {
      for (int b = 0; b < a; b++) {
        traffic.add(a, b, job.flow(a, b));
      }
    }
    OptionalLong least =
        Sets.combinations(ImmutableSet.copyOf(node.gpuIds()), job.ranks()).stream()
            .flatMap(set -> Collections2.permutations(set).stream())
            .flatMapToLong(order -> cost(job, node, order).stream())
            .min();

    Placement placement =
        Planner.of(node)
            .plan(PlanRequest.builder().traffic(traffic.build()).floor(job.floor()).build());

    assertThat(placement instanceof Plan).isEqualTo(least.isPresent());
    if (placement instanceof Plan plan) {
      assertThat(cost(job, node, plan.ranks().stream().map(rank -> rank.gpus().get(0)).toList()))
          .isEqualTo(least);
      assertThat(plan.optimal()).isTrue();
    }
  }

  /** Returns the cost of ranks on these GPUs, unless a heavy flow is below the floor. */
  private static OptionalLong cost(Job job, Topology node, List<GpuId> gpus) {
    BruteForce judge = new BruteForce(node, GpuRequest.of(1));
    long cost = 0;
    for (int a = 0; a < gpus.size(); a++) {
      for (int b = 0; b < a; b++) {
        boolean heavy = 2 * job.flow(a, b) >= Math.min(job.heaviest(a), job.heaviest(b));
        if (heavy
            && job.floor() != null
            && !node.path(gpus.get(a), gpus.get(b)).pathClass().isAtLeast(job.floor())) {
          return OptionalLong.empty();
        }
        cost += job.flow(a, b) * Math.min(900, 3_600 / judge.weight(gpus.get(a), gpus.get(b)));
      }
    }
    return OptionalLong.of(cost);
  }

  @Property(tries = 100, seed = "2")
  void ranksWithSeveralGpusGetTheBestJoined(
      @ForAll("sixGpus") NodeSpec spec, @ForAll boolean inPairs) {
    Topology node = spec.node();
    int each = inPairs ? 2 : 3;
    BruteForce judge = new BruteForce(node, GpuRequest.of(1));
    long[] best =
        Collections2.permutations(node.gpuIds()).stream()
            .map(order -> worstAndTotal(judge, Lists.partition(order, each)))
            .max(Arrays::compare)
            .orElseThrow();

    Plan plan =
        Planner.of(node).plan(PlanRequest.builder().gpusPerRank(each).build()).planOrThrow();

    assertThat(worstAndTotal(judge, plan.ranks().stream().map(Rank::gpus).toList()))
        .isEqualTo(best);
  }

  private static long[] worstAndTotal(BruteForce judge, List<List<GpuId>> groups) {
    long[] sums =
        groups.stream().mapToLong(group -> BruteForce.sumOfPairs(group, judge::weight)).toArray();
    return new long[] {Longs.min(sums), Arrays.stream(sums).sum()};
  }
}
