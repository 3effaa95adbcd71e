package io.topoplan.audit.internal.rules.job;

import static java.util.Comparator.comparingInt;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Groups;
import io.topoplan.audit.internal.facts.LoggedHost;
import io.topoplan.audit.internal.facts.LoggedRank;
import io.topoplan.audit.internal.facts.LoggedRank.NetUse;
import io.topoplan.audit.internal.facts.MatchedHost;
import io.topoplan.audit.internal.facts.NetPlugin;
import io.topoplan.audit.internal.facts.NicFilter;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Connectivity;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Rules on whether NCCL uses RDMA, and GPUDirect with it. */
public final class RdmaRules {
  private static final String USES_TCP = "NCCL uses TCP sockets although there is RDMA hardware.";
  private static final String IF_SEVERAL_HOSTS =
      " That matters only if the job spans hosts, which the log does not show.";

  private RdmaRules() {}

  /** Finds NCCL sending over TCP on a host that has RDMA hardware. */
  public static void netSocketFallback(Evidence evidence, Verdict verdict) {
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
      Optional<String> logged = host.logged().rdmaHardware().map(SourceLine::toString);
      Optional<String> hardware = logged.or(() -> host.node().flatMap(RdmaRules::activePort));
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
              .fire(spansHosts.isEmpty() ? USES_TCP + IF_SEVERAL_HOSTS : USES_TCP, fix)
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

  /** Finds RDMA traffic that is copied through host memory although the NIC is near. */
  public static void gdrUnused(Evidence evidence, Verdict verdict) {
    boolean narrowed =
        evidence
            .settings("NCCL_NET_GDR_LEVEL")
            .anyMatch(setting -> setting.value().matches("(?i)LOC|NVL|NVB|PIX|[01]"));
    for (MatchedHost host : evidence.logHosts()) {
      host.logged().ranks().forEach(rank -> checkChannels(host, rank, narrowed, verdict));
    }
  }

  private static void checkChannels(
      MatchedHost host, LoggedRank rank, boolean narrowed, Verdict verdict) {
    for (Map.Entry<NetUse, SourceLine> channel : rank.network().entrySet()) {
      NetUse use = channel.getKey();
      if (!verdict.checks(use.receives())
          || use.plugin().isTcp()
          || worksOnHost(host.logged(), rank)
          || host.logged().tooFar().containsKey(use.nic())
          || host.node().filter(RdmaRules::isGeForce).isPresent()) {
        continue;
      }
      List<Nic> used = host.nics(use);
      Optional<Integer> tier = host.gpu(rank).flatMap(gpu -> tier(host.node().get(), gpu, used));
      if (tier.orElse(0) == 0) {
        String text = "RDMA channels receive into host memory: GPUDirect RDMA is off.";
        verdict
            .fire(text, gdrFix(narrowed, host.logged()))
            .of(rank.subject())
            .likelyIf(tier.isEmpty() || used.isEmpty())
            .quoting(channel.getValue());
      }
    }
  }

  private static String gdrFix(boolean narrowed, LoggedHost host) {
    if (narrowed) {
      return Fix.of("Before the job starts:", "unset NCCL_NET_GDR_LEVEL");
    }
    return host.directSupported()
        ? Fix.of(
            "The driver supports it, so NCCL finds the NIC too far from the GPU. Compare them:",
            "topoplan show --format matrix")
        : Fix.of(
            "On every node, load this module, or use the open kernel driver with DMA-BUF:",
            "modprobe nvidia-peermem");
  }

  /** Returns whether GPUDirect RDMA works elsewhere on the host, which shows the driver is fine. */
  private static boolean worksOnHost(LoggedHost host, LoggedRank rank) {
    return host.directEnabled()
        || host.ranks().stream()
            .filter(other -> other.communicator().equals(rank.communicator()))
            .flatMap(other -> other.network().keySet().stream())
            .anyMatch(NetUse::direct);
  }

  private static Optional<Integer> tier(Topology node, GpuId gpu, List<Nic> used) {
    return NicFilter.bestTier(node, gpu, used.isEmpty() ? node.jobNics() : used);
  }

  private static boolean isGeForce(Topology node) {
    return node.gpus().stream()
        .flatMap(gpu -> gpu.model().stream())
        .anyMatch(model -> model.contains("GeForce") || model.contains("TITAN"));
  }
}
