package io.topoplan.slurm.internal.generate;

import io.topoplan.internal.SafeText;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.internal.node.NodeSettings;
import io.topoplan.slurm.internal.site.Site;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Writes README.txt: the steps that install the files, in an order that is safe for running jobs.
 */
final class InstallSteps {
  private static final int WIDTH = 96;

  private final Cluster cluster;
  private final Set<String> files;
  private final StringBuilder text = new StringBuilder();
  private int number;

  private InstallSteps(Cluster cluster, Set<String> files) {
    this.cluster = cluster;
    this.files = files;
  }

  static String write(
      Cluster cluster,
      List<Partition> partitions,
      SiteAdvice advice,
      Set<String> rebuilt,
      Set<String> files) {
    InstallSteps steps = new InstallSteps(cluster, files);
    steps.text.append(
        "# How to install these files. topoplan changes nothing on the system by itself.\n");
    if (cluster.options.newCluster().isPresent()) {
      steps.forNewCluster();
    } else {
      steps.forRunningCluster(
          advice, cluster.site.path().isEmpty() ? "" : HostList.collapse(rebuilt));
    }
    steps.check(partitions);
    if (!advice.conflicts.isEmpty()) {
      steps.text.append("#\n# What conflicts, and was left as it is:\n");
      advice.conflicts.forEach(conflict -> steps.paragraph("  - ", conflict));
    }
    return steps.text
        + """
        #
        # pam_slurm_adopt.txt is optional; read it first.
        #
        # Device minors can change at boot. After a change of hardware, driver or firmware, run the same
        # "topoplan slurm" command with --check.
        """;
  }

  /** Returns the steps for a topology alone. */
  static String ofTopology(TopologyWriter writer) {
    return """
    # How to install these files. topoplan changes nothing on the system by itself.
    #
    # 1. Copy %s beside slurm.conf, on the controller and every node.
    #    Keep a copy of what is there, and carry over any topology that a partition names.
    #
    # 2. See that slurm.conf has this line:
    #      TopologyPlugin=%s
    #
    # 3. Restart slurmctld, and then slurmd on the nodes. Running jobs go on.
    #
    # 4. Slurm starts on wrong topologies too. Check that it would accept a job on all nodes:
    #      scontrol show topology
    #      sbatch --test-only -N "$(sinfo -h -p PARTITION -o %%D)" -p PARTITION --wrap true
    """
        .formatted(String.join(" and ", writer.files().keySet()), writer.plugin());
  }

  private void step(String what, String... commands) {
    text.append("#\n");
    paragraph(++number + ". ", what);
    Stream.of(commands)
        .forEach(command -> text.append("#      " + SafeText.printable(command) + "\n"));
  }

  private void paragraph(String lead, String words) {
    String indent = lead;
    for (String line : SafeText.comment(words, WIDTH - lead.length()).toList()) {
      text.append("# ").append(indent).append(line.substring("# ".length())).append('\n');
      indent = " ".repeat(lead.length());
    }
  }

  private void forNewCluster() {
    step(
        "Install Slurm and munge everywhere, with the same /etc/munge/munge.key and the same user"
            + " slurm. Slurm must have been built with Lua; the distributions' packages are.");
    step(
        "Copy the .conf files, any topology.yaml and job_submit.lua to /etc/slurm on the controller"
            + " and every node.");
    step(
        "On the controller:",
        "install -d -o slurm /var/lib/slurm/slurmctld",
        "systemctl enable --now munge slurmctld");
    step(
        "On each node:", "install -d /var/lib/slurm/slurmd", "systemctl enable --now munge slurmd");
  }

