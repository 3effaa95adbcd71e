package io.topoplan.audit.internal.report;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Iterables;
import com.google.common.collect.Multimap;
import com.google.common.collect.Sets;
import com.google.common.collect.TreeMultimap;
import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Groups;
import io.topoplan.audit.internal.facts.LoggedHost;
import io.topoplan.audit.internal.facts.LoggedRank.NetUse;
import io.topoplan.audit.internal.facts.MatchedHost;
import io.topoplan.audit.internal.facts.NcclLog;
import io.topoplan.audit.internal.facts.NcclLog.ChannelKind;
import io.topoplan.audit.internal.facts.NetPlugin;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.facts.SlurmState;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.facts.TestRun;
import io.topoplan.audit.internal.facts.Transport;
import io.topoplan.internal.Plurals;
import io.topoplan.internal.SafeText;
import io.topoplan.json.internal.Observations;
import io.topoplan.model.DevicePath;
import io.topoplan.model.internal.Connectivity;
import io.topoplan.plan.Rank;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.DoubleSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Describes what the evidence shows and how much of the job it covers, faults or not. */
public final class EvidenceSummary {
  private static final int MAX_HOST_LINES = 8;
  private static final int MAX_LISTED = 16;
  private static final String ONLY_GRES_CONF =
      " No node with GPUs was given, so they can only be judged by gres.conf, which may itself be"
          + " wrong.";

  private final Evidence evidence;
  private final List<String> lines = new ArrayList<>();

  private EvidenceSummary(Evidence evidence) {
    this.evidence = evidence;
  }

  public static List<String> of(Evidence evidence) {
    return new EvidenceSummary(evidence).describe();
  }

  private List<String> describe() {
    evidence.observations().ifPresent(this::processes);
    NcclLog log = evidence.log();
    if (log.ranks().findAny().isPresent()
        || !log.channels().isEmpty()
        || log.version().isPresent()) {
      coverage(log);
      transports(log);
    }
    files(log);
    tests(log);
    evidence
        .networks()
        .fabric()
        .ifPresent(fabric -> lines.add("The fabric has " + fabric.counts() + "."));
    SlurmState slurm = evidence.slurm();
    if (slurm.jobCount() > 0) {
      String jobs = Plurals.count(slurm.jobCount(), "job") + ", " + slurm.jobsWithGpus();
      String caveat = evidence.hardware().withGpus().isEmpty() ? ONLY_GRES_CONF : "";
      lines.add("scontrol shows " + jobs + " with GPUs." + caveat);
    }
    if (evidence.site().nodes().stream().anyMatch(ConfiguredNode::lacksDeviceFiles)) {
      lines.add(
          "Cores= may name the wrong sockets unnoticed: the node's sources do not say which GPU is"
              + " behind each File=. Add the output of `nvidia-smi -q -x`, or use a capture.");
    }
    if (!evidence.ranks(ObservedRank.Origin.PLAN).isEmpty()) {
      lines.add("No running rank was seen, so the plan itself was judged.");
    }
    if (evidence.plans().stream()
        .flatMap(plan -> plan.ranks().stream())
        .filter(rank -> !rank.gpuUuids().isEmpty())
        .anyMatch(rank -> evidence.hardware().uuids(rank.node()).isEmpty())) {
      lines.add(
          "No source has the GPUs' UUIDs, so the plan's were not compared; add `nvidia-smi -L`.");
    }
    evidence.hardware().node().stream()
        .flatMap(node -> node.diagnostics().stream())
        .filter(each -> each.kind().isWarning())
        .forEach(each -> lines.add(each.text()));
    for (String reason : evidence.skipped().keySet()) {
      String who = Subject.list(evidence.skipped().get(reason));
      lines.add("Skipped " + who + ", because " + reason + ".");
    }
    return lines.stream().map(SafeText::printable).toList();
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
            .filter(rank -> rank.node().equals(evidence.hardware().node()))
            .filter(rank -> !rank.gpus().isEmpty())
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
    String version = log.version().map(release -> ", of NCCL " + release + ",").orElse("");
    String ranks =
        log.statedRanks()
            .map(stated -> " shows " + log.ranksSeen() + " of " + Plurals.count(stated, "rank"))
            .orElse(" does not say how many ranks the job has");
    String from = hosts == 0 ? "" : "; it has lines from " + Plurals.count(hosts, "host");
    lines.add("The log" + version + ranks + from + ".");
    if (log.hasUntrackedRanks()) {
      lines.add(
          "The job is too large to follow every rank; the later ones count only in the totals.");
    }
  }

