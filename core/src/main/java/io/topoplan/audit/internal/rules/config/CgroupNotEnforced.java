package io.topoplan.audit.internal.rules.config;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.topoplan.audit.internal.facts.ConfigValues;
import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.SlurmSite;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.input.UsageException;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.internal.SlurmFeature;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Jobs that share a GPU node can use each other's cores and GPUs. */
public final class CgroupNotEnforced {
  private static final String FIX =
      Fix.of(
          "The first line belongs in slurm.conf, the others in cgroup.conf. Ranks that each get one"
              + " GPU by --gpus-per-task then cannot reach their peers; such jobs need"
              + " --gpus-per-node.",
          "TaskPlugin=task/affinity,task/cgroup",
          "ConstrainCores=yes",
          "ConstrainDevices=yes");

  private CgroupNotEnforced() {}

  public static void check(Evidence evidence, Verdict verdict) {
    SlurmSite site = evidence.site();
    ConfigFile cgroup = site.cgroupConf().orElse(null);
    boolean whole = site.isComplete();
    if (verdict.checks(!sharesGpuNodes(site) || allocatesWholeNodes(site))) {
      return;
    }
    verdict.checks(whole && cgroup != null);
    List<String> lacking = new ArrayList<>();
    if (whole && !site.setting("TaskPlugin").orElse("").contains("cgroup")) {
      lacking.add("slurm.conf has TaskPlugin=" + site.setting("TaskPlugin").orElse("(unset)"));
    }
    for (String key :
        cgroup == null ? List.<String>of() : List.of("ConstrainCores", "ConstrainDevices")) {
      if (!ConfigValues.isOn(requireNonNull(cgroup), key)) {
        lacking.add("cgroup.conf has " + key + "=" + cgroup.setting(key).orElse("(unset)"));
      }
    }
    if (!lacking.isEmpty()) {
      verdict
          .fire("Jobs share GPU nodes, but nothing confines each to its own cores and GPUs.", FIX)
          .likelyIf(!whole)
          .quoting(lacking);
    }
  }

  /** select/linear was the default before 23.11. */
  private static boolean allocatesWholeNodes(SlurmSite site) {
    return site.setting("SelectType")
        .map(type -> type.contains("linear"))
        .orElse(
            site.isComplete() && SlurmFeature.CONS_TRES_BY_DEFAULT.isMissingFrom(site.version()));
  }

  private static boolean sharesGpuNodes(SlurmSite site) {
    Set<String> gpuHosts =
        site.nodes().stream()
            .filter(ConfiguredNode::hasGpus)
            .flatMap(node -> node.hosts().stream())
            .collect(toSet());
    List<ConfigLine> partitions =
        site.slurmConf().stream()
            .flatMap(file -> file.lines().stream())
            .filter(line -> line.get("PartitionName").isPresent())
            .toList();
    List<ConfigLine> shared = partitions.stream().filter(line -> !isExclusive(line)).toList();
    Set<String> hosts =
        site.nodes().stream().flatMap(node -> node.hosts().stream()).collect(toSet());
    boolean noGpus =
        gpuHosts.isEmpty() && site.nodes().stream().anyMatch(node -> node.line().isPresent());
    return !noGpus
        && (partitions.isEmpty()
            || shared.stream()
                .anyMatch(line -> mayHave(line.get("Nodes").orElse(""), gpuHosts, hosts)));
  }

  private static boolean isExclusive(ConfigLine partition) {
    return partition
            .get("OverSubscribe")
            .or(() -> partition.get("Shared"))
            .orElse("")
            .equalsIgnoreCase("EXCLUSIVE")
        || partition.get("Exclusive").orElse("").matches("(?i)node|topo");
  }

  /** A name that is no host's is ALL or a NodeSet. */
  private static boolean mayHave(String nodes, Set<String> gpuHosts, Set<String> hosts) {
    try {
      return HostList.expand(nodes).stream()
          .anyMatch(name -> gpuHosts.contains(name) || !hosts.contains(name));
    } catch (UsageException malformed) {
      return true;
    }
  }
}
