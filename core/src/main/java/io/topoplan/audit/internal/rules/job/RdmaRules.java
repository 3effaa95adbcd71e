package io.topoplan.audit.internal.rules.job;

import com.google.common.base.Suppliers;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Groups;
import io.topoplan.audit.internal.facts.LoggedHost;
import io.topoplan.audit.internal.facts.LoggedRank;
import io.topoplan.audit.internal.facts.LoggedRank.NetUse;
import io.topoplan.audit.internal.facts.MatchedHost;
import io.topoplan.audit.internal.facts.NicFilter;
import io.topoplan.audit.internal.facts.Symptom;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.Topology;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** Checks that NCCL's RDMA reaches the GPUs' memory directly. */
public final class RdmaRules {
  private static final String OFF = "RDMA goes through host memory: GPUDirect RDMA is off.";

  private RdmaRules() {}

  /** Finds RDMA traffic that is copied through host memory although the NIC is near. */
  public static void gdrUnused(Evidence evidence, Verdict verdict) {
    boolean narrowed =
        evidence
            .settings("NCCL_NET_GDR_LEVEL")
            .anyMatch(setting -> setting.value().matches("(?i)LOC|NVL|NVB|PIX|[01]"));
    MessageRules.report(evidence, Symptom.GPU_MEMORY_NOT_REGISTERED, verdict);
    MessageRules.report(evidence, Symptom.PLUGIN_WITHOUT_GPUDIRECT, verdict);
    boolean mayUseNetwork = evidence.log().spansHosts().orElse(true);
    for (MatchedHost host : evidence.logHosts()) {
      LoggedHost logged = host.logged();
      if (logged.symptoms().containsKey(Symptom.TCP_PROVIDER)
          || verdict.checks(host.node().filter(RdmaRules::isGeForce).isPresent())) {
        continue;
      }
      Supplier<String> fix =
          Suppliers.memoize(() -> gdrFix(narrowed, logged, evidence.log().version()));
      // Where it works for one rank of a communicator, the driver is fine.
      for (List<LoggedRank> ranks : Groups.by(logged.ranks().stream(), LoggedRank::communicator)) {
        List<NetUse> uses =
            ranks.stream().flatMap(rank -> rank.network().keySet().stream()).toList();
        if (!verdict.checks(logged.directEnabled() || uses.stream().anyMatch(NetUse::direct))) {
          ranks.forEach(rank -> checkChannels(host, rank, fix, verdict));
        }
      }
      SourceLine refusal = logged.symptoms().get(Symptom.HCA_WITHOUT_GPUDIRECT);
      if (refusal != null
          && mayUseNetwork
          && !logged.directSupported()
          && !refusal.text().contains("NET/Socket")
          && logged.networkUses().noneMatch(use -> use.direct() || use.receives())) {
        verdict.fire(OFF, fix.get()).of(logged.subject()).likelyIf(false).quoting(refusal);
      }
    }
  }

  private static void checkChannels(
      MatchedHost host, LoggedRank rank, Supplier<String> fix, Verdict verdict) {
    for (Map.Entry<NetUse, SourceLine> channel : rank.network().entrySet()) {
      NetUse use = channel.getKey();
      if (use.plugin().isTcp()) {
        continue;
      }
      // Before Ampere, NCCL sends from host memory by default.
      verdict.doubts(
          !use.receives()
              && rank.network().keySet().stream().noneMatch(NetUse::receives)
              && host.logged().networkUses().noneMatch(NetUse::receives));
      if (!verdict.checks(use.receives()) || host.logged().tooFar().containsKey(use.nic())) {
        continue;
      }
      List<Nic> used = host.nics(use);
      Optional<Integer> tier = host.gpu(rank).flatMap(gpu -> tier(host.node().get(), gpu, used));
      boolean stated = host.logged().symptoms().containsKey(Symptom.HCA_WITHOUT_GPUDIRECT);
      if (tier.orElse(0) == 0) {
        verdict
            .fire(OFF, fix.get())
            .of(rank.subject())
            .likelyIf(!stated && (tier.isEmpty() || used.isEmpty()))
            .quoting(channel.getValue());
      }
    }
  }

  private static String gdrFix(boolean narrowed, LoggedHost host, Optional<String> version) {
    if (narrowed) {
      return Fix.of("Before the job starts:", "unset NCCL_NET_GDR_LEVEL");
    }
    if (host.directSupported()) {
      return Fix.of(
          "The driver supports it, so NCCL finds the NIC too far from the GPU. Compare them:",
          "topoplan show --format matrix");
    }
    boolean mayMissModule =
        version.filter(release -> release.matches("2\\.(2[3-9]|[3-9]\\d)\\..*")).isEmpty();
    return Fix.of(
        "On every node, load this module, or use the open kernel driver with DMA-BUF."
            + (mayMissModule
                ? " If it is loaded already, upgrade NCCL: up to 2.22.3 it can overlook the module."
                : ""),
        "modprobe nvidia-peermem");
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
