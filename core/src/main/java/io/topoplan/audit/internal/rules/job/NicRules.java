package io.topoplan.audit.internal.rules.job;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.LoggedHost;
import io.topoplan.audit.internal.facts.LoggedRank;
import io.topoplan.audit.internal.facts.LoggedRank.NetUse;
import io.topoplan.audit.internal.facts.MatchedHost;
import io.topoplan.audit.internal.facts.NicFilter;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.facts.Setting;
import io.topoplan.audit.internal.facts.Symptom;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.internal.ShellWords;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.Port;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Connectivity;
import io.topoplan.model.internal.HostKind;
import io.topoplan.model.internal.LinkRates;
import io.topoplan.model.internal.Locality;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Stream;

/** Rules on which NICs a job uses. */
public final class NicRules {
  private static final String NEARER = "The NIC is farther from the GPU than another that is up.";
  private static final double MAX_RATE_RATIO = 2;

  /** A port that NCCL may use. */
  private record UsedPort(String name, boolean infiniband, Optional<Double> gigabits) {
    static UsedPort of(Port port) {
      boolean infiniband = port.linkLayer().orElseThrow() == Port.LinkLayer.INFINIBAND;
      return new UsedPort(
          port.device() + ":" + port.number(), infiniband, port.gigabitsPerSecond());
    }

    static UsedPort of(LoggedHost.Hca hca, Optional<Topology> node) {
      Optional<Double> rate =
          node.stream()
              .flatMap(Connectivity::activePorts)
              .filter(port -> port.device().equals(hca.name()) && port.number() == hca.port())
              .findFirst()
              .flatMap(Port::gigabitsPerSecond);
      return new UsedPort(hca.name() + ":" + hca.port(), hca.infiniband(), rate);
    }

    String describe() {
      return "%s (%s, %s Gb/s)"
          .formatted(name, infiniband ? "IB" : "RoCE", Math.round(gigabits.orElse(0.0)));
    }
  }

  private NicRules() {}

  /** Finds ranks whose traffic goes through a NIC that is far from their GPU. */
  public static void nicFar(Evidence evidence, Verdict verdict) {
    boolean mayUseNetwork =
        evidence.log().channels().isEmpty() && evidence.log().spansHosts().orElse(true);
    Map<HostKind, String> fixes = new HashMap<>();
    Function<Topology, String> fix =
        node -> fixes.computeIfAbsent(HostKind.of(node), kind -> nearestNicsFix(node));
    for (MatchedHost host : evidence.logHosts()) {
      host.logged().ranks().forEach(rank -> farInLog(host, rank, fix, verdict));
      // Without channel lines, it is unknown whether the NICs that are too far are ever used.
      if (mayUseNetwork && !host.logged().directEnabled()) {
        for (SourceLine line : host.logged().tooFar().values()) {
          tooFar(Level.WARNING, verdict).of(host.logged().subject()).likelyIf(true).quoting(line);
        }
      }
    }
    for (ObservedRank rank : evidence.ranks(ObservedRank.Origin.PROCESS)) {
      rank.node().ifPresent(node -> farInEnvironment(rank, node, verdict));
    }
  }

