package io.topoplan.plan;

import io.topoplan.model.Cluster;
import io.topoplan.plan.internal.PlanEngine;
import java.util.Map;

/**
 * Plans jobs on a cluster: it chooses hosts and their GPUs, and maps ranks to them.
 *
 * <p>A job keeps to one vendor and model of GPU. Unless the request has another {@link HostPolicy},
 * it takes one host if any has room: one with good links and near cores, then one that is in use
 * already, then the fastest. Otherwise it takes the lowest switch or block that has room, the
 * fewest switches below that, and the fewest hosts. It gets all that it asks for, or a {@link
 * Refusal}.
 *
 * <p>Like a {@link Planner}, it is safe to share between threads, and remembers no allocation. A
 * {@link ClusterState} does.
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
   * Plans a job on what is free, by default with its {@linkplain CoreShare#FAIR fair share} of
   * cores. A host that is not in the map has nothing free, and the request's own free GPUs and CPUs
   * can only narrow a host's. A vacancy with a host, GPU or CPU that the cluster lacks is left out,
   * and the answer says so.
   *
   * @throws IllegalArgumentException as {@link #plan(PlanRequest)} does
   */
  public Placement plan(PlanRequest request, Map<String, Vacancy> free) {
    return engine.plan(request.toSharingJob(), free);
  }
}
