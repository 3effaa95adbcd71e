package io.topoplan.slurm.internal.generate;

import com.google.common.base.Ascii;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.internal.site.Site;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Writes the settings that affect the whole cluster. For an existing one it has only those that are
 * lacking, with the site's own items kept, and comments out those that would end running jobs.
 */
final class ClusterConf {
  private final Cluster cluster;
  private final Site site;
  private final StringBuilder text = new StringBuilder();

  /** The settings that are topoplan's to give or leave out, in lower case. */
  private final Set<String> decided = new HashSet<>();

  /** The site's lines that give a setting which this file gives anew, by the setting's key. */
  final Map<String, ConfigLine> superseded = new LinkedHashMap<>();

  /** Whether a topology is written too. */
  final boolean hasTopology;

  ClusterConf(Cluster cluster, Optional<String> topologyPlugin) {
    this.hasTopology = topologyPlugin.isPresent();
    this.cluster = cluster;
    this.site = cluster.site;
    boolean isNew = site.path().isEmpty();
    text.append(
        isNew
            ? "# These affect the whole cluster. For one that runs already, give topoplan"
                + " --slurm-conf.\n"
            : "# What the cluster's settings lack. Each has the items that slurm.conf gives it"
                + " too.\n");
    addItems("GresTypes", gresTypes(), "");
    if (isNew || !cluster.usesConsTres() || !site.earlierItems("SelectType").isEmpty()) {
      choosePlugin(
          "SelectType",
          "select/cons_tres",
          "Hands out cores and GPUs one by one, not whole nodes.");
    }
    addItems(
        "SelectTypeParameters",
        selectParameters(isNew),
        cluster.options.enforceBinding()
            ? "ENFORCE_BINDING_GRES rejects jobs that want more cores than their GPUs' sockets have"
                + " and, before 26.05, --gpus=N across sockets."
            : "");
    choosePlugin(
        "TaskPlugin", "task/affinity,task/cgroup", "Confines a job to its cores and device files.");
    choosePlugin("ProctrackType", "proctrack/cgroup", "Finds all of a job's processes.");
    choosePlugin("PrologFlags", "Contain", "Gives ssh logins a cgroup to join.");
    topologyPlugin.ifPresent(this::topology);
    slurmdParameters();
    addItems(
        "JobSubmitPlugins",
        cluster.usesConsTres() ? List.of("lua") : List.of(),
        "Install the Lua script first: slurmctld does not start without it.");
    account();
  }

  String text() {
    return text
        + ConfText.sitesOwn(
            site.earlierSettings().stream()
                .filter(line -> !decided.contains(line.keys().get(0)))
                .map(ConfigLine::text)
                .toList());
  }

  private void topology(String plugin) {
    decided.add("topologyplugin");
    if (!site.ownItems("TopologyPlugin").equals(List.of(plugin))) {
      set("TopologyPlugin", plugin, "Keeps a job's nodes close together, by topology.conf.");
    }
  }

  private List<String> gresTypes() {
    List<String> types = Lists.newArrayList("gpu");
    if (cluster.options.shardsPerGpu() > 0) {
      types.add("shard");
    }
    if (cluster.groups.stream().anyMatch(group -> !group.kind().leftOutFiles().isEmpty())) {
      types.add(GresConf.leftOut(cluster.options).replaceFirst(":.*", ""));
    }
    return types;
  }

  /**
   * With CR_Core_Memory for the cluster, a job of a partition with no default would take all
   * memory.
   */
  private List<String> selectParameters(boolean isNew) {
    List<String> items = new ArrayList<>();
    if (isNew) {
      items.add("CR_Core");
    } else if (cluster.options.enforceBinding()
        && site.ownItems("SelectTypeParameters").isEmpty()
        && site.earlierItems("SelectTypeParameters").isEmpty()) {
      items.add("CR_Core_Memory");
    }
    if (cluster.options.enforceBinding()) {
      items.add("ENFORCE_BINDING_GRES");
    }
    return items;
  }

  private void slurmdParameters() {
    List<String> items = new ArrayList<>();
    List<String> reasons = new ArrayList<>();
    if (cluster.numaEverywhere) {
      items.add(Cluster.NUMA_AS_SOCKET);
      reasons.add(
          "NUMA nodes become the sockets of every node, so that jobs get their GPUs' nearest"
              + " cores.");
    }
    if (cluster.groups.stream().anyMatch(group -> group.kind().hasEfficiencyCores())) {
      items.add("allow_ecores");
      reasons.add(
          "From 23.02, Slurm would leave out Intel's efficiency cores, and drain the node.");
    }
    addItems("SlurmdParameters", items, String.join(" ", reasons));
  }

  /** Slurm does not start if it is to account for GPUs without slurmdbd. */
  private void account() {
    List<String> items = Lists.newArrayList("gres/gpu");
    cluster.groups.stream()
        .flatMap(group -> group.types().stream())
        .distinct()
        .forEach(type -> items.add("gres/gpu:" + type));
    if (site.has("AccountingStorageType", "accounting_storage/slurmdbd")) {
      addItems("AccountingStorageTRES", items, "Records the GPUs that jobs use.");
    } else if (site.path().isEmpty()) {
      text.append(
          "# With slurmdbd, this records the GPUs that jobs use.\n#AccountingStorageTRES="
              + String.join(",", items)
              + "\n");
    }
  }

  /**
   * Adds items to a list. Those of an earlier run stay on an existing cluster, where they may be
   * the site's own, and wherever nodes that were not read may need them.
   */
  private void addItems(String key, List<String> wanted, String comment) {
    decided.add(Ascii.toLowerCase(key));
    List<String> items = new ArrayList<>(site.ownItems(key));
    int own = items.size();
    List<String> earlier =
        new ArrayList<>(
            site.path().isPresent() || !cluster.kept.isEmpty()
                ? site.earlierItems(key)
                : List.of());
    earlier.remove(Cluster.NUMA_AS_SOCKET);
    for (String item : Iterables.concat(earlier, wanted)) {
      if (items.stream().noneMatch(each -> Site.isSame(each, item))) {
        items.add(item);
      }
    }
    if (items.size() > own) {
      set(key, String.join(",", items), comment);
    }
  }

  /**
   * Chooses a plugin, if the cluster is new or has it from an earlier run, and else only suggests
   * it.
   */
  private void choosePlugin(String key, String value, String comment) {
    decided.add(Ascii.toLowerCase(key));
    String decisive = value.substring(value.lastIndexOf(',') + 1);
    if (!site.earlierItems(key).isEmpty()) {
      set(key, String.join(",", site.earlierItems(key)), comment);
    } else if (site.path().isEmpty()) {
      set(key, value, comment);
    } else if (!site.has(key, decisive)) {
      text.append(ConfText.comment(comment + " Change it only when no job runs."))
          .append("#" + key + "=" + value + "\n");
    }
  }

  private void set(String key, String value, String comment) {
    text.append(ConfText.comment(comment)).append(ConfText.pairs(Map.of(key, value))).append('\n');
    site.ownLine(key).ifPresent(line -> superseded.put(key, line));
  }
}
