package io.topoplan.audit.internal.rules.job;

import static java.util.Comparator.comparingInt;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Groups;
import io.topoplan.audit.internal.facts.LoggedRank;
import io.topoplan.audit.internal.facts.MatchedHost;
import io.topoplan.audit.internal.facts.NetPlugin;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Connectivity;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** NCCL sends over TCP on a host that has RDMA hardware. */
public final class NetSocketFallback {
  private static final String TEXT = "NCCL uses TCP sockets although there is RDMA hardware.";
  private static final String IF_SEVERAL_HOSTS =
      " That matters only if the job spans hosts, which the log does not show.";

  private NetSocketFallback() {}

  public static void check(Evidence evidence, Verdict verdict) {
    Optional<Boolean> ofWholeLog = evidence.log().spansHosts();
    Map<String, List<LoggedRank>> communicators = evidence.log().communicators();
    String fix =
        evidence.isOn("NCCL_IB_DISABLE")
            ? Fix.of("Before the job starts:", "unset NCCL_IB_DISABLE")
            : Fix.of(
                "Where the job runs, this must list an active port. If not, install libibverbs and"
                    + " its providers, and pass /dev/infiniband into the container.",
                "ibv_devinfo");
    for (MatchedHost host : evidence.logHosts()) {
      Optional<String> hardware =
          host.logged()
              .rdmaHardware()
              .map(SourceLine::toString)
              .or(() -> host.node().flatMap(NetSocketFallback::activePort));
      for (List<LoggedRank> process :
          Groups.by(host.logged().ranks().stream(), rank -> List.of(rank.pid(), rank.start()))) {
        Map<NetPlugin, SourceLine> plugins = new HashMap<>();
        process.forEach(
            rank -> rank.network().forEach((use, line) -> plugins.putIfAbsent(use.plugin(), line)));
        process.forEach(rank -> rank.chosenPlugins().forEach(plugins::putIfAbsent));
        SourceLine socket = plugins.get(NetPlugin.SOCKET);
        Optional<Boolean> spansHosts = spansHosts(process, communicators).or(() -> ofWholeLog);
        // A program may choose sockets for one communicator while its others use RDMA.
        if (verdict.checks(!plugins.isEmpty())
            && socket != null
            && plugins.size() == 1
            && spansHosts.orElse(true)
            && hardware.isPresent()) {
          verdict
              .fire(spansHosts.isEmpty() ? TEXT + IF_SEVERAL_HOSTS : TEXT, fix)
              .of(host.logged().subject())
              .likelyIf(spansHosts.isEmpty())
              .quoting(List.of(hardware.get(), socket.toString()));
        }
      }
    }
  }

  /** Returns whether a process's largest communicator spans hosts, if the log shows that. */
  private static Optional<Boolean> spansHosts(
      List<LoggedRank> process, Map<String, List<LoggedRank>> communicators) {
    LoggedRank.Membership largest =
        process.stream()
            .flatMap(rank -> rank.membership().stream())
            .max(comparingInt(LoggedRank.Membership::size))
            .orElse(null);
    if (largest == null) {
      return Optional.empty();
    }
    List<LoggedRank> members = largest.id().map(communicators::get).orElse(List.of());
    boolean several =
        members.stream().anyMatch(other -> !other.host().equals(process.get(0).host()));
    int nodes = largest.nodes().orElse(0);
    if (nodes == 1 || (!several && members.size() == largest.size())) {
      return Optional.of(false);
    }
    return several || nodes > 1 ? Optional.of(true) : Optional.empty();
  }

  private static Optional<String> activePort(Topology node) {
    return Connectivity.activePorts(node)
        .map(port -> "the node's RDMA port " + port.device() + ":" + port.number() + " is active")
        .findFirst();
  }
}
