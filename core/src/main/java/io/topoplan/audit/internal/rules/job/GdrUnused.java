package io.topoplan.audit.internal.rules.job;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.LoggedHost;
import io.topoplan.audit.internal.facts.LoggedRank;
import io.topoplan.audit.internal.facts.MatchedHost;
import io.topoplan.audit.internal.facts.NicFilter;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.Topology;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What arrives by RDMA is copied through host memory, and not for reasons of distance. */
public final class GdrUnused {
  private GdrUnused() {}

  public static void check(Evidence evidence, Verdict verdict) {
    boolean narrowed =
        evidence
            .settings("NCCL_NET_GDR_LEVEL")
            .anyMatch(setting -> setting.value().matches("(?i)LOC|NVL|NVB|PIX|[01]"));
    for (MatchedHost host : evidence.logHosts()) {
      for (LoggedRank rank : host.logged().ranks()) {
        check(host, rank, narrowed, verdict);
      }
    }
  }

  private static void check(MatchedHost host, LoggedRank rank, boolean narrowed, Verdict verdict) {
    for (Map.Entry<LoggedRank.NetUse, SourceLine> channel : rank.network().entrySet()) {
      LoggedRank.NetUse use = channel.getKey();
      if (!verdict.checks(use.receives())
          || use.plugin().isTcp()
          || worksOnHost(host.logged(), rank)
          || host.logged().tooFar().containsKey(use.nic())
          || host.node().filter(GdrUnused::isGeForce).isPresent()) {
        continue;
      }
      List<Nic> used = host.nics(use);
      Optional<Integer> tier =
          host.gpu(rank).flatMap(gpu -> tier(host.node().orElseThrow(), gpu, used));
      if (tier.orElse(0) == 0) {
        verdict
            .fire(
                "RDMA channels receive into host memory: GPUDirect RDMA is off.",
                fix(narrowed, host.logged()))
            .of(rank.subject())
            .likelyIf(tier.isEmpty() || used.isEmpty())
            .quoting(channel.getValue());
      }
    }
  }

  private static String fix(boolean narrowed, LoggedHost host) {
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

  private static boolean worksOnHost(LoggedHost host, LoggedRank rank) {
    return host.directEnabled()
        || host.ranks().stream()
            .filter(other -> other.communicator().equals(rank.communicator()))
            .flatMap(other -> other.network().keySet().stream())
            .anyMatch(LoggedRank.NetUse::direct);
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
