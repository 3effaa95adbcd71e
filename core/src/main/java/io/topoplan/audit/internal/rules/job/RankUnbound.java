package io.topoplan.audit.internal.rules.job;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Nearness;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Topology;

/** A rank with one GPU may wander to another socket. */
public final class RankUnbound {
  private static final String TEXT =
      "The rank has one GPU but may run on any socket. Binding it usually gains a few percent at"
          + " most.";

  private RankUnbound() {}

  public static void check(Evidence evidence, Verdict verdict) {
    for (ObservedRank rank : evidence.ranks()) {
      Topology node = rank.node().orElse(null);
      if (node == null
          || rank.origin() == ObservedRank.Origin.LOG
          || !verdict.checks(!Nearness.cpusNear(node, rank.gpus()).isEmpty())
          || rank.gpus().size() != 1) {
        continue;
      }
      CpuSet cpus = rank.cpus().orElse(node.cpus().online());
      boolean wanders =
          rank.nearness(cpus) == Nearness.NEAR
              && rank.nearness(
                      cpus.minus(Nearness.socketsOf(node, Nearness.cpusNear(node, rank.gpus()))))
                  == Nearness.FAR;
      // A plan that binds across sockets does so for want of cores, and says so itself.
      if (wanders && (rank.origin() == ObservedRank.Origin.PROCESS || rank.cpus().isEmpty())) {
        verdict
            .fire(TEXT, Rebinding.fix(evidence, rank))
            .of(rank.subject())
            .likelyIf(rank.inferred())
            .quoting(rank.quoteWithLocality());
      }
    }
  }
}
