package io.topoplan.audit.internal.rules.job;

import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.Allocation;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import io.topoplan.model.internal.Connectivity;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.model.internal.HostKind;
import io.topoplan.plan.GpuChoice;
import io.topoplan.plan.GpuRequest;
import io.topoplan.plan.Planner;
import io.topoplan.slurm.SlurmVersion;
import io.topoplan.slurm.internal.SlurmFeature;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A job's ring crosses PCIe, on a node where that many GPUs can stay on NVLink. */
public final class GpuSetSuboptimal {
  private GpuSetSuboptimal() {}

  public static void check(Evidence evidence, Verdict verdict) {
    Map<HostKind, Planner> planners = new HashMap<>();
    for (Allocation allocation : evidence.allocations()) {
      if (verdict.checks(Connectivity.showsLinks(allocation.node()))
          && allocation.gpus().size() > 1) {
        check(
            allocation,
            planners.computeIfAbsent(
                HostKind.of(allocation.node()), kind -> Planner.of(kind.node())),
            evidence.site().version(),
            verdict);
      }
    }
  }

  private static void check(
      Allocation allocation, Planner planner, Optional<SlurmVersion> version, Verdict verdict) {
    int count = allocation.gpus().size();
    List<GpuId> usable = allocation.node().jobGpus();
    DevicePath weakest =
        planner
            .chooseGpus(GpuRequest.builder(count).freeGpus(allocation.gpus()).build())
            .choiceOrThrow()
            .weakestLink()
            .orElseThrow();
    Optional<GpuChoice> onIdleNode = linked(planner, count, usable);
    if (weakest.pathClass().isFabric() || onIdleNode.isEmpty()) {
      return;
    }
    Optional<GpuChoice> free =
        linked(
            planner,
            count,
            usable.stream().filter(gpu -> !allocation.busyGpus().contains(gpu)).toList());
    List<GpuId> better = free.orElse(onIdleNode.get()).gpus();

    verdict
        .fire(
            free.isPresent() ? Level.WARNING : Level.NOTE,
            "The job's best ring crosses PCIe, while that of "
                + DeviceNumbers.gpus(better)
                + " would not"
                + (free.isPresent() ? "." : ", though other jobs are there."),
            fix(allocation, better, version))
        .of(allocation.subjects())
        .likelyIf(allocation.inferred())
        .quoting(allocation.quote() + "; " + Hardware.quote(weakest));
  }

  private static String fix(
      Allocation allocation, List<GpuId> better, Optional<SlurmVersion> version) {
    if (!allocation.bySlurm()) {
      return Fix.of(
          "Start the job on linked GPUs:",
          "export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=" + DeviceNumbers.list(better));
    }
    return SlurmFeature.LINKS_MISLEAD_GRES.isMissingFrom(version)
        ? Fix.of(
            "This Slurm chooses linked GPUs if gres.conf has Links=. On the node:",
            "topoplan slurm --slurm-version " + version.orElseThrow() + " --out conf/")
        : Fix.of(
            "From Slurm 24.05, unequal Links= in gres.conf make --gres and --gpus-per-node"
                + " choose unlinked GPUs. Remove them, or submit with:",
            "#SBATCH --gpus=" + better.size());
  }

  /** Returns the best choice among the free GPUs, if its ring stays on NVLink. */
  private static Optional<GpuChoice> linked(Planner planner, int count, List<GpuId> free) {
    return planner.chooseGpus(GpuRequest.builder(count).freeGpus(free).build())
                instanceof GpuChoice choice
            && choice
                .weakestLink()
                .filter(link -> link.pathClass().isFabric() && link.peerAccess().orElse(true))
                .isPresent()
        ? Optional.of(choice)
        : Optional.empty();
  }
}
