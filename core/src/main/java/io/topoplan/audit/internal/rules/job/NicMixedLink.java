package io.topoplan.audit.internal.rules.job;

import static java.util.stream.Collectors.joining;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.LoggedHost;
import io.topoplan.audit.internal.facts.MatchedHost;
import io.topoplan.audit.internal.facts.NicFilter;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.Port;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Connectivity;
import java.util.List;
import java.util.Optional;

/** NCCL stripes over NICs of different fabrics or very different rates. */
public final class NicMixedLink {
  private static final double MAX_RATE_RATIO = 2;

  /** A port that NCCL may use. */
  private record Used(String name, boolean infiniband, Optional<Double> gigabits) {
    static Used of(Port port) {
      boolean infiniband = port.linkLayer().orElseThrow() == Port.LinkLayer.INFINIBAND;
      return new Used(port.device() + ":" + port.number(), infiniband, port.gigabitsPerSecond());
    }

    static Used of(LoggedHost.Hca hca, Optional<Topology> node) {
      Optional<Double> rate =
          node.stream()
              .flatMap(Connectivity::activePorts)
              .filter(port -> port.device().equals(hca.name()) && port.number() == hca.port())
              .findFirst()
              .flatMap(Port::gigabitsPerSecond);
      return new Used(hca.name() + ":" + hca.port(), hca.infiniband(), rate);
    }

    String describe() {
      return name
          + (infiniband ? " (IB, " : " (RoCE, ")
          + Math.round(gigabits.orElse(0.0))
          + " Gb/s)";
    }
  }

  private NicMixedLink() {}

  public static void check(Evidence evidence, Verdict verdict) {
    Optional<Boolean> spansHosts = evidence.log().spansHosts();
    for (MatchedHost host : evidence.logHosts()) {
      List<LoggedHost.Hca> hcas = host.logged().hcas();
      if (verdict.checks(!hcas.isEmpty()) && spansHosts.orElse(true)) {
        judge(hcas.stream().map(hca -> Used.of(hca, host.node())).toList(), verdict)
            .ifPresent(
                fault ->
                    fault
                        .of(host.logged().subject())
                        .likelyIf(spansHosts.isEmpty())
                        .quoting(hcas.get(0).line()));
      }
    }
    for (ObservedRank rank : evidence.ranks()) {
      NicFilter choice = new NicFilter(rank.environment().getOrDefault("NCCL_IB_HCA", ""));
      List<Used> used =
          rank.node().stream()
              .flatMap(Connectivity::activePorts)
              .filter(
                  port ->
                      port.linkLayer().isPresent() && choice.takes(port.device(), port.number()))
              .map(Used::of)
              .toList();
      if (verdict.checks(rank.runsNccl() && !used.isEmpty())
          && rank.environment().containsKey("LOCAL_WORLD_SIZE")
          && !rank.isOnOneHost()) {
        String ports = used.stream().map(Used::describe).collect(joining(", "));
        judge(used, verdict)
            .ifPresent(
                fault -> fault.of(rank.subject()).likelyIf(true).quoting("NCCL may use " + ports));
      }
    }
  }

  private static Optional<Fault> judge(List<Used> used, Verdict verdict) {
    double fastest = used.stream().mapToDouble(port -> port.gigabits().orElse(0.0)).max().orElse(0);
    List<Used> fast =
        used.stream()
            .filter(
                port ->
                    port.gigabits().filter(rate -> rate > 0).orElse(fastest) * MAX_RATE_RATIO
                        >= fastest)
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
                    NicFilter.exactList(fabric.stream().map(Used::name)))));
  }
}
