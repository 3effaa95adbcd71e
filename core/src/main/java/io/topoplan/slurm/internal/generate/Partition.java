package io.topoplan.slurm.internal.generate;

import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.internal.site.Site;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A partition for one kind of node.
 *
 * @param groups its nodes that were read
 * @param hosts all its hosts, with those that keep their earlier lines
 * @param line the line that it has now, if any
 * @param isSites whether that line is the site's own, so that none is generated
 */
record Partition(
    String name,
    List<NodeGroup> groups,
    List<String> hosts,
    Share share,
    boolean hasGpus,
    Optional<ConfigLine> line,
    boolean isSites) {
  /**
   * Returns the settings that give each GPU its share, as far as the site's settings allow them.
   */
  Map<String, String> defaults(Site site) {
    Map<String, String> pairs = new LinkedHashMap<>();
    if (!site.has("SelectTypeParameters", "CR_CPU")
        && !site.has("SelectTypeParameters", "CR_CPU_Memory")
        && !site.has("SelectType", "select/linear")) {
      pairs.put("SelectTypeParameters", "CR_Core_Memory");
    }
    if (hasGpus) {
      pairs.put("DefCpuPerGPU", String.valueOf(share.cpus()));
      pairs.put(
          "DefMemPerGPU",
          String.valueOf(Share.least(share.memory(), limit(site, "MaxMemPerNode"))));
    }
    if (limit(site, "DefMemPerNode") == 0 && share.memoryPerCpu() > 0) {
      pairs.put(
          "DefMemPerCPU",
          String.valueOf(Share.least(share.memoryPerCpu(), limit(site, "MaxMemPerCPU"))));
    }
    return pairs;
  }

  /** Names each default that an earlier file gives otherwise, as after an edit by hand. */
  List<String> changedDefaults(Site site) {
    List<String> changes = new ArrayList<>();
    defaults(site)
        .forEach(
            (key, value) ->
                line.filter(unused -> !isSites)
                    .flatMap(earlier -> earlier.get(key))
                    .filter(old -> !old.equals(value))
                    .ifPresent(
                        old ->
                            changes.add(
                                "Partition %s: %s changes from %s to %s."
                                    .formatted(name, key, old, value))));
    return changes;
  }

  /** Returns a number that the partition has, inherits or takes from the cluster, or else 0. */
  long limit(Site site, String key) {
    Optional<String> own =
        line.flatMap(each -> each.get(key)).or(() -> site.inherited("PartitionName", key));
    return Share.number(
        key.startsWith("Max") ? own.or(() -> site.ownItems(key).stream().findAny()) : own);
  }
}
