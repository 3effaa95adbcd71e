package io.topoplan.slurm.internal.generate;

import com.google.common.base.Ascii;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.internal.site.NodeFiles;
import io.topoplan.slurm.internal.site.NodeLines;
import io.topoplan.slurm.internal.site.Site;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * What a host's existing line says beyond its hardware, and so what its new line must say too.
 *
 * @param pairs such as its address, weight and reserved memory
 * @param features those that the site gave it
 * @param otherGres the items of {@code Gres=} that are not generated
 */
record SiteKeys(Map<String, String> pairs, List<String> features, List<String> otherGres) {
  private static final Set<String> GENERATED =
      Set.of(
          "nodename",
          "cpus",
          "procs",
          "boards",
          "sockets",
          "socketsperboard",
          "corespersocket",
          "threadspercore",
          "realmemory",
          "gres",
          "feature",
          "features");
  private static final Set<String> RESERVATIONS =
      Set.of("cpuspeclist", "corespeccount", "memspeclimit");
  private static final Set<String> ONE_FOR_EACH_HOST =
      Set.of("nodeaddr", "nodehostname", "bcastaddr");

  static SiteKeys of(String host, Site site, SlurmOptions options) {
    ConfigLine line = site.filesOf(host).nodeLine(host).orElse(null);
    if (line == null) {
      return new SiteKeys(Map.of(), List.of(), List.of());
    }
    boolean generated = !site.own().hosts().contains(host);
    Map<String, String> pairs = new LinkedHashMap<>();
    carried(line, site, key -> GENERATED.contains(key) || (generated && RESERVATIONS.contains(key)))
        .forEach(
            (key, value) ->
                pairs.put(key, isForEachHost(key, value) ? valueOf(host, line, value) : value));
    List<String> features = new ArrayList<>(NodeLines.features(line));
    if (generated) {
      features.removeAll(NodeLines.gpuCounts(line).keySet());
      features.removeAll(List.of("mig", "nvlink", "xgmi"));
    }
    List<String> otherGres =
        NodeFiles.items(line.get("Gres")).stream()
            .filter(item -> !GresConf.isGenerated(item, host, site, options))
            .toList();
    return new SiteKeys(pairs, features, otherGres);
  }

  /** Returns a line's pairs, but for generated ones and those that a new line inherits anyway. */
  static Map<String, String> carried(ConfigLine line, Site site, Predicate<String> generated) {
    Map<String, String> pairs = new LinkedHashMap<>(line.pairs());
    pairs
        .entrySet()
        .removeIf(
            pair ->
                generated.test(Ascii.toLowerCase(pair.getKey()))
                    || site.inherited(line.keys().get(0), pair.getKey())
                        .equals(Optional.of(pair.getValue())));
    return pairs;
  }

  /** Returns whether a value is a list with one item for each of the line's hosts. */
  static boolean isForEachHost(String key, String value) {
    return ONE_FOR_EACH_HOST.contains(Ascii.toLowerCase(key))
        || (key.equalsIgnoreCase("Port") && value.contains("["));
  }

  /** Returns a host's item of such a list. */
  static String valueOf(String host, ConfigLine line, String list) {
    List<String> items = HostList.expand(list);
    int index = NodeFiles.hostsOf(line).indexOf(host);
    return index < items.size() ? items.get(index) : list;
  }
}
