package io.topoplan.plan;

import static com.google.common.base.Preconditions.checkArgument;

import io.topoplan.model.Topology;
import java.util.List;
import java.util.Map;

/**
 * Plans jobs on one kind of node.
 *
 * <pre>{@code
 * Planner planner = Planner.of(topology);
 * Placement placement = planner.plan(PlanRequest.builder().ranks(4).freeGpus(free).build());
 * if (placement instanceof Plan plan) { ... }
 * }</pre>
 *
 * <p>A planner is immutable and safe to share between threads. It remembers no allocation: what is
 * free arrives with each request. The same request always gives the same answer. It keeps a fixed
 * number of recent answers, in about 1 MB at most.
 *
 * <p>The choice of GPUs is exact for up to 16 free GPUs, and for any number whose paths all weigh
 * the same, as behind NVSwitch. Otherwise the search stops after a fixed number of steps and,
 * unless it had finished, the answer says that it is not proved.
 */
public final class Planner {
  private static final long DEFAULT_STEPS = 500_000;

  final GpuTable gpus;
  final CoreMap cores;
  final GpuChooser chooser;

  private Planner(GpuTable gpus, CoreMap cores, long steps) {
    this.gpus = gpus;
    this.cores = cores;
    this.chooser = new GpuChooser(gpus, cores, steps);
  }

  /** Returns a planner with the {@linkplain PathWeights#standard standard weights}. */
  public static Planner of(Topology topology) {
    return of(topology, PathWeights.standard());
  }

  /** Returns a planner with your own weights, which are all read during this call. */
  public static Planner of(Topology topology, PathWeights weights) {
    GpuTable gpus = new GpuTable(topology, weights);
    return new Planner(gpus, new CoreMap(gpus), DEFAULT_STEPS);
  }

  /** Returns a planner whose inexact searches stop after this many steps, not after 500,000. */
  public Planner withStepBudget(long steps) {
    checkArgument(steps > 0, "the step budget must be positive: %s", steps);
    return new Planner(gpus, cores, steps);
  }

  /** Returns the node that this planner plans for. */
  public Topology topology() {
    return gpus.topology;
  }

  /**
   * Chooses GPUs.
   *
   * @throws IllegalArgumentException if the request names a GPU or CPU that the node lacks, or
   *     requires more GPUs than it asks for
   */
  public Selection chooseGpus(GpuRequest request) {
    return chooser.choose(request);
  }

  /**
   * Chooses GPUs, orders the ranks along their ring or by their traffic, and gives each its cores,
   * memory nodes and NICs.
   *
   * @throws IllegalArgumentException if the request names a GPU or CPU that the node lacks, or
   *     requires more GPUs than it needs
   */
  public Placement plan(PlanRequest request) {
    if (request.traffic().isEmpty()) {
      return new NodePlanner(this, request).plan();
    }
    int ranks = request.ranks().orElse(request.ranksOn(gpus.free(request.freeGpus()).length));
    // The empty name stands for a host whose own is unknown.
    return plan(request, Map.of(topology().hostName().orElse(""), ranks));
  }

  /**
   * Plans a job on hosts that are all like this node and all as free. It takes as few of them as it
   * can, from the first, and spreads the ranks evenly over those: in consecutive blocks, or by
   * their traffic. A {@link ClusterPlanner} chooses among hosts that differ.
   *
   * @throws IllegalArgumentException as {@link #plan(PlanRequest)} does, or if a host is named
   *     twice
   */
  public Placement plan(PlanRequest request, List<String> hosts) {
    return new LikeNodes(this, request).spread(hosts);
  }

  /**
   * Plans the given number of ranks on each host, in the map's order, as a batch system allots
   * them.
   *
   * @throws IllegalArgumentException as {@link #plan(PlanRequest)} does, or if the request asks for
   *     another number of ranks
   */
  public Placement plan(PlanRequest request, Map<String, Integer> ranksByHost) {
    return new LikeNodes(this, request).place(ranksByHost);
  }
}
