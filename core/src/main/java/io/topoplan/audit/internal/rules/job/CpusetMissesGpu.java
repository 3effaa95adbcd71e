package io.topoplan.audit.internal.rules.job;

import com.google.common.collect.Lists;
import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.Allocation;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Nearness;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.internal.DeviceNumbers;
import java.util.List;

/** A job owns no CPU near one of its GPUs, so no pinning can help. */
public final class CpusetMissesGpu {
  private static final String FIX =
      Fix.of(
          "Pinning cannot help. Submit the job so that Slurm waits for cores beside its GPUs. If"
              + " that does not mend it, gres.conf's Cores= is wrong: audit that too.",
          "#SBATCH --gres-flags=enforce-binding");

  private CpusetMissesGpu() {}

  public static void check(Evidence evidence, Verdict verdict) {
    for (Allocation allocation : evidence.allocations()) {
      CpuSet cpus = allocation.cpus().orElse(CpuSet.empty());
      for (List<GpuId> gpu : Lists.partition(allocation.gpus(), 1)) {
        Nearness nearness = Nearness.of(allocation.node(), gpu, cpus);
        if (verdict.checks(nearness != Nearness.UNKNOWN) && nearness.isAway()) {
          String near =
              DeviceNumbers.gpus(gpu) + " are " + Nearness.cpusNear(allocation.node(), gpu);
          fire(nearness, verdict)
              .of(allocation.subjects())
              .likelyIf(allocation.inferred())
              .quoting(allocation.quote() + " is CPUs " + cpus + "; near " + near);
        }
      }
    }
    for (ObservedRank rank : evidence.ranks()) {
      CpuSet cpuset = rank.cpuset().orElse(CpuSet.empty());
      // A plan gives a rank of several GPUs the cores near any of them.
      for (List<GpuId> gpus :
          rank.origin() == ObservedRank.Origin.PLAN
              ? List.of(rank.gpus())
              : Lists.partition(rank.gpus(), 1)) {
        Nearness nearness =
            rank.node().map(node -> Nearness.of(node, gpus, cpuset)).orElse(Nearness.UNKNOWN);
        if (verdict.checks(nearness != Nearness.UNKNOWN) && nearness.isAway()) {
          fire(nearness, verdict)
              .of(rank.subject())
              .likelyIf(rank.inferred())
              .quoting(rank.quoteWithLocality() + "; the job has only " + cpuset);
        }
      }
    }
  }

  private static Fault fire(Nearness nearness, Verdict verdict) {
    return verdict.fire(
        nearness == Nearness.FAR ? Level.WARNING : Level.NOTE,
        nearness == Nearness.FAR
            ? "The job has no core on the socket of a GPU that it uses."
            : "The job has cores on its GPU's socket, but none on its NUMA node.",
        FIX);
  }
}
