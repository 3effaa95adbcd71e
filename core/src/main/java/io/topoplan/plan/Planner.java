package io.topoplan.plan;

import static com.google.common.base.Preconditions.checkArgument;

import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.HostKind;
import io.topoplan.plan.internal.PlanEngine;
import io.topoplan.plan.internal.bandwidth.JobExtent;
import io.topoplan.plan.internal.node.NodeModel;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/**
 * Plans jobs on one node. It gives the same plans as a {@link ClusterPlanner} of that one host.
 *
 * <pre>{@code
 * Planner planner = Planner.of(topology);
 * Placement placement = planner.plan(PlanRequest.builder().ranks(4).freeGpus(free).build());
 * if (placement instanceof Plan plan) { ... }
 * }</pre>
 *
 * <p>A planner is immutable and safe to share between threads. It remembers no allocation: what is
 * free arrives with each request. The same request always gives the same answer. It keeps up to
 * 4,096 recent choices of GPUs, in about 2 MB.
 *
 * <p>The choice of GPUs is exact for up to 16 free GPUs and, for a job on one host, for any number
 * behind NVSwitch. Otherwise the search stops after a fixed number of steps and, unless it had
 * finished, the answer says that it is not proved.
 */
public final class Planner {
  private final Topology topology;
  private final NodeModel model;
  private final PlanEngine engine;

  private Planner(Topology topology, NodeModel model) {
    this.topology = topology;
    this.model = model;
    this.engine = PlanEngine.ofOneHost(topology, model);
  }

  /** Returns a planner with the {@linkplain PathWeights#standard standard weights}. */
  public static Planner of(Topology topology) {
    return of(topology, PathWeights.standard());
  }

  /** Returns a planner with your own weights, which are all read during this call. */
  public static Planner of(Topology topology, PathWeights weights) {
    return new Planner(topology, NodeModel.of(topology, weights));
  }

  /** Returns a planner whose inexact searches stop after this many steps, not after 500,000. */
  public Planner withStepBudget(long steps) {
    checkArgument(steps > 0, "the step budget must be positive: %s", steps);
    return new Planner(topology, model.withStepBudget(steps));
  }

  /**
   * Returns a planner for an identical node, whose plans have that node's name and UUIDs. It shares
   * all that this one has worked out.
   *
   * @throws IllegalArgumentException if the node differs in more than those
   */
  public Planner forHost(Topology identical) {
    checkArgument(
        HostKind.of(identical).equals(HostKind.of(topology)),
        "the node is not identical to this planner's");
    return new Planner(identical, model);
  }

  /** Returns the node that this planner plans for. */
  public Topology topology() {
    return topology;
  }

  /**
   * Chooses GPUs.
   *
   * @throws IllegalArgumentException if the request names a GPU or CPU that the node lacks, or
   *     requires more GPUs than it asks for
   */
  public Selection chooseGpus(GpuRequest request) {
    return model.chooseGpus(request);
  }

  /**
   * Predicts the bandwidth of a job that has these GPUs on each of so many hosts like this one.
   *
   * @return empty for one GPU on one host, if the sources do not show the GPUs' links or, for
   *     several hosts, a NIC, and for GPUs that neither NCCL nor RCCL drives
   * @throws IllegalArgumentException if there is no GPU or no host, or the node lacks one of the
   *     GPUs
   */
  public Optional<Prediction> predict(Collection<GpuId> gpus, int hosts) {
    checkArgument(!gpus.isEmpty() && hosts > 0, "a job needs a GPU and a host");
    return model.predict(List.copyOf(gpus), new JobExtent(hosts, 1));
  }

  /**
   * Chooses GPUs, orders the ranks along their ring or by their traffic, and gives each its cores,
   * memory nodes and NICs.
   *
   * @throws IllegalArgumentException if the request names a GPU or CPU that the node lacks, or
   *     requires more GPUs than it needs
   */
  public Placement plan(PlanRequest request) {
    return engine.plan(request.toJob());
  }
}
