package io.topoplan.audit.internal.report;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Iterables;
import com.google.common.collect.Sets;
import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Groups;
import io.topoplan.audit.internal.facts.LoggedHost;
import io.topoplan.audit.internal.facts.LoggedRank;
import io.topoplan.audit.internal.facts.MatchedHost;
import io.topoplan.audit.internal.facts.NcclLog;
import io.topoplan.audit.internal.facts.NetPlugin;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.facts.SlurmState;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.facts.Transport;
import io.topoplan.internal.Plurals;
import io.topoplan.internal.SafeText;
import io.topoplan.json.internal.Observations;
import io.topoplan.model.DevicePath;
import io.topoplan.model.internal.Connectivity;
import io.topoplan.plan.Rank;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Describes what the evidence shows and how much of the job it covers, faults or not. */
public final class EvidenceSummary {
  private static final int MAX_HOST_LINES = 8;
  private static final int MAX_LISTED = 16;
  private static final int MAX_WARNINGS = 5;

  private final Evidence evidence;
  private final List<String> lines = new ArrayList<>();

  private EvidenceSummary(Evidence evidence) {
    this.evidence = evidence;
  }

  public static List<String> of(Evidence evidence) {
    EvidenceSummary all = new EvidenceSummary(evidence);
    evidence.observations().ifPresent(all::processes);
    if (!evidence.log().isEmpty()) {
      all.coverage(evidence.log());
      all.transports(evidence.log());
    }
    SlurmState slurm = evidence.slurm();
    if (slurm.jobCount() > 0) {
      String jobs = Plurals.count(slurm.jobCount(), "job") + ", " + slurm.jobsWithGpus();
      all.lines.add(
          "scontrol shows "
              + jobs
              + " with GPUs."
              + (evidence.hardware().withGpus().isEmpty()
                  ? " No node with GPUs was given, so they can only be judged by gres.conf, which"
                      + " may itself be wrong."
                  : ""));
    }
    if (evidence.site().nodes().stream().anyMatch(ConfiguredNode::lacksDeviceFiles)) {
      all.lines.add(
          "Cores= may name the wrong sockets unnoticed: the node's sources do not say which GPU is"
              + " behind each File=. Add the output of `nvidia-smi -q -x`, or use a capture.");
    }
    if (!evidence.ranks(ObservedRank.Origin.PLAN).isEmpty()) {
      all.lines.add("No running rank was seen, so the plan itself was judged.");
    }
    if (evidence.plan().stream()
        .flatMap(plan -> plan.ranks().stream())
        .anyMatch(
            rank ->
                !rank.gpuUuids().isEmpty() && evidence.hardware().uuids(rank.node()).isEmpty())) {
      all.lines.add(
          "No source has the GPUs' UUIDs, so the plan's were not compared; add `nvidia-smi -L`.");
    }
    evidence.hardware().node().stream()
        .flatMap(node -> node.diagnostics().stream())
        .filter(each -> each.kind().isWarning())
        .forEach(each -> all.lines.add(each.text()));
    evidence
        .skipped()
        .asMap()
        .forEach(
            (reason, who) ->
                all.lines.add("Skipped " + Subject.list(who) + ", because " + reason + "."));
    return all.lines.stream().map(SafeText::printable).toList();
  }

  /** Returns the names of the jobs, or of the hosts, that could not be checked in full. */
  public static List<String> skipped(Evidence evidence, Subject.Kind kind) {
    return evidence.skipped().values().stream()
        .filter(each -> each.kind() == kind)
        .map(Subject::name)
        .distinct()
        .toList();
  }

  /** Returns the ranks on the first host that has the given node, so that they can be drawn. */
  public static List<Rank> ranksOnNode(Evidence evidence) {
    List<ObservedRank> placed =
        evidence.ranks().stream()
            .filter(
                rank -> rank.node().equals(evidence.hardware().node()) && !rank.gpus().isEmpty())
            .toList();
    List<Rank> ranks = new ArrayList<>();
    for (ObservedRank rank : placed) {
      if (rank.host().equals(placed.get(0).host())) {
        ranks.add(
            Rank.builder(rank.rank().or(rank::localRank).orElse(ranks.size()))
                .localRank(ranks.size())
                .gpus(rank.gpus())
                .cpus(rank.cpus().orElse(null))
                .build());
      }
    }
    return List.copyOf(ranks);
  }

  private void processes(Observations observations) {
    List<ObservedRank> running = evidence.ranks(ObservedRank.Origin.PROCESS);
    if (running.isEmpty()) {
      lines.add("No process was found using a GPU.");
    }
    for (ObservedRank rank : Iterables.limit(running, MAX_LISTED)) {
      int workers = rank.processes().size() - 1;
      lines.add(
          rank.quote() + (workers > 0 ? ", with " + Plurals.count(workers, "worker") : "") + ".");
    }
    if (running.size() > MAX_LISTED) {
      lines.add("There are " + running.size() + " such processes in all.");
    }
    lines.addAll(observations.notes());
  }

