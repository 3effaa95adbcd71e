package io.topoplan.audit.internal.rules.network;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Sets;
import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Networks;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.internal.ShellWords;
import io.topoplan.model.Network;
import io.topoplan.model.internal.network.CablingFault;
import io.topoplan.model.internal.network.LeafComparison;
import io.topoplan.slurm.HostList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;

/** Checks Slurm's topology.conf or topology.yaml, alone and against the fabric. */
public final class TopologyConfRules {
  private static final String ADVICE =
      "Write it anew, compare the two, and install it on the controller and every node:";

  private TopologyConfRules() {}

  private static String regeneration(Networks networks) {
    String fabric =
        networks
            .fabric()
            .flatMap(layout -> layout.network.cabling())
            .map(cabling -> ShellWords.quote(cabling.source()))
            .orElse("<(ibnetdiscover)");
    return "topoplan slurm --switches " + fabric + " --slurm-conf /etc/slurm/slurm.conf --out new/";
  }

  public static void ambiguous(Evidence evidence, Verdict verdict) {
    Networks.Configured file = evidence.networks().configured().orElse(null);
    if (!verdict.checks(file != null) || file == null) {
      return;
    }
    LeafComparison.underSeveralLeaves(file.network())
        .forEach(
            (host, several) ->
                verdict
                    .fire(
                        file.source()
                            + " has hosts under several leaves. Slurm then rejects large jobs that"
                            + " would fit, or ignores the groups, and --switches=1 waits in vain.",
                        ADVICE,
                        regeneration(evidence.networks()))
                    .of(Subject.host(host))
                    .quoting(host + " is under " + HostList.collapse(several)));
  }

  public static void stale(Evidence evidence, Verdict verdict) {
    Networks networks = evidence.networks();
    Networks.Configured file = networks.configured().orElse(null);
    if (file == null) {
      return;
    }
    BiFunction<String, Collection<String>, Fault> fire =
        (text, hosts) ->
            verdict
                .fire(file.source() + text, ADVICE, regeneration(networks))
                .of(Subject.hosts(List.copyOf(hosts)));
    Set<String> listed = Set.copyOf(file.network().hosts());
    Set<String> wanted =
        networks.slurmHosts().isEmpty()
            ? networks.fabric().stream()
                .flatMap(fabric -> fabric.groups().stream())
                .flatMap(group -> group.hosts().stream())
                .collect(toSet())
            : networks.slurmHosts();
    Set<String> lacking = Sets.difference(wanted, listed);
    if (!lacking.isEmpty()) {
      fire.apply(
              " lacks "
                  + HostList.collapse(lacking)
                  + ". Slurm starts no job of several nodes on a host that is left out.",
              lacking)
          .likelyIf(networks.slurmHosts().isEmpty())
          .quoting(
              (networks.slurmHosts().isEmpty() ? "the fabric has " : "slurm.conf has ")
                  + HostList.collapse(lacking));
    }
    if (verdict.checks(networks.fabric().isPresent())) {
      Network fabric = networks.fabric().orElseThrow().network.withoutBlocks();
      for (LeafComparison.Misplaced wrong :
          LeafComparison.misplaced(
              LeafComparison.leaves(file.network().withoutBlocks()),
              LeafComparison.leaves(fabric))) {
        String hosts = HostList.collapse(wrong.hosts());
        fire.apply(
                " has %s under %s, but the cables lead to %s, with other hosts. Jobs that Slurm keeps to one leaf cross the spines."
                    .formatted(hosts, wrong.configured().name(), wrong.real().name()),
                wrong.hosts())
            .quoting(
                networks.fabric().orElseThrow().hostCables(wrong.hosts().get(0)).stream()
                    .map(cable -> CablingFault.quote(fabric.cabling().orElseThrow(), cable))
                    .toList());
      }
      Set<String> gone = Sets.difference(listed, Set.copyOf(fabric.hosts()));
      if (!gone.isEmpty()) {
        verdict
            .fire(
                Level.NOTE,
                file.source() + " has hosts that the fabric does not show.",
                Fix.of(
                    "They are off, in another subnet or gone, or their adapters do not name them."))
            .of(Subject.hosts(List.copyOf(gone)))
            .quoting("no port names " + HostList.collapse(gone));
      }
    }
  }
}
