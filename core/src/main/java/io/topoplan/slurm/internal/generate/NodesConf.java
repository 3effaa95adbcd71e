package io.topoplan.slurm.internal.generate;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import io.topoplan.model.internal.RangeList;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.SocketLayout;
import io.topoplan.slurm.internal.site.NodeFiles;
import io.topoplan.slurm.internal.site.NodeLines;
import io.topoplan.slurm.internal.site.Site;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Writes the lines of nodes and partitions. Each overrides what it must not inherit from DEFAULT.
 */
final class NodesConf {
  private static final Set<String> GENERATED_FOR_PARTITIONS =
      Set.of(
          "partitionname",
          "nodes",
          "selecttypeparameters",
          "defcpupergpu",
          "defmempergpu",
          "defmempercpu");

  private final Cluster cluster;
  private final SlurmOptions options;
  private final Site site;

  private NodesConf(Cluster cluster) {
    this.cluster = cluster;
    this.options = cluster.options;
    this.site = cluster.site;
  }

  static String write(Cluster cluster, List<Partition> partitions) {
    NodesConf writer = new NodesConf(cluster);
    StringBuilder text =
        new StringBuilder(
            "# RealMemory is a little under what the node has, since a node that falls short of it"
                + " is drained.\n");
    for (NodeGroup group : cluster.groups) {
      if (!group.missing().isEmpty()) {
        text.append(ConfText.comment("This line lacks " + String.join("; ", group.missing()) + "."))
            .append("# ");
      }
      text.append(ConfText.pairs(writer.node(group))).append('\n');
    }
    text.append(writer.unread());
    List<Partition> ours = partitions.stream().filter(partition -> !partition.isSites()).toList();
    if (!ours.isEmpty()) {
      text.append(
          """

          # With these defaults every GPU can run a job at once, each on cores beside it. DefMemPerCPU is
          # for jobs without GPUs, but without it a GPU job too waits for a node with all its memory free.
          # Keys that you add to a line, such as MaxTime, are kept when topoplan writes it again.
          """);
    }
    ours.forEach(
        partition ->
            text.append(ConfText.pairs(writer.partition(partition, ours.size() == 1)))
                .append('\n'));
    return text + ConfText.sitesOwn(writer.added());
  }

  /** Returns the lines that the site has added to the earlier file, without hosts that are gone. */
  private List<String> added() {
    List<String> lines =
        new ArrayList<>(Lists.transform(site.earlier().otherLines(), ConfigLine::text));
    for (ConfigLine line : site.earlier().partitionLines()) {
      if (!Partitions.isGenerated(line)) {
        List<String> names = HostList.expand(line.get("Nodes").orElse(""));
        Map<String, String> pairs = SiteKeys.carried(line, site, key -> false);
        if (!Collections.disjoint(names, cluster.removed)) {
          String left = HostList.collapse(Sets.difference(Set.copyOf(names), cluster.removed));
          pairs.replaceAll((key, value) -> key.equalsIgnoreCase("Nodes") ? left : value);
        }
        lines.add(ConfText.pairs(pairs));
      }
    }
    return lines;
  }

  private boolean inherits(String key) {
    return site.inherited("NodeName", key).isPresent();
  }

  private Map<String, String> node(NodeGroup group) {
    Optional<SocketLayout> layout = Optional.ofNullable(group.kind().layout());
    Map<String, String> pairs = new LinkedHashMap<>();
    pairs.put("NodeName", group.hosts().isEmpty() ? "?" : group.names());
    pairs.put("CPUs", orUnknown(layout.map(SocketLayout::cpus)));
    if (inherits("Boards")) {
      pairs.put("Boards", "1");
    }
    pairs.put(
        inherits("SocketsPerBoard") ? "SocketsPerBoard" : "Sockets",
        orUnknown(layout.map(SocketLayout::sockets)));
    pairs.put("CoresPerSocket", orUnknown(layout.map(SocketLayout::coresPerSocket)));
    pairs.put("ThreadsPerCore", orUnknown(layout.map(SocketLayout::threadsPerCore)));
    pairs.put(
        "RealMemory", orUnknown(Optional.of(group.realMemory()).filter(memory -> memory > 0)));
    Map<String, String> carried = new LinkedHashMap<>(group.siteKeys().pairs());
    if (options.reservedCores() > 0) {
      pairs.put(
          "CpuSpecList",
          orUnknown(layout.map(known -> reservedThreads(known, group.kind().socketsPerPackage()))));
      cluster
          .siteValue(group, "CoreSpecCount")
          .ifPresent(unused -> pairs.put("CoreSpecCount", "0"));
    }
    if (options.reservedMemoryBytes() >> 20 > 0) {
      pairs.put("MemSpecLimit", String.valueOf(options.reservedMemoryBytes() >> 20));
    }
    putList(pairs, "Gres", gres(group), inherits("Gres"));
    putList(
        pairs,
        "Feature",
        Iterables.concat(group.modelNames(), group.kind().features(), group.siteKeys().features()),
        inherits("Feature") || inherits("Features"));
    putList(pairs, "Parameters", parameters(group), false);
    carried
        .keySet()
        .removeIf(
            key ->
                key.equalsIgnoreCase("Parameters")
                    || pairs.keySet().stream().anyMatch(key::equalsIgnoreCase));
    pairs.putAll(carried);
    weight(group).ifPresent(weight -> pairs.put("Weight", String.valueOf(weight)));
    return pairs;
  }

