package io.topoplan.audit.internal.evidence;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toCollection;

import com.google.common.collect.Sets;
import io.topoplan.audit.internal.nccl.LoggedHost;
import io.topoplan.audit.internal.nccl.LoggedRank;
import io.topoplan.audit.internal.nccl.NcclLog;
import io.topoplan.audit.internal.read.Scontrol;
import io.topoplan.internal.Plurals;
import io.topoplan.internal.SafeText;
import io.topoplan.json.internal.Observations;
import io.topoplan.model.DevicePath;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Rank;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Says what the evidence shows and how much of the job it covers, whether or not anything is wrong.
 */
public final class Seen {
  private static final int MAX_HOST_LINES = 8;
  private static final int MAX_PAIRS = 16;
  private static final int MAX_WARNINGS = 5;

  private final Evidence evidence;
  private final List<String> lines = new ArrayList<>();

  private Seen(Evidence evidence) {
    this.evidence = evidence;
  }

  public static List<String> of(Evidence evidence) {
    Seen all = new Seen(evidence);
    evidence.observations.ifPresent(all::processes);
    if (!evidence.log.isEmpty()) {
      all.coverage(evidence.log);
      all.transports(evidence.log);
    }
    Scontrol scontrol = evidence.inputs.scontrol;
    if (scontrol.jobs > 0) {
      all.lines.add(
          "scontrol shows "
              + Plurals.count(scontrol.jobs, "job")
              + ", "
              + scontrol.allocations.stream()
                  .filter(each -> !each.gpus().isEmpty())
                  .map(Scontrol.Allocation::job)
                  .distinct()
                  .count()
              + " with GPUs."
              + (evidence.hardware.withGpus().isEmpty()
                  ? " No node with GPUs was given, so they can only be judged by gres.conf, which"
                      + " may itself be wrong."
                  : ""));
    }
    if (evidence.site.nodes.stream().anyMatch(ConfiguredNode::lacksMinorsForItsCores)) {
      all.lines.add(
          "Cores= may name the wrong sockets unnoticed: the node's sources do not say which GPU is"
              + " behind each File=. Add the output of `nvidia-smi -q -x`, or use a capture.");
    }
    if (evidence.ranks.stream().anyMatch(rank -> rank.origin == SeenRank.Origin.PLAN)) {
      all.lines.add("No running rank was seen, so the plan itself was judged.");
    }
    Plan plan = evidence.inputs.plan;
    if (plan != null
        && plan.ranks().stream()
            .anyMatch(
                rank ->
                    !rank.gpuUuids().isEmpty()
                        && evidence.hardware.uuids(rank.node().orElse("")).isEmpty())) {
      all.lines.add(
          "No source has the GPUs' UUIDs, so the plan's were not compared; add `nvidia-smi -L`.");
    }
    evidence.hardware.node.stream()
        .flatMap(node -> node.diagnostics().stream())
        .filter(each -> each.kind().isWarning())
        .forEach(each -> all.lines.add(each.text()));
    all.lines.addAll(evidence.skipped.sentences());
    return all.lines.stream().map(SafeText::printable).toList();
  }

  public static List<Rank> ranksOnNode(Evidence evidence) {
    List<SeenRank> placed =
        evidence.ranks.stream()
            .filter(rank -> rank.node.equals(evidence.hardware.node) && !rank.gpus.isEmpty())
            .toList();
    List<Rank> ranks = new ArrayList<>();
    placed.stream()
        .filter(rank -> rank.host.equals(placed.get(0).host))
        .forEach(
            rank ->
                ranks.add(
                    Rank.builder(rank.rank.or(() -> rank.localRank).orElse(ranks.size()))
                        .localRank(ranks.size())
                        .gpus(rank.gpus)
                        .cpus(rank.cpus.orElse(null))
                        .build()));
    return List.copyOf(ranks);
  }

  private void processes(Observations observations) {
    List<SeenRank> running =
        evidence.ranks.stream().filter(rank -> rank.origin == SeenRank.Origin.PROCESS).toList();
    if (running.isEmpty()) {
      lines.add("No process was found using a GPU.");
    }
    running.stream()
        .limit(MAX_PAIRS)
        .forEach(
            rank ->
                lines.add(
                    rank.quote
                        + (rank.processes.size() > 1
                            ? ", with " + Plurals.count(rank.processes.size() - 1L, "worker")
                            : "")
                        + "."));
    if (running.size() > MAX_PAIRS) {
      lines.add("There are " + running.size() + " such processes in all.");
    }
    lines.addAll(observations.notes());
  }