  /** Checks the NICs that a running rank's environment selects. */
  private static void farInEnvironment(ObservedRank rank, Topology node, Verdict verdict) {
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
            .fire(NEARER, nearestNicsFix(node))
            .ofPlacement(rank)
            .quoting(setting.quote() + "; " + nearer.get());
      }
    }
  }

  /** Checks the NICs that a logged rank's own RDMA channels use. */
  private static void farInLog(
      MatchedHost host, LoggedRank rank, Function<Topology, String> fix, Verdict verdict) {
    Map<NetUse, SourceLine> own =
        Maps.filterKeys(rank.network(), use -> !use.plugin().isTcp() && !use.relayed());
    boolean direct = verdict.checks(own.keySet().stream().anyMatch(NetUse::direct));
    List<Nic> used = own.keySet().stream().flatMap(use -> host.nics(use).stream()).toList();
    Optional<GpuId> gpu = host.gpu(rank).filter(known -> !used.isEmpty());
    verdict.checks(gpu.isPresent());
    Optional<String> nearer = gpu.flatMap(known -> nearer(host.node().orElseThrow(), known, used));
    // NCCL logs the distance of every pair that it considers, so only a NIC in use counts.
    Map<Integer, SourceLine> tooFar = host.logged().tooFar();
    Optional<NetUse> refused =
        own.keySet().stream()
            .filter(use -> use.receives() && tooFar.containsKey(use.nic()))
            .findFirst();
    if (nearer.isPresent()) {
      verdict
          .fire(NEARER, fix.apply(host.node().orElseThrow()))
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
                + " NCCL_NET_GDR_LEVEL=SYS is a fix only on Grace, before NCCL 2.27.",
            "topoplan show --format matrix"));
  }

  /** Describes a NIC that is nearer to the GPU than all those in use, if there is one. */
  private static Optional<String> nearer(Topology node, GpuId gpu, List<Nic> used) {
    int tier = NicFilter.bestTier(node, gpu, used).orElse(0);
    List<Nic> better =
        NicFilter.alternatives(node, used).stream()
            .filter(nic -> NicFilter.bestTier(node, gpu, List.of(nic)).orElse(tier) < tier)
            .toList();
    Function<Nic, String> path = nic -> node.path(gpu, nic.id()).label();
    return Locality.nearestNics(node, gpu, better, LinkRates::weight).stream()
        .findFirst()
        .map(nic -> ", but to " + nic.label() + " " + path.apply(nic))
        .map(but -> gpu + " to " + used.get(0).label() + " is " + path.apply(used.get(0)) + but);
  }

  private static String nearestNicsFix(Topology node) {
    Stream<String> nearest =
        Planner.of(node).plan(PlanRequest.builder().build()) instanceof Plan plan
            ? plan.ranks().stream().flatMap(rank -> rank.nics().stream())
            : Stream.empty();
    return Fix.of(
        "Give every rank the NICs nearest to all GPUs, if they are on the job's fabric, and let"
            + " NCCL choose. UCX needs its own for each rank, which `topoplan run --nics` sets.",
        NicFilter.exactList(nearest));
  }

  /** Finds NCCL striping over NICs with different link layers or very different rates. */
  public static void nicMixedLink(Evidence evidence, Verdict verdict) {
    MessageRules.report(evidence, Symptom.UNEQUAL_NIC_COUNTS, verdict);
    Optional<Boolean> spansHosts = evidence.log().spansHosts();
    for (MatchedHost host : evidence.logHosts()) {
      List<LoggedHost.Hca> hcas = host.logged().hcas();
      if (verdict.checks(!hcas.isEmpty()) && spansHosts.orElse(true)) {
        List<UsedPort> used = hcas.stream().map(hca -> UsedPort.of(hca, host.node())).toList();
        fireIfMixed(used, verdict)
            .map(fault -> fault.of(host.logged().subject()).likelyIf(spansHosts.isEmpty()))
            .ifPresent(fault -> fault.quoting(hcas.get(0).line()));
      }
    }
    for (ObservedRank rank : evidence.ranks()) {
      NicFilter choice = new NicFilter(rank.environment().getOrDefault("NCCL_IB_HCA", ""));
      List<UsedPort> used =
          rank.node().stream()
              .flatMap(Connectivity::activePorts)
              .filter(port -> port.linkLayer().isPresent())
              .filter(port -> choice.takes(port.device(), port.number()))
              .map(UsedPort::of)
              .toList();
      if (verdict.checks(rank.runsNccl() && !used.isEmpty())
          && rank.environment().containsKey("LOCAL_WORLD_SIZE")
          && !rank.isOnOneHost()) {
        String ports = used.stream().map(UsedPort::describe).collect(joining(", "));
        fireIfMixed(used, verdict)
            .ifPresent(
                fault -> fault.of(rank.subject()).likelyIf(true).quoting("NCCL may use " + ports));
      }
    }
  }

  /** Fires unless all ports are fast enough and on the same link layer as most fast ones. */
  private static Optional<Fault> fireIfMixed(List<UsedPort> used, Verdict verdict) {
    double fastest = used.stream().mapToDouble(port -> port.gigabits().orElse(0.0)).max().orElse(0);
    double least = fastest / MAX_RATE_RATIO;
    List<UsedPort> fast =
        used.stream()
            .filter(port -> port.gigabits().filter(rate -> rate > 0).orElse(fastest) >= least)
            .toList();
    boolean infiniband = 2 * fast.stream().filter(UsedPort::infiniband).count() >= fast.size();
    List<UsedPort> fabric = fast.stream().filter(port -> port.infiniband() == infiniband).toList();
    if (fabric.size() == used.size()) {
      return Optional.empty();
    }
    String text =
        fast.size() < used.size()
            ? "NCCL's NICs differ widely in rate, and the slowest can set the pace."
            : "NCCL's NICs mix InfiniBand and RoCE.";
    String advice = "Name only the ports of the job's fabric, which seem to be:";
    return Optional.of(
        verdict.fire(text, advice, NicFilter.exactList(fabric.stream().map(UsedPort::name))));
  }

  /** Finds an {@code NCCL_IB_HCA} that matches more than it names, as mlx5_1 does mlx5_10. */
  public static void hcaPrefixMatch(Evidence evidence, Verdict verdict) {
    Set<String> names = new TreeSet<>();
    evidence.log().hosts().forEach(host -> host.hcas().forEach(hca -> names.add(hca.name())));
    for (Hardware.Kind kind : evidence.hardware().kinds()) {
      kind.node().nics().forEach(nic -> nic.name().ifPresent(names::add));
    }
    List<Setting> settings = evidence.settings("NCCL_IB_HCA").toList();
    verdict.checks(settings.isEmpty() ? evidence.showsEnvironment() : !names.isEmpty());
    for (Setting setting : settings) {
      NicFilter choice = new NicFilter(setting.value());
      List<String> listed = Lists.transform(choice.entries, NicFilter.Entry::name);
      List<String> strays =
          names.stream()
              .filter(name -> !listed.contains(name))
              .filter(name -> listed.stream().filter(names::contains).anyMatch(name::startsWith))
              .toList();
      if (!choice.exact && !strays.isEmpty()) {
        String exact =
            (choice.excludes ? "^=" : "=") + setting.value().substring(choice.excludes ? 1 : 0);
        String effect = (choice.excludes ? "excludes " : "selects ") + String.join(", ", strays);
        String fix =
            Fix.of(
                "A leading = makes the names exact:",
                "export NCCL_IB_HCA=" + ShellWords.quote(exact));
        verdict
            .fire("NCCL_IB_HCA matches by prefix, so it also " + effect + ".", fix)
            .quoting(setting.quote());
      }
    }
  }
}
