package io.topoplan.audit;

import io.topoplan.model.CpuSet;

/** A rank runs away from its GPU, although its job owns CPUs beside it. */
final class RankCpuRemote {
  private static final String FAR = "The CPUs are on another socket than the GPU.";

  private RankCpuRemote() {}

  static void check(Evidence evidence, Verdict verdict) {
    for (SeenRank rank : evidence.ranks) {
      CpuSet cpus = rank.cpus.orElse(CpuSet.empty());
      Nearness nearness = rank.nearness(cpus);
      if (rank.origin == SeenRank.Origin.LOG) {
        // Before 2.28 the logged CPUs are near by construction, so they show nothing.
        if (verdict.checks(rank.gpuCpus.isPresent() && !cpus.isEmpty())
            && !cpus.intersects(rank.gpuCpus.get())) {
          fire(evidence, rank, nearness == Nearness.SAME_SOCKET ? nearness : Nearness.FAR, verdict)
              .quoting(rank.quote);
        }
      } else if (verdict.checks(nearness != Nearness.UNKNOWN)
          && nearness.isAway()
          && !rank.cpuset.map(rank::nearness).orElse(Nearness.UNKNOWN).isAway()) {
        fire(evidence, rank, nearness, verdict)
            .likelyIf(rank.inferred)
            .quoting(rank.quoteWithLocality());
      }
    }
  }

  private static Verdict.Fault fire(
      Evidence evidence, SeenRank rank, Nearness nearness, Verdict verdict) {
    return verdict
        .fire(
            nearness.level(),
            nearness == Nearness.FAR
                ? FAR
                : "The CPUs are on the GPU's socket, but on another NUMA node.",
            Rebinding.fix(evidence, rank))
        .of(rank.subject());
  }
}
