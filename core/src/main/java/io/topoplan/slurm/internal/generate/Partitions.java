package io.topoplan.slurm.internal.generate;

import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import io.topoplan.slurm.ConfigLine;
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
import java.util.TreeMap;
import java.util.stream.Stream;

/** Puts each kind of node in a partition of its own, under the name that users know it by. */
final class Partitions {
  private static final String USUAL_NAME = "gpu";

  /**
   * The ratio of memory up to which nodes are of one kind, so that a failed DIMM makes no other.
   */
  private static final double ONE_KIND_OF_MEMORY = 1.25;

  private final Cluster cluster;
  private final Site site;
  private final Map<String, Partition> byName = new LinkedHashMap<>();

  private Partitions(Cluster cluster) {
    this.cluster = cluster;
    this.site = cluster.site;
  }

  static List<Partition> of(Cluster cluster) {
    Partitions partitions = new Partitions(cluster);
    List<List<NodeGroup>> kinds = kinds(cluster.complete());
    // The largest kind has the first claim to an existing name.
    kinds.sort(comparingInt(kind -> -hosts(kind).size()));
    kinds.forEach(kind -> partitions.add(kind, kinds));
    cluster.site.earlier().partitionLines().stream()
        .filter(Partitions::isGenerated)
        .forEach(partitions::keep);
    return List.copyOf(new TreeMap<>(partitions.byName).values());
  }

  private static List<List<NodeGroup>> kinds(List<NodeGroup> groups) {
    List<List<NodeGroup>> kinds = new ArrayList<>();
    for (NodeGroup group : ImmutableList.sortedCopyOf(comparing(NodeGroup::realMemory), groups)) {
      kinds.stream()
          .filter(kind -> isLike(group, kind.get(0)))
          .findFirst()
          .ifPresentOrElse(kind -> kind.add(group), () -> kinds.add(Lists.newArrayList(group)));
    }
    return kinds;
  }

  private static boolean isLike(NodeGroup group, NodeGroup smaller) {
    return Set.copyOf(group.gpuGres()).equals(Set.copyOf(smaller.gpuGres()))
        && (!group.kind().hasGpus()
            || (group.modelNames().equals(smaller.modelNames())
                && requireNonNull(group.kind().layout()).cpus()
                    == requireNonNull(smaller.kind().layout()).cpus()
                && group.realMemory() <= smaller.realMemory() * ONE_KIND_OF_MEMORY));
  }

  private static List<String> hosts(List<NodeGroup> kind) {
    return kind.stream().flatMap(group -> group.hosts().stream()).toList();
  }

  private void add(List<NodeGroup> kind, List<List<NodeGroup>> kinds) {
    List<String> hosts = hosts(kind);
    boolean hasGpus = kind.get(0).kind().hasGpus();
    Optional<String> given = cluster.options.partition().filter(unused -> hasGpus);
    Optional<ConfigLine> earlier =
        unclaimed(site.earlier())
            .filter(Partitions::isGenerated)
            .filter(
                each -> given.map(name -> (nameOf(each) + "-").startsWith(name + "-")).orElse(true))
            .filter(each -> isKindOf(each, kind))
            .findFirst();
    Optional<ConfigLine> sites =
        unclaimed(site.own())
            .filter(
                line ->
                    given
                        .map(nameOf(line)::equals)
                        .orElseGet(() -> earlier.isEmpty() && isFor(line, hosts)))
            .findFirst();
    Optional<ConfigLine> line = sites.or(() -> earlier);
    String name = line.map(Partitions::nameOf).orElseGet(() -> newName(kind, kinds));
    Share share =
        kind.stream()
            .map(group -> Share.of(group, cluster))
            .reduce((one, other) -> one.least(other))
            .orElseThrow();
    byName.put(name, new Partition(name, kind, hosts, share, hasGpus, line, sites.isPresent()));
  }

  /** Tells an earlier run's partitions from those that the site has added to the same file. */
  static boolean isGenerated(ConfigLine partition) {
    return partition.get("DefCpuPerGPU").isPresent() || nameOf(partition).matches("cpu(-\\d+)?");
  }

