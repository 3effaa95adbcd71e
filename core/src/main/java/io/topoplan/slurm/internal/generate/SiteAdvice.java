package io.topoplan.slurm.internal.generate;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.internal.site.NodeFiles;
import io.topoplan.slurm.internal.site.NodeLines;
import io.topoplan.slurm.internal.site.Site;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Says what must be edited in the site's own files, and what in them works against GPU jobs. */
final class SiteAdvice {
  /** The edits without which Slurm refuses the generated files, or they have no effect. */
  final List<String> edits = new ArrayList<>();

  /** The site's choices that stay as they are, each with what it costs. */
  final List<String> conflicts = new ArrayList<>();

  /**
   * The site's GPU nodes that gres.conf says nothing of, and that so must have one of their own.
   */
  final Set<String> withOwnGres = new TreeSet<>();

  private final Cluster cluster;
  private final Site site;

  SiteAdvice(Cluster cluster, List<Partition> partitions, ClusterConf settings)
      throws InputException {
    this.cluster = cluster;
    this.site = cluster.site;
    if (site.path().isEmpty()) {
      return;
    }
    settings.superseded.forEach(
        (key, line) ->
            edit(
                line,
                "delete " + key + ". " + cluster.settingsFile + " sets it, with your items."));
    site.own().nodeLines().forEach(this::checkNodeLine);
    Iterables.concat(site.own().nodeLines(), site.earlier().nodeLines()).forEach(this::checkMemory);
    if (!cluster.removedFromSite.isEmpty()) {
      conflict(
          Optional.empty(),
          "your own lines define "
              + HostList.collapse(cluster.removedFromSite)
              + ", and --remove changes only generated ones.");
    }
    site.own().gresLines().forEach(this::checkIncludedGresLine);
    partitions.forEach(this::checkPartition);
    checkNewHosts(settings.hasTopology);
    checkPlugins();
    checkScript();
    checkOwnGresFiles();
  }

  static List<ConfigLine> partitionsOfAll(Site site) {
    return site.own().partitionLines().stream()
        .filter(line -> line.get("Nodes").filter("ALL"::equalsIgnoreCase).isPresent())
        .toList();
  }

  /** Returns whether a partition is generated, or is the site's for only these nodes and agrees. */
  static boolean takesOurDefaults(Partition partition, Cluster cluster) {
    if (!partition.isSites()) {
      return true;
    }
    ConfigLine line = partition.line().orElseThrow();
    Set<String> others =
        Sets.difference(
            cluster.site.own().members(line, cluster.allHosts()), Set.copyOf(partition.hosts()));
    return cluster.unusable.keySet().containsAll(others)
        && NodeLines.number(line, "DefCpuPerGPU").orElse(partition.share().cpus())
            == partition.share().cpus();
  }

  private void edit(ConfigLine line, String what) {
    edits.add(Site.place(line) + ": " + what);
  }

  private void conflict(Optional<ConfigLine> line, String what) {
    conflicts.add(line.map(Site::place).orElse(site.path().orElseThrow().toString()) + ": " + what);
  }

  private void checkNodeLine(ConfigLine line) {
    List<String> hosts = NodeFiles.hostsOf(line);
    Set<String> replaced =
        cluster.complete().stream().flatMap(group -> group.hosts().stream()).collect(toSet());
    List<String> others = hosts.stream().filter(host -> !replaced.contains(host)).toList();
    if (others.size() < hosts.size()) {
      String moved = HostList.collapse(Sets.intersection(Set.copyOf(hosts), replaced));
      edit(
          line,
          cluster.nodesFile
              + " now defines "
              + moved
              + ", and slurmctld refuses a node twice. "
              + (others.isEmpty()
                  ? "Delete the line."
                  : "Change the line to: " + ConfText.narrowed(line, others)));
    }
  }

  private void checkMemory(ConfigLine line) {
    List<String> hosts = NodeFiles.hostsOf(line);
    long offered = NodeLines.number(line, "RealMemory").orElse(Long.MAX_VALUE);
    cluster.complete().stream()
        .filter(
            group -> group.realMemory() > offered && !Collections.disjoint(group.hosts(), hosts))
        .findFirst()
        .ifPresent(
            group ->
                conflict(
                    Optional.of(line),
                    "RealMemory=%s is less than the hardware has, and becomes %s. To keep memory from jobs, give --reserve-memory."
                        .formatted(offered, group.realMemory())));
  }

  private void checkScript() throws InputException {
    if (cluster.usesConsTres() && site.hasEditedSubmitScript()) {
      edits.add(
          "job_submit.lua: it is a generated one that was edited. Delete all but your own rules"
              + " from it, with the checksum, since topoplan.lua now has the rest.");
    }
    if (cluster.usesConsTres()
        && site.hasOwnSubmitScript()
        && !site.has("JobSubmitPlugins", "job_submit/lua")) {
      edits.add(
          "job_submit.lua: it is not in use now, and will be for every job. If you do not want"
              + " that, move it away and run topoplan again.");
    }
  }

  private void checkOwnGresFiles() {
    for (String host : Sets.difference(site.own().hosts(), cluster.read)) {
      if (NodeLines.gpuCount(site.own().nodeLine(host).orElseThrow()) > 0
          && site.own().gresLines(host).isEmpty()) {
        withOwnGres.add(host);
      }
    }
    if (!withOwnGres.isEmpty()) {
      conflict(
          Optional.empty(),
          "no gres.conf beside it covers the GPUs of %s. Those nodes must keep the gres.conf that they have."
              .formatted(HostList.collapse(withOwnGres)));
    }
  }