  private void coverage(NcclLog log) {
    long hosts = log.hosts.keySet().stream().filter(name -> !name.isEmpty()).count();
    lines.add(
        "The log"
            + (log.version.isEmpty() ? "" : ", of NCCL " + log.version + ",")
            + (log.statedRanks() < 0
                ? " does not say how many ranks the job has"
                : " shows " + log.ranksSeen() + " of " + Plurals.count(log.statedRanks(), "rank"))
            + (hosts == 0 ? "." : "; it has lines from " + Plurals.count(hosts, "host") + "."));
    if (log.hasUntrackedRanks) {
      lines.add(
          "The job is too large to follow every rank; the later ones count only in the totals.");
    }
    if (!log.silent.isEmpty()) {
      lines.add(
          Plurals.count(log.silent.size(), "file")
              + " had no line of NCCL's, such as "
              + log.silent.get(0)
              + (evidence.hardware.kinds.isEmpty()
                  ? "; a node's source goes before the logs."
                  : "."));
    }

    log.cutShort.forEach(
        file -> lines.add(file + " is cut short, and was read as far as it goes."));
    log.warnings.values().stream()
        .limit(MAX_WARNINGS)
        .forEach(quote -> lines.add("NCCL warned: " + quote));
  }

  private void transports(NcclLog log) {
    if (log.channels.isEmpty()) {
      lines.add(
          "No transport line was seen, so the log does not show what carries the traffic. From NCCL"
              + " 2.22 they come only when a connection is first used.");
    } else {
      lines.add(
          log.channels.entrySet().stream()
              .map(each -> each.getValue() + " over " + each.getKey())
              .collect(joining(", ", "Channels: ", ".")));
    }
    if (log.usesNvls) {
      lines.add("NVLS is set up, which works through NVSwitch.");
    }
    Map<String, List<String>> hostsByStory = new LinkedHashMap<>();
    for (LoggedHost host : log.hosts.values()) {
      Stream.concat(insideHost(host), betweenHosts(host))
          .forEach(
              story ->
                  hostsByStory.computeIfAbsent(story, unused -> new ArrayList<>()).add(host.name));
    }
    hostsByStory.entrySet().stream()
        .limit(MAX_HOST_LINES)
        .forEach(story -> lines.add("On " + hosts(story.getValue()) + ", " + story.getKey() + "."));
    if (log.channels.containsKey("NET/Socket")
        && log.hosts.size() > 1
        && !log.channels.containsKey("P2P")) {
      lines.add(
          "Containers with different host names count as separate hosts for NCCL, even on one"
              + " machine.");
    }
  }

  private static String hosts(List<String> names) {
    String listed = Subject.list(Subject.hosts(names));
    return listed.isEmpty() ? "the host" : listed;
  }

  private Stream<String> insideHost(LoggedHost host) {
    Map<String, SortedSet<String>> pairsByWay = new TreeMap<>();
    for (LoggedHost.Pair pair : host.pairs.keySet()) {
      Optional<DevicePath> path =
          evidence
              .logGpus
              .path(host, pair)
              .filter(known -> Hardware.showsLinks(evidence.logGpus.node(host).orElseThrow()));
      String way =
          pair.transport().equals("SHM")
              ? "go through host memory (SHM), not NVLink"
              : path.map(
                      known ->
                          known.pathClass().isFabric()
                              ? "use P2P over NVLink (" + known.label() + ")"
                              : "use P2P over PCIe or a third GPU")
                  .orElse(
                      "use P2P, which is NVLink or PCIe; add the node's `nvidia-smi topo -m` to"
                          + " tell");
      String ends =
          path.map(known -> known.a().index() + "-" + known.b().index())
              .orElse(
                  Stream.of(pair.from(), pair.to())
                      .map(end -> numbered(host, end))
                      .sorted()
                      .collect(joining("-")));
      pairsByWay.computeIfAbsent(way, unused -> new TreeSet<>()).add(ends);
    }
    return pairsByWay.entrySet().stream()
        .map(
            way ->
                (way.getValue().size() > MAX_PAIRS
                        ? way.getValue().size() + " pairs of GPUs"
                        : "GPUs " + String.join(", ", way.getValue()))
                    + " "
                    + way.getKey());
  }

  /** A bus id is hard to read, so it becomes its place among those that the job has on the host. */
  private static String numbered(LoggedHost host, String bracket) {
    List<String> busIds = host.busIds();
    return busIds.contains(bracket) ? String.valueOf(busIds.indexOf(bracket)) : bracket;
  }

  private static Stream<String> betweenHosts(LoggedHost host) {
    return host
        .networkUses()
        .collect(
            groupingBy(
                LoggedRank.NetUse::network,
                TreeMap::new,
                Collectors.mapping(LoggedRank.NetUse::nic, toCollection(TreeSet::new))))
        .entrySet()
        .stream()
        .map(
            network ->
                "the network is "
                    + network.getKey()
                    + ", through "
                    + network.getValue().stream()
                        .map(nic -> nicName(host, network.getKey(), nic))
                        .collect(joining(", ")));
  }

  private static String nicName(LoggedHost host, String network, int number) {
    List<String> names = network.startsWith("IB") ? host.nicNames(number) : List.of();
    return names.isEmpty() ? "NIC " + number : String.join("+", Sets.newLinkedHashSet(names));
  }
}
