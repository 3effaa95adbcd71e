package io.topoplan.plan;

import io.topoplan.model.Cluster;
import io.topoplan.model.GpuId;
import io.topoplan.model.internal.GpuUuids;
import io.topoplan.model.internal.HostKind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Plans jobs on a cluster: it chooses hosts and their GPUs, and maps ranks to them.
 *
 * <p>Hosts are chosen by these criteria in order: the lowest switch or block that has room for the
 * job; the fewest switches or blocks below it; the fewest hosts; the best weakest link inside those
 * hosts; where each GPU has a NIC of its own rail, the same GPUs on every host; and the least left
 * over on those hosts and under that switch. A job gets all that it asks for, or a {@link Refusal}.
 *
 * <p>Like a {@link Planner}, it is safe to share between threads, and remembers no allocation.
 */
public final class ClusterPlanner {
  private final Cluster cluster;
  private final SwitchTree tree;
  private final List<Planner> planners;

  private ClusterPlanner(Cluster cluster, PathWeights weights) {
    this.cluster = cluster;
    this.tree = new SwitchTree(cluster.network(), cluster.hosts());
    Map<HostKind, Planner> byKind = new HashMap<>();
    this.planners =
        cluster.hosts().stream()
            .map(
                host ->
                    byKind.computeIfAbsent(
                        HostKind.of(cluster.topology(host)),
                        kind -> Planner.of(kind.node(), weights)))
            .toList();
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
   * @throws IllegalArgumentException if the request names a GPU that no host has or a CPU that one
   *     lacks, or its traffic is for another number of ranks
   */
  public Placement plan(PlanRequest request) {
    Map<Planner, Offer> offers = new HashMap<>();
    return plan(
        request,
        planners.stream()
            .map(
                planner ->
                    offers.computeIfAbsent(
                        planner, unused -> new Offer(planner, forKind(planner, request))))
            .toList());
  }

  /**
   * Plans a job on what is free. A host that is not in the map has nothing free, and the request's
   * own free GPUs and CPUs can only narrow a host's.
   *
   * @throws IllegalArgumentException as {@link #plan(PlanRequest)} does, or if the map has a host
   *     that the cluster lacks
   */
  public Placement plan(PlanRequest request, Map<String, Vacancy> free) {
    record Key(Planner planner, Vacancy vacancy) {}
    free.keySet().forEach(cluster::topology);
    Vacancy nothing = Vacancy.of(List.of());
    Map<Key, Offer> distinct = new HashMap<>();
    List<Offer> offers = new ArrayList<>(planners.size());
    for (int host = 0; host < planners.size(); host++) {
      offers.add(
          distinct.computeIfAbsent(
              new Key(planners.get(host), free.getOrDefault(cluster.hosts().get(host), nothing)),
              key -> new Offer(key.planner(), request.within(key.vacancy()))));
    }
    return plan(request, offers);
  }

  /** A GPU that only larger kinds of host have is no mistake. */
  private PlanRequest forKind(Planner planner, PlanRequest request) {
    Predicate<GpuId> ofThisKind = gpu -> planner.topology().gpuIds().contains(gpu);
    Predicate<GpuId> ofNoKind =
        gpu -> planners.stream().noneMatch(kind -> kind.topology().gpuIds().contains(gpu));
    return request
        .freeGpus()
        .map(
            free ->
                request.toBuilder()
                    .freeGpus(free.stream().filter(ofThisKind.or(ofNoKind)).toList())
                    .build())
        .orElse(request);
  }

  private Placement plan(PlanRequest request, List<Offer> offers) {
    Placement placement = new HostChooser(tree, offers, request).plan();
    return placement instanceof Plan plan
        ? plan.toBuilder().ranks(plan.ranks().stream().map(this::withUuids).toList()).build()
        : placement;
  }

  private Rank withUuids(Rank rank) {
    Map<GpuId, String> uuids = GpuUuids.of(cluster.topology(rank.node().orElseThrow()));
    return uuids.isEmpty()
        ? rank
        : rank.toBuilder().gpuUuids(GpuUuids.select(uuids, rank.gpus())).build();
  }
}