  /** The generated gres.conf has the site's lines, but not those of files that it includes. */
  private void checkIncludedGresLine(ConfigLine line) {
    if (!line.source().equals(site.gres().orElseThrow().name())) {
      GresConf.replacement(line, cluster)
          .ifPresent(
              text ->
                  edit(line, text.isEmpty() ? "delete the line." : "change the line to: " + text));
    }
  }

  private void checkPartition(Partition partition) {
    Optional<ConfigLine> source = partition.line().or(() -> site.defaults("PartitionName"));
    if (partition.isSites()) {
      ConfigLine line = partition.line().orElseThrow();
      Set<String> absent =
          Sets.difference(
              Set.copyOf(partition.hosts()), site.own().members(line, cluster.allHosts()));
      if (!absent.isEmpty()) {
        edit(line, "add " + HostList.collapse(absent) + " to Nodes.");
      }
      Map<String, String> lacking =
          Maps.filterKeys(partition.defaults(site), key -> line.get(key).isEmpty());
      if (!takesOurDefaults(partition, cluster)) {
        conflict(
            source,
            "partition %s keeps its defaults. Those that give each GPU of %s its share are %s."
                .formatted(
                    partition.name(),
                    HostList.collapse(partition.hosts()),
                    ConfText.pairs(partition.defaults(site))));
      } else if (!lacking.isEmpty()) {
        edit(line, "add " + ConfText.pairs(lacking));
      }
    }
    Share share = partition.share();
    Map<String, Long> needed =
        ImmutableMap.of(
            "MaxCPUsPerNode",
            share.cpus() * share.gpus(),
            "MaxMemPerNode",
            share.memory() * share.gpus(),
            "MaxMemPerCPU",
            share.memory() / Math.max(1, share.cpus()));
    needed.forEach(
        (key, amount) -> {
          long limit = partition.limit(site, key);
          if (partition.hasGpus() && limit > 0 && limit < amount) {
            conflict(
                source.filter(line -> line.get(key).isPresent()).or(() -> site.ownLine(key)),
                "%s=%s holds in partition %s, where jobs on all GPUs of a node need %s by default. Add a higher limit to the partition's line."
                    .formatted(key, limit, partition.name(), amount));
          }
        });
    Optional<String> sharing =
        source.flatMap(line -> line.get("OverSubscribe").or(() -> line.get("Shared")));
    if (sharing.filter("EXCLUSIVE"::equalsIgnoreCase).isPresent()) {
      conflict(
          source,
          "partition %s gives each job whole nodes. To share them by GPU, add OverSubscribe=NO to its line."
              .formatted(partition.name()));
    }
  }

  private void checkNewHosts(boolean writesTopology) {
    Set<String> fresh =
        site.awaitsInstallation()
            ? Sets.union(cluster.newHosts(), cluster.kept)
            : Sets.difference(cluster.newHosts(), site.earlier().hosts());
    if (fresh.isEmpty()) {
      return;
    }
    String names = HostList.collapse(fresh);
    for (ConfigLine line : partitionsOfAll(site)) {
      conflict(
          Optional.of(line),
          "partition %s has Nodes=ALL, so its jobs can use %s too, once the other nodes are full. To keep them off, write Nodes=%s."
              .formatted(Partitions.nameOf(line), names, HostList.collapse(site.own().hosts())));
    }
    Optional<ConfigLine> defaults = site.defaults("NodeName");
    List<String> features = defaults.map(NodeLines::features).orElse(List.of());
    if (!features.isEmpty()) {
      conflict(
          defaults,
          "the features %s are not passed on to %s. Add those that hold in %s."
              .formatted(String.join(",", features), names, cluster.nodesFile));
    }
    if (!writesTopology
        && (site.has("TopologyPlugin", "topology/tree")
            || site.has("TopologyPlugin", "topology/block")
            || site.hasTopologyYaml())) {
      edits.add(
          "topology.conf: add "
              + names
              + ", or no job can span them. With --switches, topoplan writes it.");
    }
  }

  private void checkPlugins() throws InputException {
    if (!cluster.usesConsTres()) {
      conflict(
          site.ownLine("SelectType"),
          "without select/cons_tres, Slurm ignores the defaults for each GPU and cannot look for"
              + " linked GPUs. Change to it, and run topoplan again. Jobs survive that only from"
              + " select/cons_res.");
    }
    if (site.has("SlurmdParameters", "l3cache_as_socket")) {
      conflict(
          site.ownLine("SlurmdParameters"),
          "with l3cache_as_socket, slurmd finds other sockets than the node lines give, and may"
              + " refuse Cores=. Use numa_node_as_socket, or neither.");
    }
    if (!site.has("TaskPlugin", "task/cgroup")) {
      conflict(
          site.ownLine("TaskPlugin"),
          "without task/cgroup, a job can use GPUs that it was not given. "
              + cluster.settingsFile
              + " has the"
              + " setting as a comment.");
      return;
    }
    Optional<Source> cgroup = site.cgroupConf();
    if (cgroup.isEmpty()) {
      conflict(
          site.ownLine("TaskPlugin"),
          "no cgroup.conf lies beside it, and without one a job can use GPUs that it was not given."
              + " Copy the generated one there too, or check_job.sh can fail. It confines the jobs"
              + " of every node that gets it, their memory too.");
    }
    ConfigFile limits = ConfigFile.read(cgroup.orElse(Source.of("cgroup.conf", "")));
    for (String key : List.of("ConstrainDevices", "ConstrainCores")) {
      if (cgroup.isPresent()
          && limits.setting(key).filter(value -> value.matches("(?i)yes|up|true|1")).isEmpty()) {
        conflicts.add(
            "%s: without %s=yes, a job can use %s that it was not given."
                .formatted(cgroup.get().name(), key, key.endsWith("Cores") ? "cores" : "GPUs"));
      }
    }
  }
}
