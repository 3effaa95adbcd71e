package io.topoplan.audit.internal.rules.network;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.Network;
import io.topoplan.model.Port;
import io.topoplan.model.internal.network.CablingFault;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;

/** Reports each kind of {@link CablingFault} as a rule. */
public final class CablingRules {
  private CablingRules() {}

  public static BiConsumer<Evidence, Verdict> on(CablingFault.Kind kind) {
    return (evidence, verdict) -> {
      verdict.checks(evidence.networks().fabric().isPresent());
      evidence.networks().faults().stream()
          .filter(fault -> fault.kind() == kind)
          .forEach(fault -> report(fault, verdict));
      if (kind == CablingFault.Kind.IB_PORT_MISSING) {
        evidence
            .networks()
            .fabric()
            .ifPresent(fabric -> absentHosts(fabric.network, evidence, verdict));
      }
    };
  }

  private static void report(CablingFault fault, Verdict verdict) {
    verdict
        .fire(fault.text(), Fix.of(fault.fix()))
        .of(fault.host().map(Subject::host))
        .of(
            fault.switches().stream()
                .map(device -> new Subject(Subject.Kind.SWITCH, device.name()))
                .toList())
        .likelyIf(fault.isLikely())
        .quoting(fault.evidence());
  }

  /** Finds the hosts whose own sources show InfiniBand, and of which the fabric has no port. */
  private static void absentHosts(Network fabric, Evidence evidence, Verdict verdict) {
    Set<String> present = Set.copyOf(fabric.hosts());
    evidence
        .hardware()
        .named()
        .forEach(
            (host, node) -> {
              if (!present.contains(host)
                  && node.nics().stream()
                      .flatMap(nic -> nic.ports().stream())
                      .anyMatch(
                          port ->
                              port.linkLayer().equals(Optional.of(Port.LinkLayer.INFINIBAND)))) {
                verdict
                    .fire(
                        "The host has InfiniBand adapters, and the fabric shows none of them.",
                        "See whether it is off or in another subnet, or its ports are down:",
                        "ibstat")
                    .of(Subject.host(host))
                    .quoting(fabric.cabling().orElseThrow().source() + " has no port of " + host);
              }
            });
  }
}