  /**
   * Returns whether an earlier partition has one of these hosts, or unread ones that are like them.
   */
  private boolean isKindOf(ConfigLine partition, List<NodeGroup> kind) {
    Set<String> members = site.earlier().members(partition, Set.of());
    NodeGroup first = kind.get(0);
    return !Collections.disjoint(members, hosts(kind))
        || members.stream()
            .filter(cluster.kept::contains)
            .limit(1)
            .flatMap(host -> site.earlier().nodeLine(host).stream())
            .anyMatch(
                line -> {
                  double ratio = Share.number(line.get("RealMemory")) / (double) first.realMemory();
                  return NodeFiles.items(line.get("Gres")).containsAll(first.gpuGres())
                      && NodeLines.gpuCount(line) == first.kind().devices().size()
                      && Share.number(line.get("CPUs"))
                          == requireNonNull(first.kind().layout()).cpus()
                      && Math.max(ratio, 1 / ratio) <= ONE_KIND_OF_MEMORY;
                });
  }

  /** Returns whether a partition of the site's has these hosts, and no others that were read. */
  private boolean isFor(ConfigLine partition, List<String> hosts) {
    Set<String> members = site.own().members(partition, cluster.allHosts());
    return Sets.union(site.own().hosts(), site.earlier().hosts()).containsAll(hosts)
        && Sets.difference(members, cluster.unusable.keySet()).equals(Set.copyOf(hosts));
  }

  private Stream<ConfigLine> unclaimed(NodeFiles files) {
    return files.partitionLines().stream().filter(line -> !byName.containsKey(nameOf(line)));
  }

  static String nameOf(ConfigLine partition) {
    return partition.get("PartitionName").orElseThrow();
  }

  /** Returns the first free name of {@code gpu}, {@code gpu-a100}, {@code gpu-a100x4} and so on. */
  private String newName(List<NodeGroup> kind, List<List<NodeGroup>> kinds) {
    NodeGroup first = kind.get(0);
    List<String> names = new ArrayList<>();
    if (first.kind().hasGpus()) {
      String base = cluster.options.partition().orElse(USUAL_NAME);
      if (kinds.stream().filter(each -> each.get(0).kind().hasGpus()).count() == 1) {
        names.add(base);
      }
      String model =
          Ascii.truncate(String.join("-", first.modelNames()), 40, "")
              + (first.kind().features().contains("mig") ? "-mig" : "");
      if (!model.isEmpty()) {
        names.add(base + "-" + model);
      }
      names.add(base + "-" + model + "x" + first.kind().devices().size());
    } else {
      names.add("cpu");
    }
    String last = Iterables.getLast(names);
    return Stream.concat(
            names.stream(),
            Stream.iterate(2, number -> number + 1).map(number -> last + "-" + number))
        .filter(this::isFree)
        .findFirst()
        .orElseThrow();
  }

  private boolean isFree(String name) {
    return !byName.containsKey(name)
        && site.own().partitionLines().stream().noneMatch(line -> nameOf(line).equals(name))
        && site.earlier().partitionLines().stream()
            .filter(line -> nameOf(line).equals(name))
            .allMatch(
                line ->
                    isGenerated(line)
                        && Collections.disjoint(
                            site.earlier().members(line, Set.of()),
                            Sets.union(cluster.kept, cluster.read)));
  }

  /** Leaves the hosts that were not read in their partition, with defaults that still fit them. */
  private void keep(ConfigLine line) {
    List<String> kept =
        site.earlier().members(line, Set.of()).stream().filter(cluster.kept::contains).toList();
    if (kept.isEmpty()) {
      return;
    }
    String name = nameOf(line);
    Share share = Share.of(line, kept.get(0), site.earlier());
    byName.merge(
        name,
        new Partition(name, List.of(), kept, share, share.cpus() > 0, Optional.of(line), false),
        (read, unread) ->
            new Partition(
                name,
                read.groups(),
                ImmutableList.copyOf(Iterables.concat(read.hosts(), kept)),
                read.share().least(share),
                read.hasGpus(),
                read.line(),
                read.isSites()));
  }
}
