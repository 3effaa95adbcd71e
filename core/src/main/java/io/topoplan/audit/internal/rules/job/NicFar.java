package io.topoplan.audit.internal.rules.job;

import com.google.common.collect.Maps;
import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.LoggedRank;
import io.topoplan.audit.internal.facts.MatchedHost;
import io.topoplan.audit.internal.facts.NicFilter;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.facts.Setting;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.LinkRates;
import io.topoplan.model.internal.Locality;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** A rank's traffic goes through a NIC that is far from its GPU. */
public final class NicFar {
  private static final String NEARER = "The NIC is farther from the GPU than another that is up.";

  private NicFar() {}

  public static void check(Evidence evidence, Verdict verdict) {
    boolean mayUseNetwork =
        evidence.log().channels().isEmpty() && evidence.log().spansHosts().orElse(true);
    for (MatchedHost host : evidence.logHosts()) {
      host.logged().ranks().forEach(rank -> logged(host, rank, verdict));
      // Without channel lines, it is unknown whether the NICs that are too far are ever used.
      if (mayUseNetwork && !host.logged().directEnabled()) {
        for (SourceLine line : host.logged().tooFar().values()) {
          tooFar(Level.WARNING, verdict).of(host.logged().subject()).likelyIf(true).quoting(line);
        }
      }
    }
    for (ObservedRank rank : evidence.ranks(ObservedRank.Origin.PROCESS)) {
      rank.node().ifPresent(node -> running(rank, node, verdict));
    }
  }

  /** Checks the NICs that a running rank's environment selects. */
  private static void running(ObservedRank rank, Topology node, Verdict verdict) {
    if (rank.gpus().size() != 1
        || !verdict.checks(!rank.environment().isEmpty() && !node.nics().isEmpty())
        || rank.isOnOneHost()) {
      return;
    }
    for (Setting setting :
        Stream.of("UCX_NET_DEVICES", "NCCL_IB_HCA")
            .flatMap(name -> rank.setting(name).stream())
            .toList()) {
      boolean exact = setting.name().startsWith("UCX") && !setting.value().startsWith("^");
      NicFilter filter = new NicFilter((exact ? "=" : "") + setting.value());
      Optional<String> nearer =
          nearer(node, rank.gpus().get(0), node.nics().stream().filter(filter::takes).toList());
      if (nearer.isPresent()) {
        verdict
            .fire(NEARER, fix(node))
            .of(rank.subject())
            .likelyIf(rank.inferred())
            .quoting(setting.quote() + "; " + nearer.get());
      }
    }
  }

  /** Checks the NICs that a logged rank's own RDMA channels use. */
  private static void logged(MatchedHost host, LoggedRank rank, Verdict verdict) {
    Map<LoggedRank.NetUse, SourceLine> own =
        Maps.filterKeys(rank.network(), use -> !use.plugin().isTcp() && !use.relayed());
    boolean direct = verdict.checks(own.keySet().stream().anyMatch(LoggedRank.NetUse::direct));
    List<Nic> used = own.keySet().stream().flatMap(use -> host.nics(use).stream()).toList();
    Optional<GpuId> gpu = host.gpu(rank).filter(known -> !used.isEmpty());
    verdict.checks(gpu.isPresent());
    Optional<String> nearer = gpu.flatMap(known -> nearer(host.node().orElseThrow(), known, used));
    // NCCL logs the distance of every pair that it considers, so only a NIC in use counts.
    Map<Integer, SourceLine> tooFar = host.logged().tooFar();
    Optional<LoggedRank.NetUse> refused =
        own.keySet().stream()
            .filter(use -> use.receives() && tooFar.containsKey(use.nic()))
            .findFirst();
    if (nearer.isPresent()) {
      verdict
          .fire(NEARER, fix(host.node().orElseThrow()))
          .of(rank.subject())
          .likelyIf(host.inferred())
          .quoting(own.values().iterator().next() + "; " + nearer.get());
    } else if (refused.isPresent() && !direct) {
      tooFar(gpu.isPresent() ? Level.NOTE : Level.WARNING, verdict)
          .of(rank.subject())
          .likelyIf(false)
          .quoting(Arrays.asList(tooFar.get(refused.get().nic()), own.get(refused.get())));
    }
  }

  private static Fault tooFar(Level level, Verdict verdict) {
    return verdict.fire(
        level,
        "NCCL turned GPUDirect RDMA off because the NIC is too far from the GPU"
            + (level == Level.NOTE ? ", and none is nearer." : "."),
        Fix.of(
            "Use GPUs and NICs that share a PCIe switch (PIX or PXB), if the node has any. Forcing"
                + " NCCL_NET_GDR_LEVEL=SYS is a cure only on Grace, before NCCL 2.27.",
            "topoplan show --format matrix"));
  }

  /** Returns the words for a nearer NIC than any of these, if there is one. */
  private static Optional<String> nearer(Topology node, GpuId gpu, List<Nic> used) {
    int tier = NicFilter.bestTier(node, gpu, used).orElse(0);
    List<Nic> better =
        NicFilter.alternatives(node, used).stream()
            .filter(nic -> NicFilter.bestTier(node, gpu, List.of(nic)).orElse(tier) < tier)
            .toList();
    Function<Nic, String> path = nic -> node.path(gpu, nic.id()).label();
    return Locality.nearestNics(node, gpu, better, LinkRates::weight).stream()
        .findFirst()
        .map(
            nic ->
                "%s to %s is %s, but to %s %s"
                    .formatted(
                        gpu,
                        used.get(0).label(),
                        path.apply(used.get(0)),
                        nic.label(),
                        path.apply(nic)));
  }

  private static String fix(Topology node) {
    Stream<String> nearest =
        Planner.of(node).plan(PlanRequest.builder().build()) instanceof Plan plan
            ? plan.ranks().stream().flatMap(rank -> rank.nics().stream())
            : Stream.empty();
    return Fix.of(
        "Give every rank the NICs nearest to all GPUs, if they are on the job's fabric, and let"
            + " NCCL choose. UCX needs its own for each rank, which `topoplan run --nics` sets.",
        NicFilter.exactList(nearest));
  }
}
