package io.topoplan.audit.internal.rules.job;

import io.topoplan.audit.internal.facts.ConfigValues;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.LoggedHost;
import io.topoplan.audit.internal.facts.LoggedRank;
import io.topoplan.audit.internal.facts.NcclLog;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.facts.SlurmState;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.facts.Transport;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import java.util.List;
import java.util.Optional;

/** The ranks of a host are each confined to one GPU, so they cannot use P2P. */
public final class PeersHidden {
  private static final String TEXT =
      "Each rank can see only its own GPU, so ranks of one host that communicate cannot use NVLink"
          + " or P2P. Independent tasks lose nothing.";
  private static final String FIX =
      Fix.of(
          "Give the GPUs to the job and not to each task, or from Slurm 23.11 add"
              + " --gres-flags=allow-task-sharing. On Kubernetes, run one pod on each node.",
          "#SBATCH --gpus-per-node=N");

  private PeersHidden() {}

  public static void check(Evidence evidence, Verdict verdict) {
    NcclLog log = evidence.log();
    verdict.checks(!log.channels().isEmpty());
    if (log.uses(Transport.P2P)) {
      return;
    }
    log.hiddenPeer().ifPresent(line -> verdict.fire(TEXT, FIX).likelyIf(false).quoting(line));
    for (LoggedHost host : log.hosts()) {
      if (!log.channels().isEmpty()
          && host.ranks().stream().allMatch(rank -> rank.nvmlDevice().equals(Optional.of(0)))
          && host.busIds().size() > 1) {
        for (LoggedRank rank : host.ranks()) {
          verdict
              .fire(TEXT, FIX)
              .of(rank.subject())
              .likelyIf(true)
              .quoting(rank.membership().map(LoggedRank.Membership::line).stream().toList());
        }
      }
    }
    for (List<ObservedRank> job :
        ObservedRank.localJobs(evidence.ranks(ObservedRank.Origin.PROCESS))) {
      if (verdict.checks(true) && isConfined(job)) {
        for (ObservedRank rank : job) {
          verdict
              .fire(TEXT, FIX)
              .of(rank.subject())
              .likelyIf(!rank.runsNccl())
              .quoting(rank.quote() + ", and calls that GPU 0");
        }
      }
    }
    boolean isolates =
        evidence
            .site()
            .cgroupConf()
            .map(file -> ConfigValues.isOn(file, "ConstrainDevices"))
            .orElse(true);
    for (SlurmState.Job job : evidence.slurm().jobs()) {
      if (verdict.checks(true) && isolates && job.gpuPerTask().isPresent() && job.gpus() > 1) {
        verdict
            .fire(TEXT, FIX)
            .of(Subject.job(job.id()))
            .likelyIf(true)
            .quoting(job.line() + " " + job.gpuPerTask().get());
      }
    }
  }

  /**
   * A variable alone hides nothing from NCCL. But only a cgroup makes different GPUs all number 0.
   */
  private static boolean isConfined(List<ObservedRank> job) {
    return job.stream()
            .allMatch(
                rank ->
                    rank.localRank().isPresent()
                        && rank.gpus().size() == 1
                        && "0".equals(rank.environment().get("CUDA_VISIBLE_DEVICES")))
        && job.stream().map(rank -> rank.gpus()).distinct().count() > 1;
  }
}
