package io.topoplan.plan;

import io.topoplan.model.Cluster;
import io.topoplan.plan.internal.PlanEngine;
import java.util.List;
import java.util.Map;

/**
 * Plans jobs on a cluster: it chooses hosts and their GPUs, and maps ranks to them.
 *
 * <p>Unless the request has another {@link HostPolicy}, hosts are chosen by these criteria in
 * order: the lowest switch or block that has room for the job; the fewest switches or blocks below
 * it; the fewest hosts; the most bandwidth on the slowest of them or, for other goals and weights,
 * the best weakest link; where each GPU has a NIC of its own rail, the same GPUs on every host; and
 * the least left over on those hosts and under that switch. A job gets all that it asks for, or a
 * {@link Refusal}.
 *
 * <p>Like a {@link Planner}, it is safe to share between threads, and remembers no allocation.
 */
public final class ClusterPlanner {
  private final Cluster cluster;
  private final PlanEngine engine;

  private ClusterPlanner(Cluster cluster, PathWeights weights) {
    this.cluster = cluster;
    this.engine = PlanEngine.of(cluster, weights);
  }

  /** Returns a planner with the {@linkplain PathWeights#standard standard weights}. */
  public static ClusterPlanner of(Cluster cluster) {
    return of(cluster, PathWeights.standard());
  }

  /** Returns a planner with your own weights for the paths inside a host. */
  public static ClusterPlanner of(Cluster cluster, PathWeights weights) {
    return new ClusterPlanner(cluster, weights);
  }

  /** Returns the cluster that this planner plans for. */
  public Cluster cluster() {
    return cluster;
  }

  /**
   * Plans a job on a cluster whose hosts all have the request's free GPUs and CPUs.
   *
   * @throws IllegalArgumentException if the request names GPUs or CPUs that no host has, or its
   *     traffic is for another number of ranks
   */
  public Placement plan(PlanRequest request) {
    return engine.plan(request.toJob());
  }

  /**
   * Plans a job on what is free. A host that is not in the map has nothing free, and the request's
   * own free GPUs and CPUs can only narrow a host's.
   *
   * @throws IllegalArgumentException as {@link #plan(PlanRequest)} does, or if the map has a host
   *     that the cluster lacks
   */
  public Placement plan(PlanRequest request, Map<String, Vacancy> free) {
    free.keySet().forEach(cluster::topology);
    Vacancy nothing = Vacancy.of(List.of());
    return engine.plan(
        request.toJob(),
        cluster.hosts().stream().map(host -> free.getOrDefault(host, nothing)).toList());
  }
}
