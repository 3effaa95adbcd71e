package io.topoplan.slurm.internal.generate;

import static java.util.Comparator.comparingInt;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.collect.Multiset;
import com.google.common.collect.Sets;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.SlurmOptions.AutoDetect;
import io.topoplan.slurm.SocketLayout;
import io.topoplan.slurm.internal.SlurmFeature;
import io.topoplan.slurm.internal.node.NodeSettings;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/** Says what was left out of the configuration, and which hosts differ from similar ones. */
final class ConfigWarnings {
  private ConfigWarnings() {}

  static List<String> of(Cluster cluster) {
    SlurmOptions options = cluster.options;
    Map<String, List<String>> hostsByWarning = new LinkedHashMap<>();
    for (NodeGroup group : cluster.groups) {
      List<String> own = new ArrayList<>(group.kind().warnings());
      own.addAll(aboutCores(group.kind(), options));
      if (group.kind().autoDetect() != AutoDetect.OFF
          && !group.types().isEmpty()
          && group.kind().devices().stream()
              .anyMatch(device -> device.model().isEmpty() && device.profile().isEmpty())) {
        own.add(
            "With AutoDetect, the type must be part of the GPU's name, which was not read. Check it"
                + " with `slurmd -G`.");
      }
      if (!group.missing().isEmpty()) {
        own.add(
            "The node line is commented out. It lacks " + String.join("; ", group.missing()) + ".");
      }
      for (String warning : own) {
        hostsByWarning.computeIfAbsent(warning, unused -> new ArrayList<>()).addAll(group.hosts());
      }
    }
    List<String> warnings = new ArrayList<>();
    hostsByWarning.forEach(
        (warning, hosts) ->
            warnings.add((hosts.isEmpty() ? "" : HostList.collapse(hosts) + ": ") + warning));
    warnings.addAll(outliers(cluster.groups));
    warnings.addAll(aboutUnread(cluster));
    if (!cluster.deniedNuma.isEmpty()) {
      warnings.add(
          HostList.collapse(cluster.deniedNuma)
              + ": jobs get cores on their GPUs' package, but not on their NUMA nodes. Before Slurm"
              + " 25.11 that takes a setting which changes every node, and "
              + (cluster.blockingNuma.isEmpty()
                  ? "not all were read. Read them with --fleet, or give --numa-as-socket if no"
                      + " other has several NUMA nodes in a package."
                  : Ascii.truncate(HostList.collapse(cluster.blockingNuma), 60, "...")
                      + " would lose by it, or lack NUMA facts."));
    }
    if (options.reservedCores() > 0) {
      warnings.add(
          "Jobs cannot have the reserved cores, so give `topoplan plan` --reserve-cores %s too."
              .formatted(options.reservedCores()));
    }
    if (SlurmFeature.UNTRIED.isIn(options.version())) {
      warnings.add(
          "Slurm %s is newer than any that this was tried on; it is treated as 26.05."
              .formatted(options.version().orElseThrow()));
    }
    return warnings;
  }

  private static List<String> aboutCores(NodeSettings kind, SlurmOptions options) {
    SocketLayout layout = kind.layout();
    Multiset<Integer> gpus = kind.devicesBySocket();
    List<String> warnings = new ArrayList<>();
    if (layout == null) {
      return warnings;
    }
    int usable = layout.coresPerSocket() - options.reservedCores();
    int total = usable * layout.sockets();
    if (total < kind.devices().size()) {
      warnings.add("There are more GPUs than cores, so not every GPU can run a job at once.");
    } else if (gpus.entrySet().stream().anyMatch(socket -> socket.getCount() > usable)) {
      warnings.add("There are more GPUs than cores beside them, so some jobs get far cores.");
    }
    int stranded = total - usable * gpus.elementSet().size();
    if (!gpus.isEmpty() && stranded > 0) {
      warnings.add(
          """
          %s of the %s cores are on %s with no GPU. GPU jobs get them only by asking for more \
          CPUs than the default, and not at all with binding enforced.\
          """
              .formatted(stranded, total, kind.hasNumaSockets() ? "NUMA nodes" : "sockets"));
    }
    return warnings;
  }

  /** Says what became of each host that has no new lines. */
  private static List<String> aboutUnread(Cluster cluster) {
    Set<String> unusable = cluster.unusable.keySet();
    Set<String> defined = cluster.allHosts();
    Map<String, Set<String>> hostsByFate = new LinkedHashMap<>();
    hostsByFate.put(
        "could not be used, so the existing lines stay. " + cluster.nodesFile + " says why.",
        Sets.intersection(unusable, defined));
    hostsByFate.put(
        "could not be used, and no earlier lines were found, so Slurm will not have them."
            + " "
            + cluster.nodesFile
            + " says why.",
        Sets.difference(unusable, defined));
    hostsByFate.put(
        "not read, so the existing lines stay. For nodes that are gone, give --remove.",
        Sets.difference(cluster.kept, unusable));
    hostsByFate.put("no longer in the files.", cluster.removed);
    return hostsByFate.entrySet().stream()
        .filter(fate -> !fate.getValue().isEmpty())
        .map(fate -> HostList.collapse(fate.getValue()) + ": " + fate.getKey())
        .toList();
  }

  /**
   * Warns of hosts that differ from most of their siblings. Hosts are siblings if their names
   * differ only in their numbers.
   */
  private static List<String> outliers(List<NodeGroup> groups) {
    SortedMap<String, Map<Integer, List<String>>> families = new TreeMap<>();
    for (int group = 0; group < groups.size(); group++) {
      for (String host : groups.get(group).hosts()) {
        families
            .computeIfAbsent(
                CharMatcher.inRange('0', '9').removeFrom(host), unused -> new TreeMap<>())
            .computeIfAbsent(group, unused -> new ArrayList<>())
            .add(host);
      }
    }
    List<String> warnings = new ArrayList<>();
    for (Map<Integer, List<String>> family : families.values()) {
      Map.Entry<Integer, List<String>> usual =
          Collections.max(family.entrySet(), comparingInt(each -> each.getValue().size()));
      String siblings = Ascii.truncate(HostList.collapse(usual.getValue()), 60, "...");
      family.forEach(
          (group, hosts) ->
              groups
                  .get(group)
                  .differenceFrom(groups.get(usual.getKey()))
                  .ifPresent(
                      how ->
                          warnings.add(
                              HostList.collapse(hosts)
                                  + ": differs from "
                                  + siblings
                                  + ": "
                                  + how
                                  + ".")));
    }
    return warnings;
  }
}
