package io.topoplan.plan;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.SetMultimap;
import com.google.common.collect.Sets;
import io.topoplan.Hosts;
import io.topoplan.Workloads;
import io.topoplan.input.Source;
import io.topoplan.json.StateJson;
import io.topoplan.model.Cluster;
import io.topoplan.model.GpuId;
import io.topoplan.model.Network;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Cpus;
import java.io.StringWriter;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

/** Judges host choice and preemption by brute force, and the books by an account of its own. */
class SchedulerPropertyTest {
  private static final Cluster TWELVE = Workloads.cluster(Hosts.A100, 12, 3);
  private static final ClusterPlanner PLANNER = ClusterPlanner.of(TWELVE);
  private static final ClusterState SMALL =
      ClusterState.of(
          Hosts.underLeaves(
              List.of(List.of(Hosts.DGX1, Hosts.DGX1), List.of(Hosts.A100, Hosts.DGX1))));
  private static final ClusterState MIXED =
      ClusterState.of(
          Hosts.underLeaves(
              List.of(
                  List.of(Hosts.DGX1, Hosts.A100, Hosts.DGX1),
                  List.of(Hosts.PARTLY_MIG, Hosts.A100),
                  List.of(Hosts.TRAY, Hosts.TRAY, Hosts.TRAY))));

  @Property(tries = 1500, seed = "18")
  void aJobTakesTheFewestSwitchesAndThenTheFewestHosts(
      @ForAll @Size(12) List<@IntRange(max = 8) Integer> free,
      @ForAll @IntRange(min = 1, max = 60) int ranks) {
    Map<String, Vacancy> vacancies = new HashMap<>();
    IntStream.range(0, 12)
        .forEach(
            host ->
                vacancies.put(
                    "n" + host, Vacancy.of(Hosts.A100.gpuIds().subList(0, free.get(host)))));
    OptionalInt fewest =
        IntStream.range(1, 1 << 12)
            .mapToObj(set -> BitSet.valueOf(new long[] {set}).stream().boxed().toList())
            .filter(hosts -> hosts.stream().mapToInt(free::get).sum() >= ranks)
            .mapToInt(SchedulerPropertyTest::spread)
            .min();

    Placement placement = PLANNER.plan(PlanRequest.of(ranks), vacancies);

    assertThat(
            placement instanceof Plan plan
                ? OptionalInt.of(spread(Hosts.numbers(plan.ranks())))
                : OptionalInt.empty())
        .isEqualTo(fewest);
  }

  private static int spread(List<Integer> hosts) {
    return 100 * (int) hosts.stream().map(host -> host / 3).distinct().count() + hosts.size();
  }

  @Property(tries = 25, seed = "18")
  void preemptionNamesTheCheapestSet(@ForAll Random random) {
    ClusterState state = SMALL.copy();
    Map<String, Long> costs = new TreeMap<>();
    for (int job = 0; job < 12; job++) {
      if (state.plan(
              PlanRequest.builder()
                  .ranks(1 + random.nextInt(4))
                  .memoryBytesPerRank(Hosts.GIB << random.nextInt(8))
                  .build())
          instanceof Plan plan) {
        state.allocate("j" + job, plan);
        costs.put("j" + job, (long) random.nextInt(20));
      }
    }
    PlanRequest request =
        PlanRequest.builder()
            .ranks(2 + random.nextInt(11))
            .floor(random.nextBoolean() ? PathClass.NVLINK : null)
            .memoryBytesPerRank(Hosts.GIB << random.nextInt(8))
            .build();
    Map<String, Vacancy> before = state.vacancies();

    Optional<Preemption> answer = state.preempt(request, costs);

    assertThat(state.vacancies()).isEqualTo(before);
    long bound = answer.map(Preemption::cost).orElse(Long.MAX_VALUE);
    assertThat(Sets.powerSet(costs.keySet()))
        .filteredOn(jobs -> jobs.stream().mapToLong(costs::get).sum() < bound)
        .noneMatch(jobs -> without(state, jobs).plan(request) instanceof Plan);
    answer.ifPresent(
        found -> {
          assertThat(found.optimal()).isTrue();
          without(state, found.jobs()).allocate("urgent", found.plan());
        });
  }

  private static ClusterState without(ClusterState state, Collection<String> jobs) {
    ClusterState trial = state.copy();
    jobs.forEach(trial::release);
    return trial;
  }

  @Property(tries = 12, seed = "18")
  void nothingIsGivenTwiceOrLostAndARestoredStateDecidesTheSame(@ForAll Random random)
      throws Exception {
    ClusterState state = MIXED.copy();
    Map<String, PlanRequest> requests = new HashMap<>();
    for (int step = 0; step < 80; step++) {
      PlanRequest request = anyRequest(random);
      Placement placement = state.plan(request);
      if (step % 20 == 19) {
        assertThat(ClusterPlanner.of(state.cluster()).plan(request, state.vacancies()))
            .isEqualTo(placement);
        state = restored(state);
        assertThat(state.plan(request)).isEqualTo(placement);
      }
      if (placement instanceof Plan plan && random.nextInt(4) > 0) {
        state.allocate("j" + step, plan);
        requests.put("j" + step, request);
      } else {
        change(state, requests, random, "new" + step);
      }
      checkAccount(state);
    }
    state.jobs().forEach(state::release);
    for (Outage outage : state.outages()) {
      state.resume(outage.host(), outage.gpu().orElse(new GpuId(0)));
      state.resume(outage.host());
    }
    assertThat(state.vacancies()).isEqualTo(ClusterState.of(state.cluster()).vacancies());
  }

