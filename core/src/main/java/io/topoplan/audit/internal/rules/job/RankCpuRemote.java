package io.topoplan.audit.internal.rules.job;

import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Nearness;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.CpuSet;

/** A rank runs away from its GPU, although its job owns CPUs beside it. */
public final class RankCpuRemote {
  private static final String FAR = "None of the CPUs is local to the GPU.";

  private RankCpuRemote() {}

  public static void check(Evidence evidence, Verdict verdict) {
    for (ObservedRank rank : evidence.ranks()) {
      CpuSet cpus = rank.cpus().orElse(CpuSet.empty());
      Nearness nearness = rank.nearness(cpus);
      if (rank.origin() == ObservedRank.Origin.LOG) {
        // Before 2.28 the logged CPUs are near by construction, so they show nothing.
        if (verdict.checks(rank.gpuCpus().isPresent() && !cpus.isEmpty())
            && !cpus.intersects(rank.gpuCpus().get())) {
          String fix =
              Fix.of(
                  "Bind each rank beside its GPU, as `topoplan run -- COMMAND` does if the launcher"
                      + " pins nothing. For these, by hand:",
                  "numactl --physcpubind=" + rank.gpuCpus().get() + " COMMAND");
          fire(rank, nearness == Nearness.SAME_SOCKET ? nearness : Nearness.FAR, fix, verdict)
              .likelyIf(nearness == Nearness.UNKNOWN)
              .quoting(rank.quote());
        }
      } else if (verdict.checks(nearness != Nearness.UNKNOWN)
          && nearness.isAway()
          && !rank.cpuset().map(rank::nearness).orElse(Nearness.UNKNOWN).isAway()) {
        fire(rank, nearness, Rebinding.fix(evidence, rank), verdict)
            .likelyIf(rank.inferred())
            .quoting(rank.quoteWithLocality());
      }
    }
  }

  private static Fault fire(ObservedRank rank, Nearness nearness, String fix, Verdict verdict) {
    return verdict
        .fire(
            nearness == Nearness.FAR ? Level.WARNING : Level.NOTE,
            nearness == Nearness.FAR
                ? FAR
                : "The CPUs are on the GPU's socket, but on another NUMA node.",
            fix)
        .of(rank.subject());
  }
}