  private void forRunningCluster(SiteAdvice advice, String changing) {
    Site site = cluster.site;
    if (site.path().isEmpty()) {
      step(
          "If the cluster runs already, first run topoplan again with --slurm-conf. These files"
              + " would replace its gres.conf and job_submit.lua, and a change of its select, task"
              + " or proctrack plugin ends running jobs.");
    }
    step("Keep a copy of the folder that slurm.conf is in.");
    String leaving = site.path().isEmpty() ? "" : HostList.collapse(cluster.removed);
    String drained =
        Stream.of(changing, leaving)
            .filter(hosts -> !hosts.isEmpty())
            .collect(Collectors.joining(","));
    if (!drained.isEmpty()) {
      step(
          "Drain the nodes that change or leave, and wait until no job runs on them. Jobs do not"
              + " survive a change of their node's GPUs or sockets.",
          "scontrol update NodeName='" + drained + "' State=DRAIN Reason=topoplan",
          "squeue -w '" + drained + "'");
    }
    installScript(site);
    step(
        "Stop slurmctld. Running jobs go on, and no new one starts on a half-changed cluster.",
        "systemctl stop slurmctld");
    List<String> confs =
        files.stream()
            .filter(
                name ->
                    (name.endsWith(".conf") || name.equals(TopologyWriter.YAML))
                        && !(name.equals("cgroup.conf") && site.path().isPresent()))
            .toList();
    step(
        "Copy "
            + String.join(", ", confs)
            + " beside slurm.conf."
            + (site.gres().isPresent() && site.path().isPresent()
                ? " This gres.conf has your lines too, so it replaces yours."
                : "")
            + " The last lines of slurm.conf must be:",
        "Include " + cluster.settingsFile,
        "Include " + cluster.nodesFile);
    if (!advice.edits.isEmpty()) {
      step("Edit your files. The line numbers are those from before any edit.");
      advice.edits.forEach(edit -> paragraph("   - ", edit));
    }
    step(
        "Copy the folder to every node"
            + (advice.withOwnGres.isEmpty()
                ? ""
                : ", but leave gres.conf as it is on " + HostList.collapse(advice.withOwnGres))
            + ". Restart slurmd on all of them, the old ones too, and then"
            + " start slurmctld. A daemon that does not know of every node cannot pass messages"
            + " on.",
        "systemctl restart slurmd",
        "systemctl start slurmctld");
    if (!changing.isEmpty()) {
      step(
          "Put the drained nodes back.",
          "scontrol update NodeName='" + changing + "' State=RESUME");
    }
  }

  private void installScript(Site site) {
    if (cluster.usesConsTres() && !site.has("JobSubmitPlugins", "job_submit/lua")) {
      step(
          "See that Slurm has its Lua plugin. slurmctld will not start without it.",
          "ls \"$(scontrol show config | sed -n 's/^PluginDir *= //p')\"/job_submit_lua.so");
    }
    if (files.contains(ConfigWriter.OWN_SCRIPT)) {
      String beside =
          site.path()
              .orElseThrow()
              .resolveSibling(ConfigWriter.OWN_SCRIPT)
              .toAbsolutePath()
              .normalize()
              .toString();
      step(
          "On the controller, copy topoplan.lua beside slurm.conf. Then load it at the end of your"
              + " job_submit.lua, before its last \"return\" if it ends in one. Yours runs first,"
              + " and can still reject a job. Correct the path if Slurm has its files elsewhere.",
          "dofile(" + SubmitScript.literal(beside) + ")");
    } else if (files.contains(ConfigWriter.SCRIPT)) {
      step(
          "On the controller, copy job_submit.lua beside slurm.conf. This comes first, since"
              + " slurmctld does not start without it.");
    }
  }

  private void check(List<Partition> partitions) {
    step(
        "Check that the nodes are idle, with their GPUs' sockets in (S:...).",
        "sinfo -N -o '%N %T %G %E'");
    List<String> commands = new ArrayList<>();
    for (Partition partition : partitions) {
      if (partition.hasGpus() && !partition.groups().isEmpty()) {
        NodeSettings kind = partition.groups().get(0).kind();
        String job =
            "srun -p %s -w %s --gres=gpu:%%1$s sh -s %%1$s %s"
                .formatted(
                    partition.name().replace("%", "%%"),
                    partition.hosts().get(0),
                    kind.hasNumaSockets() ? "numa" : "package");
        commands.add(job.formatted(1) + " <check_job.sh");
        if (kind.features().contains("nvlink") && kind.devices().size() > 1) {
          commands.add(job.formatted(2) + " nvlink <check_job.sh");
        }
      }
    }
    if (!commands.isEmpty()) {
      step(
          "Check what a job gets on an idle node, as Slurm accepts wrong cores and links silently."
              + " The script fails if the job sees other GPUs than its own, a GPU has no core"
              + " beside it, or two GPUs have no NVLink.",
          commands.toArray(String[]::new));
    }
  }
}