  private static String orUnknown(Optional<?> value) {
    return value.map(String::valueOf).orElse("?");
  }

  private static void putList(
      Map<String, String> pairs, String key, Iterable<String> items, boolean evenIfEmpty) {
    if (evenIfEmpty || !Iterables.isEmpty(items)) {
      pairs.put(key, String.join(",", ImmutableSet.copyOf(items)));
    }
  }

  private List<String> gres(NodeGroup group) {
    List<String> items = new ArrayList<>(group.gpuGres());
    if (group.shards(options) > 0) {
      items.add("shard:" + group.shards(options));
    }
    if (!group.kind().leftOutFiles().isEmpty()) {
      items.add(GresConf.leftOut(options) + ":" + group.kind().leftOutFiles().size());
    }
    items.addAll(group.siteKeys().otherGres());
    return items;
  }

  private List<String> parameters(NodeGroup group) {
    List<String> items = new ArrayList<>(NodeFiles.items(cluster.siteValue(group, "Parameters")));
    items.remove(Cluster.NUMA_AS_SOCKET);
    if (group.kind().hasNumaSockets() && !cluster.numaEverywhere) {
      items.add(Cluster.NUMA_AS_SOCKET);
    }
    return items;
  }

  /**
   * Returns a weight above the site's own nodes, if a partition of theirs takes in every node. Its
   * jobs then go where they went before, for as long as there is room.
   */
  private Optional<Long> weight(NodeGroup group) {
    boolean isNew =
        group.hosts().stream().allMatch(host -> site.filesOf(host).nodeLine(host).isEmpty());
    if (!isNew || SiteAdvice.partitionsOfAll(site).isEmpty()) {
      return Optional.empty();
    }
    return site.own().nodeLines().stream()
        .map(line -> NodeLines.number(line, "Weight").orElse(1L) + 1)
        .max(Long::compare);
  }

  /**
   * Returns the value of CpuSpecList. CoreSpecCount would take each socket's last cores, where a
   * plan keeps each package's first.
   */
  private String reservedThreads(SocketLayout layout, int socketsPerPackage) {
    int perPackage = layout.cpus() / layout.sockets() * socketsPerPackage;
    return RangeList.of(
        IntStream.range(0, layout.cpus())
            .filter(
                thread -> thread % perPackage / layout.threadsPerCore() < options.reservedCores()));
  }

  /** Names the hosts that could not be used, and repeats the earlier lines of all unread ones. */
  private String unread() {
    StringBuilder text = new StringBuilder();
    cluster.unusable.forEach(
        (host, cause) -> text.append(ConfText.comment(host + " could not be used: " + cause)));
    if (!cluster.kept.isEmpty()) {
      text.append("# These nodes were not read, and keep their lines.\n");
    }
    for (ConfigLine line : site.earlier().nodeLines()) {
      List<String> hosts = NodeFiles.hostsOf(line).stream().filter(cluster.kept::contains).toList();
      if (!hosts.isEmpty()) {
        text.append(ConfText.narrowed(line, hosts)).append('\n');
      }
    }
    return text.toString();
  }

  private Map<String, String> partition(Partition partition, boolean isOnlyOne) {
    Map<String, String> pairs = new LinkedHashMap<>();
    pairs.put("PartitionName", partition.name());
    pairs.put("Nodes", HostList.collapse(partition.hosts()));
    pairs.putAll(partition.defaults(site));
    if (partition.line().isPresent()) {
      pairs.putAll(
          SiteKeys.carried(partition.line().get(), site, GENERATED_FOR_PARTITIONS::contains));
    } else if (site.inherited("PartitionName", "Default").isPresent()) {
      pairs.put("Default", "NO");
    } else if (options.newCluster().isPresent() && isOnlyOne) {
      pairs.put("Default", "YES");
    }
    return pairs;
  }
}
