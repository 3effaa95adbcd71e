package io.topoplan.slurm.internal.generate;

import static java.util.Comparator.comparingInt;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.internal.SlurmFeature;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Says what was left out of the configuration, and which hosts differ from similar ones. */
public final class ConfigWarnings {
  private ConfigWarnings() {}

  public static List<String> of(List<NodeGroup> groups, SlurmOptions options) {
    Map<String, List<String>> hostsByWarning = new LinkedHashMap<>();
    for (NodeGroup group : groups) {
      List<String> own = new ArrayList<>(group.kind().warnings());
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
    warnings.addAll(outliers(groups));
    IntStream shares = groups.stream().mapToInt(group -> group.kind().cpusPerGpu());
    if (shares.filter(share -> share > 0).distinct().count() > 1) {
      warnings.add(
          "The partition's defaults are those of the node with the least for each GPU. Run topoplan"
              + " for each kind of node, with --partition, to give the others more.");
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
          (group, hosts) -> {
            if (!group.equals(usual.getKey())) {
              String how = groups.get(group).differenceFrom(groups.get(usual.getKey()));
              warnings.add(
                  HostList.collapse(hosts) + ": differs from " + siblings + ": " + how + ".");
            }
          });
    }
    return warnings;
  }
}
