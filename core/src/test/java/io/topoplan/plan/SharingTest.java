package io.topoplan.plan;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import io.topoplan.Fixtures;
import io.topoplan.Workloads;
import io.topoplan.model.Cluster;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Planners inside a scheduler: shared by threads, and asked for ever. */
class SharingTest {
  private static final Topology SIXTEEN = Fixtures.machine("dgx2");

  private static List<GpuId> randomGpus(Random random, int of) {
    return GpuId.listOf(IntStream.range(0, of).filter(gpu -> random.nextInt(3) > 0).toArray());
  }

  private static List<Object> answers(Planner planner, ClusterPlanner cluster, int seed) {
    Random random = new Random(seed);
    List<Object> answers = new ArrayList<>();
    for (int i = 0; i < 3_000; i++) {
      answers.add(
          planner.chooseGpus(
              GpuRequest.builder(1 + random.nextInt(5)).freeGpus(randomGpus(random, 16)).build()));
    }
    for (int i = 0; i < 5; i++) {
      Map<String, Vacancy> free =
          Maps.toMap(Workloads.hosts(12), host -> Vacancy.of(randomGpus(random, 8)));
      answers.add(
          cluster.plan(
              PlanRequest.builder().traffic(Traffic.pattern("stencil:6x6")).build(), free));
    }
    return answers;
  }

  @Test
  void manyThreadsGetTheAnswersOfOne() throws Exception {
    Cluster hosts = Workloads.cluster(Fixtures.machine("dgx1-v100"), 12, 4);
    Planner planner = Planner.of(SIXTEEN);
    ClusterPlanner cluster = ClusterPlanner.of(hosts);
    ExecutorService threads = Executors.newFixedThreadPool(12);
    List<Future<List<Object>>> shared =
        threads.invokeAll(
            IntStream.range(0, 12)
                .<Callable<List<Object>>>mapToObj(
                    thread -> () -> answers(planner, cluster, thread % 3))
                .toList());
    threads.shutdown();

    for (int seed = 0; seed < 3; seed++) {
      List<Object> alone = answers(Planner.of(SIXTEEN), ClusterPlanner.of(hosts), seed);
      for (int thread = seed; thread < 12; thread += 3) {
        assertThat(shared.get(thread).get()).isEqualTo(alone);
      }
    }
  }

  @Test
  void aPlannerKeepsFewOfItsAnswers() {
    Planner planner = Planner.of(SIXTEEN);
    Random random = new Random(1);
    List<WeakReference<Selection>> answers =
        Stream.generate(
                () ->
                    planner.chooseGpus(
                        GpuRequest.builder(2 + random.nextInt(2))
                            .freeGpus(randomGpus(random, 16))
                            .build()))
            .limit(50_000)
            .map(WeakReference::new)
            .toList();
    System.gc();

    Set<Selection> kept = Sets.newIdentityHashSet();
    answers.stream().map(WeakReference::get).filter(Objects::nonNull).forEach(kept::add);
    assertThat(kept).hasSizeBetween(1, 4_096);
    assertThat(planner.topology()).isSameAs(SIXTEEN);
  }
}