  private static PlanRequest anyRequest(Random random) {
    PlanRequest.Builder request =
        PlanRequest.builder().ranks(1 + random.nextInt(random.nextInt(5) == 0 ? 12 : 3));
    return (switch (random.nextInt(10)) {
          case 0 -> request.migProfile(random.nextBoolean() ? "2g.20gb" : "3g.40gb");
          case 1 -> request.coresPerRank(1 + random.nextInt(12)).useSmt(false);
          case 2, 3 -> request.memoryBytesPerRank(Hosts.GIB * (1 + random.nextInt(300)));
          case 4 -> request.gpusPerRank(2);
          case 5 -> request.ranksPerGpu(2);
          case 6 -> request.cores(CoreShare.NEAR);
          default -> request;
        })
        .build();
  }

  private static ClusterState restored(ClusterState state) throws Exception {
    StringWriter text = new StringWriter();
    StateJson.write(state, text);
    return StateJson.read("snapshot", Source.of("snapshot", text.toString()).open());
  }

  private static void change(
      ClusterState state, Map<String, PlanRequest> requests, Random random, String name) {
    String host = "n" + random.nextInt(8);
    GpuId gpu = new GpuId(random.nextInt(4));
    switch (random.nextInt(12)) {
      case 0 -> state.drain(host);
      case 1 -> state.drain(host, gpu);
      case 2, 3 -> state.resume(host);
      case 4, 5, 6 ->
          (random.nextBoolean() ? state.lose(host) : state.lose(host, gpu))
              .forEach(job -> repair(state, job, requests.get(job)));
      case 7 ->
          state.update(
              state.cluster().toBuilder()
                  .add(name, Hosts.A100)
                  .network(
                      Network.oneSwitch(
                          Lists.asList(name, state.cluster().hosts().toArray(String[]::new))))
                  .build());
      default ->
          state.jobs().stream().filter(job -> random.nextInt(3) == 0).forEach(state::release);
    }
  }

  private static void repair(ClusterState state, String job, PlanRequest request) {
    List<Rank> alive = state.ranks(job).stream().filter(rank -> !isLost(state, rank)).toList();
    if (state.repair(job, request) instanceof Plan plan) {
      assertThat(alive)
          .allMatch(
              rank ->
                  plan.ranks().get(rank.rank()).toBuilder()
                      .localRank(rank.localRank())
                      .build()
                      .equals(rank));
      assertThat(plan.ranks()).noneMatch(rank -> isLost(state, rank));
      state.reallocate(job, plan);
    } else {
      state.release(job);
    }
  }

  private static boolean isLost(ClusterState state, Rank rank) {
    return state.outages().stream()
        .anyMatch(
            outage ->
                outage.lost()
                    && rank.node().orElseThrow().equals(outage.host())
                    && outage.gpu().map(rank.gpus()::contains).orElse(true));
  }

  private static void checkAccount(ClusterState state) {
    SetMultimap<String, String> owners = HashMultimap.create();
    Map<String, Long> memory = new HashMap<>();
    for (String job : state.jobs()) {
      for (Rank rank : state.ranks(job)) {
        String host = rank.node().orElseThrow();
        rank.gpus()
            .forEach(
                gpu ->
                    owners.put(
                        host + rank.migInstance().map(MigId::toString).orElse(gpu.toString()),
                        job));
        Cpus.coresOf(state.cluster().topology(host).cpus(), rank.cpus().orElseThrow())
            .forEach(core -> owners.put(host + "core" + core, job));
        memory.merge(host, rank.memoryBytes().orElse(0L), Long::sum);
      }
    }
    assertThat(owners.asMap().values()).allMatch(jobs -> jobs.size() == 1);
    for (String host : state.cluster().hosts()) {
      Topology node = state.cluster().topology(host);
      Vacancy free = state.vacancy(host);
      if (state.outages().stream()
          .anyMatch(outage -> outage.host().equals(host) && outage.gpu().isEmpty())) {
        assertThat(free.gpus()).isEmpty();
        continue;
      }
      long all = node.memoryBytes().orElse(0L);
      assertThat(free.memoryBytes().orElse(all))
          .isNotNegative()
          .isEqualTo(all - memory.getOrDefault(host, 0L));
      assertThat(Cpus.coresOf(node.cpus(), node.cpus().online()))
          .allMatch(
              core ->
                  owners.containsKey(host + "core" + core)
                      != free.cpus().orElse(core).containsAll(core));
      assertThat(node.gpuIds())
          .filteredOn(
              gpu ->
                  state.outages().stream()
                      .noneMatch(
                          outage ->
                              outage.host().equals(host) && outage.gpu().orElse(gpu).equals(gpu)))
          .allMatch(gpu -> owners.containsKey(host + gpu) != free.gpus().contains(gpu));
    }
  }
}
