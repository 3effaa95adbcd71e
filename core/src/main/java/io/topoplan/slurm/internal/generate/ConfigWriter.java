package io.topoplan.slurm.internal.generate;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Iterables;
import com.google.common.collect.Sets;
import io.topoplan.input.InputException;
import io.topoplan.internal.Plurals;
import io.topoplan.slurm.SlurmConfig;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.SlurmVersion;
import io.topoplan.slurm.internal.site.Checksum;
import io.topoplan.slurm.internal.site.Drift;
import io.topoplan.slurm.internal.site.Site;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;

/** Writes all files for the hosts that were read. Those that hardly vary are resources. */
public final class ConfigWriter {
  static final String SCRIPT = "job_submit.lua";

  /** The script's name where the site has a job_submit.lua, so that a copy cannot replace that. */
  static final String OWN_SCRIPT = "topoplan.lua";

  private static final String NEW = ".new";

  private final Cluster cluster;
  private final List<Partition> partitions;
  private final Optional<TopologyWriter> topology;
  private final ClusterConf settings;
  private final SiteAdvice advice;
  private final String heading;
  private final String nodes;
  private final String gres;
  private final Drift drift;

  /**
   * Takes the hosts that were read, why others could not be, and which hosts of an earlier run lose
   * their lines if they were not read.
   */
  public ConfigWriter(
      List<ReadHost> hosts,
      Map<String, String> unreadable,
      Predicate<String> isRemoved,
      NetworkChoice network,
      SlurmOptions options,
      Site site)
      throws InputException {
    cluster = new Cluster(hosts, unreadable, isRemoved, options, site);
    partitions = Partitions.of(cluster);
    topology = network.writer(Sets.difference(cluster.allHosts(), Set.of("")), options, site);
    settings = new ClusterConf(cluster, topology.map(TopologyWriter::plugin));
    advice = new SiteAdvice(cluster, partitions, settings);
    String release = options.version().map(SlurmVersion::toString).orElse("22.05 to 26.05");
    heading = Site.HEADING + " for Slurm " + release + ".\n";
    nodes = "# " + heading + NodesConf.write(cluster, partitions);
    gres = GresConf.write(cluster, "# " + heading);
    drift = new Drift(site, nodes, gres, new TreeSet<>(cluster.read));
  }

  public Map<String, String> files() throws InputException {
    Map<String, String> files = new LinkedHashMap<>();
    if (cluster.options.newCluster().isPresent()) {
      putUnlessEdited(
          files,
          "slurm.conf",
          "# "
              + heading
              + ConfText.resource("slurm.conf")
                  .replace("@NAME@", cluster.options.newCluster().get())
                  .replace("@CONTROLLER@", controller()));
    }
    files.put("gres.conf", gres);
    files.put(cluster.nodesFile, nodes);
    files.put(cluster.settingsFile, "# " + heading + settings.text());
    topology.ifPresent(writer -> files.putAll(writer.files()));
    if (cluster.site.cgroupConf().isEmpty()) {
      putUnlessEdited(files, "cgroup.conf", ConfText.resource("cgroup.conf"));
    }
    if (cluster.usesConsTres()) {
      putUnlessEdited(
          files,
          cluster.site.hasOwnSubmitScript() ? OWN_SCRIPT : SCRIPT,
          "-- " + heading + SubmitScript.write(cluster, partitions));
    }
    for (String name : List.of("check_job.sh", "pam_slurm_adopt.txt")) {
      files.put(name, ConfText.resource(name));
    }
    files.put(
        "README.txt",
        InstallSteps.write(
            cluster,
            partitions,
            advice,
            drift.rebuiltHosts(),
            ImmutableSet.copyOf(
                Iterables.transform(files.keySet(), name -> name.replace(NEW, "")))));
    return files;
  }

  /**
   * Adds a file that is written whole. If the earlier one was edited, the new one goes beside it.
   */
  private void putUnlessEdited(Map<String, String> files, String name, String text)
      throws InputException {
    files.put(
        cluster.site.hasEdited(name) ? name + NEW : name,
        Checksum.appendTo(text, name.endsWith(".lua") ? "--" : "#"));
  }

  private String controller() {
    for (NodeGroup group : cluster.groups) {
      checkUsage(
          group.missing().isEmpty(),
          "a new cluster cannot start while the line of %s lacks %s",
          group.hosts().isEmpty() ? "the node" : group.names(),
          String.join("; ", group.missing()));
    }
    return cluster.options.controller().orElseGet(() -> Collections.min(cluster.allHosts()));
  }

  public List<String> warnings() throws InputException {
    List<String> warnings = ConfigWarnings.of(cluster);
    partitions.forEach(partition -> warnings.addAll(partition.changedDefaults(cluster.site)));
    topology.ifPresent(writer -> warnings.addAll(writer.warnings()));
    warnings.addAll(advice.conflicts);
    for (String name : List.of("slurm.conf", "cgroup.conf", SCRIPT, OWN_SCRIPT)) {
      if (cluster.site.hasEdited(name)) {
        warnings.add(
            name + " was edited, and stays as it is. Merge what you need from " + name + NEW + ".");
      }
    }
    if (!advice.edits.isEmpty()) {
      warnings.add(
          "Your files need "
              + Plurals.count(advice.edits.size(), "edit")
              + " before these can be installed; README.txt lists them.");
    }
    return warnings;
  }

  public List<SlurmConfig.Change> changes() throws InputException {
    return ImmutableList.copyOf(
        Iterables.concat(
            drift.changes(), topology.isEmpty() ? List.of() : topology.get().changes()));
  }

  /** Returns why each host that was to be read has no new lines. */
  public Map<String, String> unusableHosts() {
    return cluster.unusable;
  }

  /** Returns the hosts of an earlier run that nothing was said of. */
  public Collection<String> absentHosts() {
    return Sets.difference(cluster.kept, cluster.unusable.keySet());
  }
}