  private void tests(NcclLog log) {
    List<TestRun> runs = log.testRuns();
    if (log.testRunsSeen() > runs.size()) {
      lines.add(
          Plurals.count(log.testRunsSeen() - runs.size(), "run")
              + " of nccl-tests went unjudged: only an all-reduce of one group of several GPUs"
              + " is, and only with the lines that list its ranks.");
    }
    if (runs.size() == 1) {
      lines.add(runs.get(0).line() + " GB/s.");
    } else if (!runs.isEmpty()) {
      DoubleSummaryStatistics rates =
          runs.stream().mapToDouble(TestRun::busGigabytesPerSecond).summaryStatistics();
      lines.add(
          runs.size()
              + " all-reduces reached "
              + rates.getMin()
              + " to "
              + rates.getMax()
              + " GB/s.");
    }
    long small = runs.stream().filter(run -> !run.fillsLinks()).count();
    if (small > 0) {
      lines.add(
          "The messages of "
              + Plurals.count(small, "run")
              + " are too small to fill the links; add -e 4G.");
    }
  }

  private void files(NcclLog log) {
    if (!log.filesWithoutNccl().isEmpty()) {
      String files = Plurals.count(log.filesWithoutNccl().size(), "file");
      String end =
          evidence.hardware().kinds().isEmpty() ? "; a node's source goes before the logs." : ".";
      lines.add(files + " had no NCCL output, such as " + log.filesWithoutNccl().get(0) + end);
    }
    log.truncatedFiles()
        .forEach(file -> lines.add(file + " is cut short, and was read as far as it goes."));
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
    List<Subject> onSockets =
        log.hosts().stream()
            .filter(
                host ->
                    host.lacksRdma()
                        && host.ranks().stream()
                            .anyMatch(rank -> rank.chosenPlugins().containsKey(NetPlugin.SOCKET)))
            .map(host -> host.subject().orElse(Subject.host("(unnamed)")))
            .toList();
    if (!onSockets.isEmpty()) {
      lines.add("On " + hosts(onSockets) + ", NCCL found no IB device and chose Socket.");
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
    ChannelKind sockets = new ChannelKind(Transport.NET, Optional.of(NetPlugin.SOCKET), false);
    if (log.channels().containsKey(sockets) && log.hosts().size() > 1 && !log.uses(Transport.P2P)) {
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
    Multimap<String, String> pairsByRoute = TreeMultimap.create();
    List<String> busIds = busIds(host.logged());
    for (LoggedHost.Pair pair : host.logged().pairs().keySet()) {
      Optional<DevicePath> path =
          host.node().filter(Connectivity::showsLinks).flatMap(node -> host.path(pair));
      String ends =
          path.map(known -> known.a().index() + "-" + known.b().index())
              .orElseGet(() -> numbered(busIds, pair));
      pairsByRoute.put(route(pair.transport(), path), ends);
    }
    return pairsByRoute.keySet().stream()
        .map(route -> listPairs(pairsByRoute.get(route)) + " " + route)
        .toList();
  }

  private static String listPairs(Collection<String> all) {
    return all.size() > MAX_LISTED
        ? all.size() + " pairs of GPUs"
        : "GPUs " + String.join(", ", all);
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

  /** Returns a host's bus ids in order. Old releases log them on channel lines only. */
  private static List<String> busIds(LoggedHost host) {
    Stream<String> ofPairs =
        host.pairs().keySet().stream()
            .flatMap(pair -> Stream.of(pair.from(), pair.to()))
            .filter(label -> label.length() > 2);
    return Stream.concat(host.busIds().stream(), ofPairs)
        .distinct()
        .sorted(Comparator.comparingInt(String::length).thenComparing(id -> id))
        .toList();
  }

  /** Names a pair by its places among the job's GPUs on the host, as bus ids are hard to read. */
  private static String numbered(List<String> busIds, LoggedHost.Pair pair) {
    return Stream.of(pair.from(), pair.to())
        .map(label -> busIds.contains(label) ? String.valueOf(busIds.indexOf(label)) : label)
        .sorted()
        .collect(joining("-"));
  }

  /** Describes which NICs a host uses with each network plugin. */
  private static List<String> betweenHosts(LoggedHost host) {
    List<String> lines = new ArrayList<>();
    Stream<NetUse> sorted = host.networkUses().sorted(comparing(use -> use.plugin().name()));
    for (List<NetUse> uses : Groups.by(sorted, NetUse::plugin)) {
      NetPlugin plugin = uses.get(0).plugin();
      Stream<Integer> numbers = uses.stream().map(NetUse::nic).distinct().sorted();
      String nics = numbers.map(nic -> nicName(host, plugin, nic)).collect(joining(", "));
      lines.add("the network is " + plugin.name() + ", through " + nics);
    }
    return lines;
  }

  private static String nicName(LoggedHost host, NetPlugin plugin, int number) {
    List<String> names = plugin.isVerbs() ? host.nicNames(number) : List.of();
    return names.isEmpty() ? "NIC " + number : String.join("+", Sets.newLinkedHashSet(names));
  }
}
