package io.topoplan.slurm.internal.generate;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.SetMultimap;
import com.google.common.collect.Sets;
import io.topoplan.input.InputException;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.internal.SlurmFeature;
import io.topoplan.slurm.internal.node.NodeKind;
import io.topoplan.slurm.internal.node.NodeSettings;
import io.topoplan.slurm.internal.site.NodeLines;
import io.topoplan.slurm.internal.site.Site;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;

/** The hosts that were read, grouped into lines, beside the hosts that the site has already. */
final class Cluster {
  static final String NUMA_AS_SOCKET = "numa_node_as_socket";

  final SlurmOptions options;
  final Site site;
  final List<NodeGroup> groups;

  /** The names of the generated nodes.conf and cluster.conf. */
  final String nodesFile;

  final String settingsFile;

  /** The hosts that get new lines. */
  final Set<String> read = new HashSet<>();

  /** The hosts that were not read, and keep the lines of an earlier run. */
  final NavigableSet<String> kept;

  /** The hosts of an earlier run that are dropped on request. */
  final Set<String> removed;

  /** The hosts that were to be dropped, and are on the site's own lines. */
  final Set<String> removedFromSite;

  /** Why each host that should have been read gets no new lines. */
  final SortedMap<String, String> unusable;

  /** Whether {@code SlurmdParameters} makes NUMA nodes sockets on every node. */
  final boolean numaEverywhere;

  /** The hosts that would gain from NUMA sockets, if those did not change other nodes too. */
  final List<String> deniedNuma = new ArrayList<>();

  /** The hosts that were read, and are not known to do as well with NUMA sockets. */
  final List<String> blockingNuma;

  Cluster(
      List<ReadHost> all,
      Map<String, String> unreadable,
      Predicate<String> isRemoved,
      SlurmOptions options,
      Site site)
      throws InputException {
    this.options = options;
    this.site = site;
    this.nodesFile = site.nameFor("nodes.conf");
    this.settingsFile = site.nameFor("cluster.conf");
    this.unusable = new TreeMap<>(unreadable);
    List<ReadHost> hosts = new ArrayList<>();
    for (ReadHost host : all) {
      List<String> missing = NodeGroup.missing(host.kind().byPackage(), host.memory().forSlurm());
      if (!missing.isEmpty() && site.filesOf(host.name()).nodeLine(host.name()).isPresent()) {
        unusable.put(host.name(), "a new line would lack " + String.join("; ", missing));
      } else {
        hosts.add(host);
        read.add(host.name());
      }
    }
    // A host that the site defines keeps that line, whatever a run that was never installed wrote.
    Set<String> unread =
        Sets.difference(site.earlier().hosts(), Sets.union(read, site.own().hosts()));
    removedFromSite =
        Set.copyOf(Sets.filter(Sets.difference(site.own().hosts(), read), isRemoved::test));
    removed = Set.copyOf(Sets.filter(unread, isRemoved::test));
    kept = new TreeSet<>(Sets.difference(unread, removed));
    blockingNuma =
        hosts.stream().filter(host -> !host.kind().toleratesNuma()).map(ReadHost::name).toList();
    numaEverywhere = decideNumaEverywhere(hosts);
    groups = group(hosts);
  }

  /** Returns every host that the cluster will have. */
  Set<String> allHosts() {
    return Sets.union(Sets.union(site.own().hosts(), kept), read);
  }

  /** Returns the hosts that were read and are new to the site's own lines. */
  Set<String> newHosts() {
    return Sets.difference(read, site.own().hosts());
  }

  /** Returns the groups that have a node line. */
  List<NodeGroup> complete() {
    return groups.stream().filter(group -> group.missing().isEmpty()).toList();
  }

  boolean usesConsTres() {
    return site.usesConsTres(options.version());
  }

  private boolean decideNumaEverywhere(List<ReadHost> hosts) {
    boolean hasOthers = allHosts().size() > read.size();
    if (site.ownItems("SlurmdParameters").contains(NUMA_AS_SOCKET)
        || (hasOthers && site.earlierItems("SlurmdParameters").contains(NUMA_AS_SOCKET))) {
      return true;
    }
    boolean helps =
        !hasOthers
            && hosts.stream().anyMatch(host -> host.kind().gainsFromNuma())
            && blockingNuma.isEmpty();
    return !SlurmFeature.NODE_PARAMETERS.isIn(options.version())
        && options.numaAsSocket().decide(helps);
  }

  private NodeSettings settings(ReadHost host) {
    NodeKind kind = host.kind();
    boolean wanted = options.numaAsSocket().decide(kind.gainsFromNuma());
    if (numaEverywhere || (wanted && SlurmFeature.NODE_PARAMETERS.isIn(options.version()))) {
      return kind.byNuma().orElse(kind.byPackage());
    }
    if (wanted) {
      deniedNuma.add(host.name());
    }
    return kind.byPackage();
  }

  private List<NodeGroup> group(List<ReadHost> hosts) {
    TypeNames types = new TypeNames(hosts, options, site);
    Map<String, Long> realMemory = realMemory(hosts);
    Map<NodeGroup, List<String>> names = new HashMap<>();
    for (ReadHost host : hosts) {
      NodeSettings kind = settings(host);
      String name = host.name();
      NodeGroup line =
          new NodeGroup(
              List.of(),
              kind,
              types.of(name, kind),
              SiteKeys.of(name, site, options),
              requireNonNull(realMemory.get(name)));
      names.computeIfAbsent(line, unused -> new ArrayList<>()).add(name);
    }
    return names.entrySet().stream()
        .map(each -> withHosts(each.getKey(), each.getValue()))
        .sorted(comparing(group -> Iterables.getFirst(group.hosts(), "")))
        .toList();
  }

  private static NodeGroup withHosts(NodeGroup line, List<String> hosts) {
    List<String> names = hosts.stream().filter(name -> !name.isEmpty()).sorted().toList();
    return new NodeGroup(names, line.kind(), line.types(), line.siteKeys(), line.realMemory());
  }

  /**
   * Returns each host's RealMemory. It keeps its existing one if that is still right, and otherwise
   * shares that of a like node, so that jitter neither changes nor adds a line.
   */
  private Map<String, Long> realMemory(List<ReadHost> hosts) {
    Map<String, Long> chosen = new HashMap<>();
    SetMultimap<NodeKind, Long> inUse = LinkedHashMultimap.create();
    for (ReadHost host : hosts) {
      site.filesOf(host.name())
          .nodeLine(host.name())
          .flatMap(line -> NodeLines.number(line, "RealMemory"))
          .filter(host.memory()::stillFits)
          .ifPresent(
              existing -> {
                chosen.put(host.name(), existing);
                inUse.put(host.kind(), existing);
              });
    }
    for (ReadHost host :
        ImmutableList.sortedCopyOf(comparing(each -> each.memory().forSlurm()), hosts)) {
      Set<Long> ofItsKind = inUse.get(host.kind());
      ofItsKind.add(
          chosen.computeIfAbsent(
              host.name(),
              unused ->
                  ofItsKind.stream()
                      .filter(host.memory()::canShare)
                      .findFirst()
                      .orElse(host.memory().forSlurm())));
    }
    return chosen;
  }

  /**
   * Returns a value that a group's line will have without topoplan: its old one, or the default.
   */
  Optional<String> siteValue(NodeGroup group, String key) {
    return group.siteKeys().pairs().entrySet().stream()
        .filter(pair -> pair.getKey().equalsIgnoreCase(key))
        .map(Map.Entry::getValue)
        .findAny()
        .or(() -> site.inherited("NodeName", key));
  }
}
