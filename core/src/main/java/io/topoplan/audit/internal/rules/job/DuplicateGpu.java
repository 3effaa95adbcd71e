package io.topoplan.audit.internal.rules.job;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Groups;
import io.topoplan.audit.internal.facts.LoggedRank;
import io.topoplan.audit.internal.facts.MatchedHost;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Two ranks of one communicator have the same GPU, which NCCL refuses. */
public final class DuplicateGpu {
  private static final String TEXT =
      "Several ranks of one communicator use the same GPU, which NCCL refuses.";
  private static final String FIX =
      Fix.of(
          "Start no more ranks on a host than it has GPUs, and have each choose its device by its"
              + " local rank before NCCL starts. In PyTorch:",
          "torch.cuda.set_device(int(os.environ[\"LOCAL_RANK\"]))");

  private DuplicateGpu() {}

  public static void check(Evidence evidence, Verdict verdict) {
    verdict.checks(!evidence.log().isEmpty());
    evidence
        .log()
        .duplicates()
        .forEach(
            (rank, quote) ->
                verdict.fire(TEXT, FIX).of(rank.map(Subject::rank)).likelyIf(false).quoting(quote));
    if (!evidence.isOn("NCCL_MULTI_RANK_GPU_ENABLE")) {
      evidence.logHosts().forEach(host -> logged(host, verdict));
      ObservedRank.localJobs(evidence.ranks(ObservedRank.Origin.PROCESS))
          .forEach(job -> running(job, verdict));
    }
  }

  /**
   * Finds logged ranks with one bus id. A communicator that NCCL accepted is left alone, because
   * two machines can log the same name: NCCL cuts it at the first dot.
   */
  private static void logged(MatchedHost host, Verdict verdict) {
    Stream<LoggedRank> candidates =
        host.logged().ranks().stream()
            .filter(rank -> rank.host().isPresent() && rank.busId().isPresent())
            .filter(rank -> rank.communicator().isPresent() && !rank.membership().get().accepted())
            .filter(rank -> host.gpu(rank).filter(gpu -> hasMig(host.node(), gpu)).isEmpty());
    for (List<LoggedRank> sharing :
        Groups.by(candidates, rank -> List.of(rank.communicator(), rank.busId()))) {
      if (sharing.stream().map(LoggedRank::rank).distinct().count() > 1) {
        for (LoggedRank rank : sharing) {
          verdict
              .fire(TEXT, FIX)
              .of(rank.subject())
              .likelyIf(false)
              .quoting(rank.membership().orElseThrow().line());
        }
      }
    }
  }

  private static void running(List<ObservedRank> job, Verdict verdict) {
    verdict.checks(job.stream().anyMatch(rank -> !rank.gpus().isEmpty()));
    Stream<ObservedRank> candidates =
        job.stream()
            .filter(rank -> !rank.inferred() && rank.runsNccl())
            .filter(rank -> rank.gpus().size() == 1 && !hasMig(rank.node(), rank.gpus().get(0)));
    for (List<ObservedRank> sharing : Groups.by(candidates, ObservedRank::gpus)) {
      if (sharing.stream().flatMap(rank -> rank.localRank().stream()).distinct().count() > 1) {
        for (ObservedRank rank : sharing) {
          verdict.fire(TEXT, FIX).of(rank.subject()).likelyIf(true).quoting(rank.quote());
        }
      }
    }
  }

  private static boolean hasMig(Optional<Topology> node, GpuId gpu) {
    return node.flatMap(known -> known.gpu(gpu).migEnabled()).orElse(false);
  }
}
