package io.topoplan.audit.internal.rules.job;

import io.topoplan.audit.Level;
import io.topoplan.audit.internal.evidence.Evidence;
import io.topoplan.audit.internal.evidence.Grant;
import io.topoplan.audit.internal.evidence.Hardware;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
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
import org.jspecify.annotations.Nullable;

/** A job's ring crosses PCIe, on a node where that many GPUs can stay on NVLink. */
public final class GpuSetSuboptimal {
  private GpuSetSuboptimal() {}

  public static void check(Evidence evidence, Verdict verdict) {
    Map<HostKind, Planner> planners = new HashMap<>();
    for (Grant grant : evidence.grants) {
      if (verdict.checks(Hardware.showsLinks(grant.node())) && grant.gpus().size() > 1) {
        check(
            grant,
            planners.computeIfAbsent(HostKind.of(grant.node()), kind -> Planner.of(kind.node())),
            evidence.inputs.version,
            verdict);
      }
    }
  }

  private static void check(
      Grant grant, Planner planner, @Nullable SlurmVersion version, Verdict verdict) {
    int count = grant.gpus().size();
    List<GpuId> usable = grant.node().jobGpus();
    DevicePath weakest =
        planner
            .chooseGpus(GpuRequest.builder(count).freeGpus(grant.gpus()).build())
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
            usable.stream().filter(gpu -> !grant.busyGpus().contains(gpu)).toList());
    List<GpuId> better = free.orElse(onIdleNode.get()).gpus();
    String fix =
        !grant.subjects().get(0).noun().equals("job")
            ? Fix.of(
                "Start the job on linked GPUs:",
                "export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES="
                    + DeviceNumbers.list(better))
            : SlurmFeature.LINKS_MISLEAD_GRES.isMissingFrom(Optional.ofNullable(version))
                ? Fix.of(
                    "This Slurm chooses linked GPUs if gres.conf has Links=. On the node:",
                    "topoplan slurm --slurm-version " + version + " --out conf/")
                : Fix.of(
                    "From Slurm 24.05, unequal Links= in gres.conf make --gres and --gpus-per-node"
                        + " choose unlinked GPUs. Remove them, or submit with:",
                    "#SBATCH --gpus=" + count);
    verdict
        .fire(
            free.isPresent() ? Level.WARNING : Level.NOTE,
            "The job's best ring crosses PCIe, while that of "
                + DeviceNumbers.gpus(better)
                + " would not"
                + (free.isPresent() ? "." : ", though other jobs are there."),
            fix)
        .of(grant.subjects())
        .likelyIf(grant.inferred())
        .quoting(grant.quote() + "; " + Hardware.quote(weakest));
  }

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
