package io.topoplan.launch.internal.binding;

import static io.topoplan.input.UsageException.checkUsage;

import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.GpuUuids;
import io.topoplan.model.internal.HostNames;
import io.topoplan.plan.Rank;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;

/** Compares a stored plan with the hardware that a node has now. */
public final class PlanValidity {
  private PlanValidity() {}

  /** Refuses a rank that has a {@link #change}. */
  public static void check(Rank rank, Topology node) {
    Optional<String> change = change(rank, node);
    checkUsage(
        change.isEmpty(),
        "the node has changed, so plan again: %s. If the plan is for another node than this one,"
            + " give that as a SOURCE",
        change.orElse(""));
  }

  /** Describes the first of a rank's GPUs or CPUs that is gone, or has been replaced. */
  public static Optional<String> change(Rank rank, Topology node) {
    Map<GpuId, String> uuids = rank.gpuUuids().isEmpty() ? Map.of() : GpuUuids.of(node);
    // A plan may also be used on an identical host, where other UUIDs are expected.
    boolean sameHost =
        rank.node().isEmpty()
            || node.hostName().isEmpty()
            || HostNames.isSame(rank.node().get(), node.hostName().get())
            || !Collections.disjoint(uuids.values(), rank.gpuUuids());
    for (int i = 0; i < rank.gpus().size(); i++) {
      GpuId gpu = rank.gpus().get(i);
      String planned = "rank " + rank.rank() + " was planned on " + gpu;
      if (!node.gpuIds().contains(gpu) || !node.gpu(gpu).usable()) {
        return Optional.of(planned + ", which the node does not have or cannot use");
      }
      String now = uuids.get(gpu);
      if (sameHost
          && now != null
          && !rank.gpuUuids().isEmpty()
          && !now.equalsIgnoreCase(rank.gpuUuids().get(i))) {
        return Optional.of(
            planned + " as " + rank.gpuUuids().get(i) + ", but " + gpu + " is now " + now);
      }
    }
    CpuSet gone = rank.cpus().orElse(CpuSet.empty()).minus(node.cpus().online());
    return node.cpus().complete() && !gone.isEmpty()
        ? Optional.of(
            "rank %s was planned on CPUs %s, which the node does not have"
                .formatted(rank.rank(), gone))
        : Optional.empty();
  }
}
