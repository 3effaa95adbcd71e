package io.topoplan.slurm.internal.generate;

import static java.util.stream.Collectors.joining;

import io.topoplan.internal.SafeText;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.internal.site.NodeLines;
import io.topoplan.slurm.internal.site.Site;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Fills the job_submit script with the partitions that it may adjust jobs in. */
final class SubmitScript {
  private SubmitScript() {}

  static String write(Cluster cluster, List<Partition> partitions) {
    Site site = cluster.site;
    Map<String, String> entries = new TreeMap<>();
    Set<String> linked = new HashSet<>();
    for (Partition partition : partitions) {
      Share share = partition.share();
      linked.addAll(share.links() ? partition.hosts() : List.of());
      if (partition.hasGpus() && SiteAdvice.takesOurDefaults(partition, cluster)) {
        entries.put(
            partition.name(),
            "gpus = %s, socket_gpus = %s, cores = %s, threads = %s, memory = %s, links = %s, types = %s"
                .formatted(
                    share.gpus(),
                    share.socketGpus(),
                    share.cores(),
                    share.cpus(),
                    share.memory(),
                    share.links(),
                    types(partition, site)));
      }
    }
    // Links= holds in every partition that has the node.
    for (ConfigLine line : site.own().partitionLines()) {
      if (!Collections.disjoint(site.own().members(line, cluster.allHosts()), linked)) {
        entries.putIfAbsent(Partitions.nameOf(line), "links = true");
      }
    }
    List<String> withGpus = names(partitions, true);
    List<String> without = names(partitions, false);
    return ConfText.resource("job_submit.lua")
        .replace("@FOR_GPU_JOBS@", list(withGpus))
        .replace(
            "@FOR_OTHER_JOBS@",
            list(without.isEmpty() && site.own().partitionLines().isEmpty() ? withGpus : without))
        .replace(
            "@BINDS_EVERY_JOB@",
            String.valueOf(
                cluster.options.enforceBinding()
                    || site.has("SelectTypeParameters", "ENFORCE_BINDING_GRES")))
        .replace(
            "@PARTITIONS@",
            entries.entrySet().stream()
                .map(
                    entry ->
                        "  [" + literal(entry.getKey()) + "] = { " + entry.getValue() + " },\n")
                .collect(joining()));
  }

  private static String types(Partition partition, Site site) {
    Set<String> types = new TreeSet<>();
    partition.groups().forEach(group -> types.addAll(group.types()));
    partition.hosts().stream()
        .filter(host -> partition.groups().isEmpty())
        .flatMap(host -> site.earlier().nodeLine(host).stream())
        .forEach(line -> types.addAll(NodeLines.gpuCounts(line).keySet()));
    return literal(String.join(",", types));
  }

  private static List<String> names(List<Partition> partitions, boolean withGpus) {
    return partitions.stream()
        .filter(each -> each.hasGpus() == withGpus)
        .map(Partition::name)
        .toList();
  }

  private static String list(List<String> names) {
    return names.isEmpty() ? "nil" : literal(String.join(",", names));
  }

  static String literal(String text) {
    return '"' + SafeText.printable(text).replaceAll("[\\\\\"]", "\\\\$0") + '"';
  }
}
