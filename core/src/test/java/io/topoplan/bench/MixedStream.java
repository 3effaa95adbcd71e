package io.topoplan.bench;

import static java.util.stream.Collectors.groupingBy;

import com.google.common.collect.Maps;
import io.topoplan.Hosts;
import io.topoplan.internal.Spelling;
import io.topoplan.plan.ClusterState;
import io.topoplan.plan.HostPolicy;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Vacancy;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.DoubleSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Runs one stream of jobs through a cluster of 32 DGX A100s and 32 hosts with bridged pairs, beside
 * first-fit and best-fit. A job that does not fit on arrival is refused. Each needs one host or, if
 * it is larger, whole hosts of one kind.
 */
final class MixedStream {
  private static final int JOBS = 30_000;
  private static final int[] SIZES = {
    1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 4, 4, 4, 6, 8, 8, 8, 16, 16, 32
  };
  private static final int LARGE = 8;

  private enum Policy {
    FIRST_FIT,
    BEST_FIT,
    TOPOPLAN
  }

  private record Running(double end, String name, int gpus) {}

  private final Policy policy;
  private final ClusterState state;

  private MixedStream(Policy policy) {
    this.policy = policy;
    this.state =
        ClusterState.of(
            Hosts.underLeaves(
                IntStream.range(0, 4)
                    .mapToObj(
                        leaf -> Collections.nCopies(16, leaf % 2 == 0 ? Hosts.A100 : Hosts.BRIDGED))
                    .toList()));
  }

  static Table run() {
    Table table =
        new Table(
            "Load offered, %",
            "Policy", "GPUs in use, %", "Mean predicted GB/s", "Jobs of 8 or more refused, %");
    for (int load : List.of(80, 110)) {
      for (Policy policy : Policy.values()) {
        new MixedStream(policy).simulate(load, table);
      }
    }
    return table;
  }

  private void simulate(int load, Table table) {
    int all = state.vacancies().values().stream().mapToInt(free -> free.gpus().size()).sum();
    double meanTime = load / 100.0 * all / Arrays.stream(SIZES).average().orElseThrow();
    Random random = new Random(1);
    Queue<Running> running = new PriorityQueue<>(Comparator.comparingDouble(Running::end));
    DoubleSummaryStatistics use = new DoubleSummaryStatistics();
    DoubleSummaryStatistics bandwidth = new DoubleSummaryStatistics();
    DoubleSummaryStatistics refused = new DoubleSummaryStatistics();
    for (int now = 0; now < JOBS; now++) {
      while (!running.isEmpty() && running.peek().end() <= now) {
        state.release(running.remove().name());
      }
      Running job =
          new Running(
              now + random.nextExponential() * meanTime,
              "job" + now,
              SIZES[random.nextInt(SIZES.length)]);
      Optional<Plan> plan = place(job.gpus());
      if (plan.isPresent()) {
        state.allocate(job.name(), plan.get());
        running.add(job);
        plan.get()
            .prediction()
            .ifPresent(predicted -> bandwidth.accept(predicted.busGigabytesPerSecond()));
      }
      if (job.gpus() >= LARGE) {
        refused.accept(plan.isPresent() ? 0 : 100);
      }
      use.accept(100.0 * running.stream().mapToInt(Running::gpus).sum() / all);
    }
    table.add(
        load, Spelling.of(policy), use.getAverage(), bandwidth.getAverage(), refused.getAverage());
  }

  private Optional<Plan> place(int gpus) {
    int each = Math.min(gpus, LARGE);
    PlanRequest.Builder request = PlanRequest.builder().ranks(gpus).ranksPerNode(each);
    if (policy != Policy.TOPOPLAN) {
      Map<String, Vacancy> free = state.vacancies();
      List<String> hosts =
          free.keySet().stream()
              .filter(host -> free.get(host).gpus().size() >= each)
              .sorted(
                  Comparator.comparingInt(
                      host -> policy == Policy.BEST_FIT ? free.get(host).gpus().size() : 0))
              .collect(
                  groupingBy(
                      host -> state.cluster().topology(host).gpus().get(0).model(),
                      LinkedHashMap::new,
                      Collectors.toList()))
              .values()
              .stream()
              .filter(ofKind -> ofKind.size() >= gpus / each)
              .findFirst()
              .orElse(null);
      if (hosts == null) {
        return Optional.empty();
      }
      request
          .hosts(HostPolicy.exactly(Maps.toMap(hosts.subList(0, gpus / each), host -> each)))
          .freeGpus(free.get(hosts.get(0)).gpus().subList(0, each));
    }
    return state.plan(request.build()) instanceof Plan plan ? Optional.of(plan) : Optional.empty();
  }
}
