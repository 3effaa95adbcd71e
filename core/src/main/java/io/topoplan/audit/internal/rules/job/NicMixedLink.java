package io.topoplan.audit.internal.rules.job;

import static java.util.stream.Collectors.joining;

import io.topoplan.audit.internal.evidence.Evidence;
import io.topoplan.audit.internal.evidence.NicChoice;
import io.topoplan.audit.internal.evidence.SeenRank;
import io.topoplan.audit.internal.evidence.Subject;
import io.topoplan.audit.internal.nccl.LoggedHost;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.Port;
import java.util.List;
import java.util.Optional;

/** NCCL stripes over NICs of different fabrics or very different rates. */
public final class NicMixedLink {
  private static final double MAX_RATE_RATIO = 2;

  /** A port in NCCL's list. Its rate is 0 if unknown. */
  private record Used(String name, boolean infiniband, double gigabits) {}

  private NicMixedLink() {}

  public static void check(Evidence evidence, Verdict verdict) {
    for (LoggedHost host : evidence.log.hosts.values()) {
      if (verdict.checks(!host.hcas.isEmpty()) && evidence.log.spansHosts().orElse(true)) {
        List<Port> ports =
            evidence.logGpus.node(host).stream().flatMap(NicChoice::activePorts).toList();
        List<Used> used =
            host.hcas.stream()
                .map(
                    hca ->
                        new Used(
                            hca.name() + ":" + hca.port(),
                            hca.linkLayer().equals("IB"),
                            rate(ports, hca)))
                .toList();
        judge(used, verdict)
            .ifPresent(
                fault ->
                    fault
                        .of(new Subject("host", host.name))
                        .likelyIf(evidence.log.spansHosts().isEmpty())
                        .quoting(host.hcaQuote));
      }
    }
    for (SeenRank rank : evidence.ranks) {
      NicChoice choice = new NicChoice(rank.environment.getOrDefault("NCCL_IB_HCA", ""));
      List<Used> used =
          rank.node.stream()
              .flatMap(NicChoice::activePorts)
              .filter(
                  port ->
                      port.linkLayer().isPresent() && choice.takes(port.device(), port.number()))
              .map(
                  port ->
                      new Used(
                          port.device() + ":" + port.number(),
                          port.linkLayer().get() == Port.LinkLayer.INFINIBAND,
                          port.gigabitsPerSecond().orElse(0.0)))
              .toList();
      if (verdict.checks(rank.runsNccl() && !used.isEmpty())
          && rank.environment.containsKey("LOCAL_WORLD_SIZE")
          && !rank.isOnOneHost()) {
        String ports =
            used.stream()
                .map(
                    port ->
                        port.name()
                            + " ("
                            + (port.infiniband() ? "IB, " : "RoCE, ")
                            + Math.round(port.gigabits())
                            + " Gb/s)")
                .collect(joining(", "));
        judge(used, verdict)
            .ifPresent(
                fault -> fault.of(rank.subject()).likelyIf(true).quoting("NCCL may use " + ports));
      }
    }
  }

  private static double rate(List<Port> ports, LoggedHost.Hca hca) {
    return ports.stream()
        .filter(port -> port.device().equals(hca.name()) && port.number() == hca.port())
        .findFirst()
        .flatMap(Port::gigabitsPerSecond)
        .orElse(0.0);
  }

  private static Optional<Fault> judge(List<Used> used, Verdict verdict) {
    double fastest = used.stream().mapToDouble(Used::gigabits).max().orElse(0);
    List<Used> fast =
        used.stream()
            .filter(port -> port.gigabits() == 0 || port.gigabits() * MAX_RATE_RATIO >= fastest)
            .toList();
    boolean infiniband = 2 * fast.stream().filter(Used::infiniband).count() >= fast.size();
    List<Used> fabric = fast.stream().filter(port -> port.infiniband() == infiniband).toList();
    return fabric.size() == used.size()
        ? Optional.empty()
        : Optional.of(
            verdict.fire(
                fast.size() < used.size()
                    ? "NCCL's NICs differ widely in rate, and the slowest can set the pace."
                    : "NCCL's NICs mix InfiniBand and RoCE.",
                Fix.of(
                    "Name only the ports of the job's fabric, which seem to be:",
                    NicChoice.exactList(fabric.stream().map(Used::name)))));
  }
}