  private void coverage(NcclLog log) {
    int hosts = log.hostNames().size();
    lines.add(
        "The log"
            + log.version().map(version -> ", of NCCL " + version + ",").orElse("")
            + log.statedRanks()
                .map(stated -> " shows " + log.ranksSeen() + " of " + Plurals.count(stated, "rank"))
                .orElse(" does not say how many ranks the job has")
            + (hosts == 0 ? "." : "; it has lines from " + Plurals.count(hosts, "host") + "."));
    if (log.hasUntrackedRanks()) {
      lines.add(
          "The job is too large to follow every rank; the later ones count only in the totals.");
    }
    if (!log.filesWithoutNccl().isEmpty()) {
      lines.add(
          Plurals.count(log.filesWithoutNccl().size(), "file")
              + " had no NCCL output, such as "
              + log.filesWithoutNccl().get(0)
              + (evidence.hardware().kinds().isEmpty()
                  ? "; a node's source goes before the logs."
                  : "."));
    }

    log.truncatedFiles()
        .forEach(file -> lines.add(file + " is cut short, and was read as far as it goes."));
    log.warnings().stream()
        .limit(MAX_WARNINGS)
        .forEach(quote -> lines.add("NCCL warned: " + quote));
  }

  private void transports(NcclLog log) {
    if (log.channels().isEmpty()) {
      lines.add(
          "No transport line was seen, so the log does not show what carries the traffic. From NCCL"
              + " 2.22 they come only when a connection is first used.");
    } else {
      lines.add(
          log.channels().entrySet().stream()
              .sorted(comparing(each -> each.getKey().toString()))
              .map(each -> each.getValue() + " over " + each.getKey())
              .collect(joining(", ", "Channels: ", ".")));
    }
    if (log.usesNvls()) {
      lines.add("NVLS is set up, which works through NVSwitch.");
    }
    Map<String, List<Subject>> hostsByUse = new LinkedHashMap<>();
    for (MatchedHost host : evidence.logHosts()) {
      for (String use : Iterables.concat(insideHost(host), betweenHosts(host.logged()))) {
        List<Subject> hosts = hostsByUse.computeIfAbsent(use, unused -> new ArrayList<>());
        host.logged().subject().ifPresent(hosts::add);
      }
    }
    hostsByUse.entrySet().stream()
        .limit(MAX_HOST_LINES)
        .forEach(use -> lines.add("On " + hosts(use.getValue()) + ", " + use.getKey() + "."));
    if (log.channels()
            .containsKey(
                new NcclLog.ChannelKind(Transport.NET, Optional.of(NetPlugin.SOCKET), false))
        && log.hosts().size() > 1
        && !log.uses(Transport.P2P)) {
      lines.add(
          "Containers with different host names count as separate hosts for NCCL, even on one"
              + " machine.");
    }
  }

  private static String hosts(List<Subject> named) {
    return named.isEmpty() ? "the host" : Subject.list(named);
  }

  /** Describes which pairs of a host's GPUs use which transport. */
  private static List<String> insideHost(MatchedHost host) {
    Map<String, SortedSet<String>> pairsByRoute = new TreeMap<>();
    for (LoggedHost.Pair pair : host.logged().pairs().keySet()) {
      Optional<DevicePath> path =
          host.node().filter(Connectivity::showsLinks).flatMap(node -> host.path(pair));
      String ends =
          path.map(known -> known.a().index() + "-" + known.b().index())
              .orElseGet(() -> numbered(host.logged(), pair));
      pairsByRoute
          .computeIfAbsent(route(pair.transport(), path), unused -> new TreeSet<>())
          .add(ends);
    }
    List<String> uses = new ArrayList<>();
    pairsByRoute.forEach(
        (route, pairs) ->
            uses.add(
                pairs.size() > MAX_LISTED
                    ? pairs.size() + " pairs of GPUs " + route
                    : "GPUs " + String.join(", ", pairs) + " " + route));
    return uses;
  }

  private static String route(Transport transport, Optional<DevicePath> path) {
    if (transport == Transport.SHM) {
      return "go through host memory (SHM), not NVLink";
    }
    if (path.isEmpty()) {
      return "use P2P, which is NVLink or PCIe; add the node's `nvidia-smi topo -m` to tell";
    }
    return path.get().pathClass().isFabric()
        ? "use P2P over NVLink (" + path.get().label() + ")"
        : "use P2P over PCIe or a third GPU";
  }

  /** Names a pair by its places among the job's GPUs on the host, as bus ids are hard to read. */
  private static String numbered(LoggedHost host, LoggedHost.Pair pair) {
    List<String> busIds = host.busIds();
    return Stream.of(pair.from(), pair.to())
        .map(label -> busIds.contains(label) ? String.valueOf(busIds.indexOf(label)) : label)
        .sorted()
        .collect(joining("-"));
  }

  /** Describes which NICs a host uses with each network plugin. */
  private static List<String> betweenHosts(LoggedHost host) {
    List<String> lines = new ArrayList<>();
    Stream<LoggedRank.NetUse> sorted =
        host.networkUses().sorted(comparing(use -> use.plugin().name()));
    for (List<LoggedRank.NetUse> uses : Groups.by(sorted, LoggedRank.NetUse::plugin)) {
      NetPlugin plugin = uses.get(0).plugin();
      String nics =
          uses.stream()
              .map(LoggedRank.NetUse::nic)
              .distinct()
              .sorted()
              .map(nic -> nicName(host, plugin, nic))
              .collect(joining(", "));
      lines.add("the network is " + plugin.name() + ", through " + nics);
    }
    return lines;
  }

  private static String nicName(LoggedHost host, NetPlugin plugin, int number) {
    List<String> names = plugin.isVerbs() ? host.nicNames(number) : List.of();
    return names.isEmpty() ? "NIC " + number : String.join("+", Sets.newLinkedHashSet(names));
  }
}
