package io.topoplan.audit.internal.rules.job;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Groups;
import io.topoplan.audit.internal.facts.LoggedHost;
import io.topoplan.audit.internal.facts.LoggedRank;
import io.topoplan.audit.internal.facts.MatchedHost;
import io.topoplan.audit.internal.facts.NetPlugin;
import io.topoplan.audit.internal.facts.Symptom;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.model.Nic;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Connectivity;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Rules on which network NCCL ends up with. */
public final class NetworkChoiceRules {
  private static final String USES_TCP = "NCCL uses TCP sockets although there is RDMA hardware.";
  private static final String OFI_USES_TCP = "The OFI plugin chose a provider that runs over TCP.";
  private static final String IF_SEVERAL_HOSTS =
      " That matters only if the job spans hosts, which the log does not show.";
  private static final String PLUGIN_FIX =
      Fix.of(
          "The plugin's folder, and those of the libraries that it needs, must be on"
              + " LD_LIBRARY_PATH where the job runs. It must also fit this NCCL, and find its"
              + " devices. This shows what it lacks:",
          "ldd /path/to/the/plugin.so | grep 'not found'");

  private final Verdict verdict;
  private final Optional<Boolean> logSpansHosts;
  private final boolean ibDisabled;

  /** For each host, a line that shows RDMA hardware on any host of its job. */
  private final Map<Optional<String>, SourceLine> rdmaOfPeers = new HashMap<>();

  /** For each communicator, how many of its ranks were seen, and whether on several hosts. */
  private final Map<String, Map.Entry<Integer, Boolean>> extents = new HashMap<>();

  private NetworkChoiceRules(Evidence evidence, Verdict verdict) {
    this.verdict = verdict;
    this.logSpansHosts = evidence.log().spansHosts();
    this.ibDisabled = evidence.isOn("NCCL_IB_DISABLE");
    for (List<LoggedHost> job : evidence.log().hostsOfOneJob()) {
      job.stream()
          .flatMap(host -> host.rdmaHardware().stream())
          .findFirst()
          .ifPresent(line -> job.forEach(host -> rdmaOfPeers.put(host.name(), line)));
    }
    evidence
        .log()
        .communicators()
        .forEach(
            (id, ranks) ->
                extents.put(
                    id,
                    Map.entry(
                        ranks.size(),
                        ranks.stream().map(LoggedRank::host).distinct().count() > 1)));
  }

  /** Finds NCCL sending over TCP on a host that has RDMA hardware. */
  public static void netSocketFallback(Evidence evidence, Verdict verdict) {
    NetworkChoiceRules rule = new NetworkChoiceRules(evidence, verdict);
    for (MatchedHost host : evidence.logHosts()) {
      SourceLine provider = host.logged().symptoms().get(Symptom.TCP_PROVIDER);
      if (provider != null && rule.logSpansHosts.orElse(true)) {
        rule.fire(host, OFI_USES_TCP, rule.logSpansHosts, host.logged().rdmaHardware().isEmpty())
            .quoting(provider);
      } else {
        Groups.by(host.logged().ranks().stream(), rank -> List.of(rank.pid(), rank.start()))
            .forEach(process -> rule.checkProcess(host, process));
        boolean chose =
            host.logged().ranks().stream().anyMatch(rank -> !plugins(List.of(rank)).isEmpty());
        verdict.doubts(!chose && rule.logSpansHosts.orElse(true) && host.logged().lacksRdma());
      }
    }
  }

  private static Map<NetPlugin, SourceLine> plugins(List<LoggedRank> process) {
    Map<NetPlugin, SourceLine> plugins = new HashMap<>();
    process.forEach(
        rank -> rank.network().forEach((use, line) -> plugins.putIfAbsent(use.plugin(), line)));
    process.forEach(rank -> rank.chosenPlugins().forEach(plugins::putIfAbsent));
    return plugins;
  }

  private void checkProcess(MatchedHost host, List<LoggedRank> process) {
    Map<NetPlugin, SourceLine> plugins = plugins(process);
    SourceLine socket = plugins.get(NetPlugin.SOCKET);
    Optional<Boolean> spansHosts = spansHosts(process).or(() -> logSpansHosts);
    // A program may choose sockets for one communicator while its others use RDMA.
    if (socket == null || plugins.size() > 1 || !spansHosts.orElse(true)) {
      // The OFI plugin has the same name whichever provider it runs over.
      verdict.checks(
          !spansHosts.orElse(true)
              || plugins.keySet().stream()
                  .anyMatch(
                      plugin ->
                          !plugin.isOfi()
                              || host.logged().symptoms().containsKey(Symptom.RDMA_PROVIDER)));
      return;
    }
    Optional<String> certain =
        host.logged()
            .rdmaHardware()
            .map(SourceLine::toString)
            .or(() -> host.node().flatMap(NetworkChoiceRules::activePort));
    Optional<String> hardware =
        certain
            .or(() -> host.node().flatMap(NetworkChoiceRules::rdmaNic))
            .or(
                () ->
                    Optional.ofNullable(rdmaOfPeers.get(host.logged().name()))
                        .map(SourceLine::toString));
    if (hardware.isPresent()) {
      fire(host, USES_TCP, spansHosts, certain.isEmpty())
          .quoting(List.of(hardware.get(), socket.toString()));
    } else {
      // In a container the log looks the same with and without the hardware.
      verdict.doubts(
          !verdict.checks(host.node().filter(node -> !node.gpus().isEmpty()).isPresent()));
    }
  }

