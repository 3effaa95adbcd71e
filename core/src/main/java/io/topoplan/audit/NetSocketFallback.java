package io.topoplan.audit;

import io.topoplan.audit.internal.LoggedHost;
import io.topoplan.audit.internal.LoggedRank;
import io.topoplan.model.Topology;
import java.util.Map;
import java.util.Optional;

/** NCCL sends over TCP on a host that has RDMA hardware. */
final class NetSocketFallback {
  private NetSocketFallback() {}

  static void check(Evidence evidence, Verdict verdict) {
    Optional<Boolean> spansHosts = evidence.log.spansHosts();
    String fix =
        evidence.settings("NCCL_IB_DISABLE").anyMatch(setting -> setting.value().equals("1"))
            ? Phrases.fix("Before the job starts:", "unset NCCL_IB_DISABLE")
            : Phrases.fix(
                "Where the job runs, this must list an active port. If not, install libibverbs and"
                    + " its providers, and pass /dev/infiniband into the container.",
                "ibv_devinfo");
    for (LoggedHost host : evidence.log.hosts.values()) {
      Optional<String> channel =
          host.ranks.stream()
              .flatMap(rank -> rank.network.entrySet().stream())
              .filter(use -> use.getKey().isSocket())
              .map(Map.Entry::getValue)
              .findFirst();
      // A program may also make one communicator on sockets by choice, beside others on RDMA.
      boolean onlySockets =
          host.networks.keySet().stream().allMatch("Socket"::equals)
              && host.networkUses().allMatch(LoggedRank.NetUse::isSocket);
      Optional<String> socket =
          channel
              .or(() -> Optional.ofNullable(host.networks.get("Socket")))
              .filter(quote -> onlySockets);
      Optional<String> hardware =
          Optional.of(host.rdmaSign)
              .filter(sign -> !sign.isEmpty())
              .or(() -> evidence.logGpus.node(host).flatMap(NetSocketFallback::activePort));
      if (verdict.checks(!host.networks.isEmpty() || host.networkUses().findAny().isPresent())
          && spansHosts.orElse(true)
          && socket.isPresent()
          && hardware.isPresent()) {
        verdict
            .fire(
                "NCCL uses TCP sockets although there is RDMA hardware."
                    + (spansHosts.isEmpty()
                        ? " That matters only if the job spans hosts, which the log does not show."
                        : ""),
                fix)
            .of(new Subject("host", host.name))
            .likelyIf(spansHosts.isEmpty())
            .quoting(hardware.get(), socket.get());
      }
    }
  }

  private static Optional<String> activePort(Topology node) {
    return NicChoice.activePorts(node)
        .map(port -> "the node's RDMA port " + port.device() + ":" + port.number() + " is active")
        .findFirst();
  }
}
