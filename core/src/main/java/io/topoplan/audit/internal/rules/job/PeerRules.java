package io.topoplan.audit.internal.rules.job;

import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.LoggedHost;
import io.topoplan.audit.internal.facts.Symptom;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.input.internal.SourceLine;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Compares the hosts of one job with each other. */
public final class PeerRules {
  private PeerRules() {}

  /**
   * Finds ranks that cannot understand each other, and hosts whose NCCL or NICs are unlike their
   * peers'.
   */
  public static void ranksDisagree(Evidence evidence, Verdict verdict) {
    verdict.checks(evidence.log().showsSetUp());
    MessageRules.report(evidence, Symptom.RANKS_DISAGREE, verdict);
    for (List<LoggedHost> job : evidence.log().hostsOfOneJob()) {
      Map<String, SourceLine> versions = new TreeMap<>();
      job.stream()
          .filter(host -> host.versions().size() == 1)
          .forEach(host -> versions.putAll(host.versions()));
      if (versions.size() > 1) {
        verdict
            .fire(
                "The hosts of one job have different versions of NCCL.",
                "Use one image or environment everywhere. On each host:",
                "pip list | grep -i nccl; /sbin/ldconfig -p | grep nccl")
            .likelyIf(true)
            .quoting(versions.values().stream().map(SourceLine::toString).toList());
      }
      int most = job.stream().mapToInt(host -> host.hcas().size()).max().orElseThrow();
      for (LoggedHost host : job) {
        if (!host.hcas().isEmpty() && host.hcas().size() < most) {
          verdict
              .fire(
                  Level.WARNING,
                  "NCCL found fewer NICs here than the " + most + " on another of the job's hosts.",
                  Fix.of("See which port is down or gone:", "ibv_devinfo | grep -E 'hca_id|state'"))
              .of(host.subject())
              .quoting(host.hcas().get(0).line());
        }
      }
    }
  }

  /**
   * Finds ranks that cannot connect, and those that wait for other hosts on the loopback interface.
   */
  public static void peerUnreachable(Evidence evidence, Verdict verdict) {
    MessageRules.on(Symptom.NO_INTERFACE, Symptom.PEER_UNREACHABLE).accept(evidence, verdict);
    if (!evidence.log().showsSetUp() && evidence.log().spansHosts().orElse(false)) {
      evidence
          .log()
          .forEach(
              Symptom.STARTS_ON_LOOPBACK,
              (host, line) ->
                  verdict
                      .fire(
                          "NCCL starts over the loopback interface, which no other host can reach.",
                          "Name an interface that joins the hosts:",
                          "export NCCL_SOCKET_IFNAME=INTERFACE")
                      .of(host.subject())
                      .likelyIf(true)
                      .quoting(line));
    }
  }
}