  private Fault fire(
      MatchedHost host, String text, Optional<Boolean> spansHosts, boolean inferred) {
    return verdict
        .fire(spansHosts.isEmpty() ? text + IF_SEVERAL_HOSTS : text, fix(host.logged()))
        .of(host.logged().subject())
        .likelyIf(inferred || spansHosts.isEmpty());
  }

  private String fix(LoggedHost host) {
    boolean slingshot = host.rdmaHardware().filter(line -> line.text().contains("hsn")).isPresent();
    if (host.symptoms().containsKey(Symptom.TCP_PROVIDER)) {
      return Fix.of(
          "Pass the NICs' devices into the container (/dev/cxi* on Slingshot, /dev/infiniband for"
              + " EFA), see that fi_info lists their provider, and ask for it:",
          "export FI_PROVIDER=" + (slingshot ? "cxi" : "efa"));
    }
    if (failedPlugin(host).isPresent()) {
      return PLUGIN_FIX;
    }
    if (slingshot) {
      return Fix.of(
          "Slingshot needs the OFI plugin, aws-ofi-nccl. Put its folder on LD_LIBRARY_PATH, and:",
          "export NCCL_NET='AWS Libfabric'");
    }
    if (ibDisabled) {
      return Fix.of("Before the job starts:", "unset NCCL_IB_DISABLE");
    }
    return host.symptoms().containsKey(Symptom.NO_VERBS_LIBRARY)
        ? Fix.of(
            "Where the job runs, install libibverbs and its providers. On Debian and Ubuntu:",
            "apt install libibverbs1 ibverbs-providers")
        : Fix.of(
            "Where the job runs, this must list an active port that NCCL_IB_HCA allows. If not,"
                + " install libibverbs and its providers, and pass /dev/infiniband into the"
                + " container.",
            "ibv_devinfo");
  }

  /** Returns whether a process's largest communicator spans hosts, if the log shows that. */
  private Optional<Boolean> spansHosts(List<LoggedRank> process) {
    LoggedRank.Membership largest =
        process.stream()
            .flatMap(rank -> rank.membership().stream())
            .max(Comparator.comparingInt(LoggedRank.Membership::size))
            .orElse(null);
    if (largest == null) {
      return Optional.empty();
    }
    Map.Entry<Integer, Boolean> seen = largest.id().map(extents::get).orElse(Map.entry(0, false));
    int nodes = largest.nodes().orElse(0);
    if (nodes == 1 || (!seen.getValue() && seen.getKey() == largest.size())) {
      return Optional.of(false);
    }
    return seen.getValue() || nodes > 1 ? Optional.of(true) : Optional.empty();
  }

  private static Optional<String> activePort(Topology node) {
    return Connectivity.activePorts(node)
        .map(port -> "the node's RDMA port " + port.device() + ":" + port.number() + " is active")
        .findFirst();
  }

  private static Optional<String> rdmaNic(Topology node) {
    return node.jobNics().stream()
        .filter(Nic::rdma)
        .map(nic -> "the node has the RDMA NIC " + nic.label())
        .findFirst();
  }

  /** Finds a network plugin that was wanted, and did not load or start. */
  public static void netPluginFailed(Evidence evidence, Verdict verdict) {
    MessageRules.report(evidence, Symptom.NETWORK_NOT_FOUND, verdict);
    boolean mayUseNetwork = evidence.log().spansHosts().orElse(true);
    for (LoggedHost host : evidence.log().hosts()) {
      Set<NetPlugin> chosen = plugins(host.ranks()).keySet();
      boolean fellBack = chosen.stream().allMatch(NetPlugin.SOCKET::equals);
      boolean named = host.symptoms().containsKey(Symptom.PLUGIN_NAMED);
      verdict.checks(!chosen.isEmpty());
      // Images carry plugins for networks that a machine lacks, and NCCL rightly passes them over.
      Optional<SourceLine> failure =
          failedPlugin(host).filter(line -> mayUseNetwork && (named || fellBack));
      failure.ifPresent(
          line ->
              verdict
                  .fire(
                      "A network plugin did not load or start, so NCCL uses a network of its own.",
                      PLUGIN_FIX)
                  .of(host.subject())
                  .likelyIf(!named)
                  .quoting(line));
      verdict.doubts(
          mayUseNetwork
              && fellBack
              && !host.symptoms().containsKey(Symptom.PLUGIN_LOADED)
              && (named || !host.symptoms().containsKey(Symptom.PLUGIN_ABSENT)));
    }
  }

  private static Optional<SourceLine> failedPlugin(LoggedHost host) {
    Map<Symptom, SourceLine> symptoms = host.symptoms();
    SourceLine absent = symptoms.get(Symptom.PLUGIN_ABSENT);
    // NCCL tries several names for a plugin, and reports each that it does not find.
    boolean wanted =
        absent != null
            && !symptoms.containsKey(Symptom.PLUGIN_LOADED)
            && (symptoms.containsKey(Symptom.PLUGIN_NAMED)
                || absent.text().matches(".*ccl-net-\\w.*"))
            && !absent.text().contains("ccl-net-none");
    return Optional.ofNullable(
        symptoms.getOrDefault(Symptom.PLUGIN_BROKEN, wanted ? absent : null));
  }
}
