package io.topoplan.examples;

import io.topoplan.model.Cluster;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.plan.ClusterPlanner;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Rank;
import io.topoplan.plan.Refusal;
import io.topoplan.plan.Vacancy;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** A scheduler that owns what is free, and asks topoplan where each job should go. */
public final class SmallScheduler {
  private record Job(String name, PlanRequest request) {}

  private final ClusterPlanner planner;
  private final Map<String, Set<GpuId>> freeGpus = new HashMap<>();
  private final Map<String, CpuSet> freeCpus = new HashMap<>();
  private final Deque<Job> waiting = new ArrayDeque<>();
  private final Map<String, Plan> running = new HashMap<>();

  /** Starts with the whole cluster free. */
  public SmallScheduler(Cluster cluster) {
    planner = ClusterPlanner.of(cluster);
    for (String host : cluster.hosts()) {
      Topology node = cluster.topology(host);
      freeGpus.put(host, new TreeSet<>(node.jobGpus()));
      freeCpus.put(host, node.cpus().online());
    }
  }

  /** Queues a job. Without a count of cores, it would be given all that are free near its GPUs. */
  public void submit(String name, int ranks) {
    PlanRequest request = PlanRequest.builder().ranks(ranks).coresPerRank(4).build();
    // What an idle cluster refuses would block the queue for ever.
    if (planner.plan(request) instanceof Refusal refusal) {
      throw new IllegalArgumentException(refusal.message());
    }
    waiting.add(new Job(name, request));
    startWhatFits();
  }

  /** Takes back what a job had. */
  public void finish(String name) {
    for (Rank rank : running.remove(name).ranks()) {
      freeGpus.get(rank.node().orElseThrow()).addAll(rank.gpus());
      freeCpus.merge(rank.node().orElseThrow(), rank.cpus().orElseThrow(), CpuSet::union);
    }
    startWhatFits();
  }

  /** Returns the plans of the jobs that have started. */
  public Map<String, Plan> running() {
    return Map.copyOf(running);
  }

  private void startWhatFits() {
    while (!waiting.isEmpty()
        && planner.plan(waiting.peek().request(), vacancies()) instanceof Plan plan) {
      running.put(waiting.remove().name(), plan);
      for (Rank rank : plan.ranks()) {
        freeGpus.get(rank.node().orElseThrow()).removeAll(rank.gpus());
        freeCpus.merge(rank.node().orElseThrow(), rank.cpus().orElseThrow(), CpuSet::minus);
      }
    }
  }

  private Map<String, Vacancy> vacancies() {
    Map<String, Vacancy> free = new HashMap<>();
    freeGpus.forEach((host, gpus) -> free.put(host, Vacancy.of(gpus, freeCpus.get(host))));
    return free;
  }
}
