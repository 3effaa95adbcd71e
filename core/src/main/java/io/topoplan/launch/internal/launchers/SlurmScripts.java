package io.topoplan.launch.internal.launchers;

import static com.google.common.base.Strings.lenientFormat;
import static java.math.BigInteger.ZERO;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import io.topoplan.internal.ShellWords;
import io.topoplan.launch.internal.binding.JobBinding;
import io.topoplan.launch.internal.binding.RankBinding;
import io.topoplan.launch.internal.env.RankVariables;
import io.topoplan.launch.internal.shell.RankScript;
import io.topoplan.launch.internal.shell.Sh;
import io.topoplan.model.CpuSet;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.model.internal.HostNames;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.internal.GresOrder;
import java.math.BigInteger;
import java.util.List;
import java.util.function.Function;

/** Scripts for srun and sbatch. Slurm takes masks of Linux CPUs, one for each local task. */
public final class SlurmScripts {
  private final JobBinding job;
  private final List<RankBinding> ranks;
  private final boolean uniform;
  private final boolean tianhe;
  private final String srun;

  public SlurmScripts(JobBinding job, boolean tianhe) {
    this.job = job;
    this.ranks = job.hosts.values().iterator().next();
    // Slurm sorts a list of nodes, so blocks in another order need the host file too.
    List<String> hosts = List.copyOf(job.hosts.keySet());
    this.uniform = job.isUniform() && HostList.expand(HostList.collapse(hosts)).equals(hosts);
    this.tianhe = tianhe;
    this.srun = tianhe ? "yhrun" : "srun";
  }

  public String step() {
    return Sh.start(
            "Starts the job as a step. Run it in an allocation that has the plan's CPUs and GPUs.",
            "sh THIS COMMAND...",
            1)
        + lenientFormat(
            """
            [ -n "${SLURM_JOB_ID:-}" ] || topoplan_fail 'run this inside an allocation, such as \
            salloc --exclusive --gres=gpu:%s'
            """,
            gpusOfEachHost())
        + launch();
  }

  public String batch() {
    List<String> options = placement(/* namesOneHost= */ true);
    options.addAll(List.of("--exclusive", "--mem=0", "--gres=gpu:" + gpusOfEachHost()));
    return options.stream()
            .map(option -> "#SBATCH " + option + "\n")
            .collect(joining("", "#!/bin/sh\n", ""))
        + Sh.preamble(
            "The plan names CPUs and GPUs outright, so the job asks for whole nodes.",
            (tianhe ? "yhbatch" : "sbatch") + " THIS COMMAND...",
            1)
        + launch();
  }

  /** Returns how many GPUs every host has. An exclusive job gets all, even if it asks for fewer. */
  private int gpusOfEachHost() {
    return job.hosts.values().stream()
        .mapToInt(own -> GresOrder.forJobs(own.get(0).node()).size())
        .min()
        .orElseThrow();
  }

  private List<String> placement(boolean namesOneHost) {
    List<String> options =
        Lists.newArrayList("--nodes=" + job.hosts.size(), "--ntasks=" + job.ranks.size());
    if (uniform) {
      options.add("--ntasks-per-node=" + ranks.size());
    }
    if (job.hosts.size() > 1) {
      options.add("--nodelist=" + HostList.collapse(job.hosts.keySet()));
    } else if (namesOneHost) {
      job.onlyHost.ifPresent(host -> options.add("--nodelist=" + HostNames.shortName(host)));
    }
    return options;
  }

  private String launch() {
    return uniform ? launchInBlocks() : launchByHostFile();
  }

  /**
   * Has Slurm only place the ranks, which bind themselves: it takes one mask list for all hosts.
   */
  private String launchByHostFile() {
    return RankScript.embeddedForAnyHosts(job, "topoplan_rank=$SLURM_LOCALID\n")
        + """
        # The host file alone says where tasks go, and each may use all the CPUs of its host.
        unset SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_NTASKS_PER_NODE SLURM_NNODES SLURM_JOB_NUM_NODES
        """
        + lenientFormat(
            "SLURM_HOSTFILE=$topoplan_files/hosts %s --ntasks=%s --distribution=arbitrary %s",
            srun, job.ranks.size(), tianhe ? "--cpu_bind=none" : "--whole --cpu-bind=none")
        + Sh.RUN_SCRIPT;
  }

  private String launchInBlocks() {
    // Tianhe's Slurm may be old: it lacks --whole, and spells options with an underscore.
    String bind = tianhe ? "_bind=" : "-bind=";
    List<String> options = placement(/* namesOneHost= */ false);
    options.add(tianhe ? "--distribution=block" : "--distribution=block --whole");
    options.add("--cpu" + bind + "mask_cpu:" + forEachTask(rank -> mask(rank.requireCpus())));
    boolean ownPolicy = !tianhe && ranks.stream().allMatch(rank -> rank.memoryNodes().size() == 1);
    if (ownPolicy) {
      String prefer = ranks.get(0).memoryIsStrict() ? "" : "prefer,";
      String nodes = forEachTask(rank -> DeviceNumbers.list(rank.memoryNodes()));
      options.add("--mem" + bind + prefer + "map_mem:" + nodes);
    }
    options.replaceAll(option -> option.contains("[") ? ShellWords.quote(option) : option);
    return RankScript.embedded(
            job, RankVariables.SLURM, rank -> ownPolicy ? "" : rank.memoryOption())
        + """
        # A count of CPUs for each task would shrink the step, and Slurm would then refuse the masks.
        unset SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK SLURM_TRES_PER_TASK
        """
        + ("exec " + srun + " " + String.join(" ", options))
        + Sh.RUN_SCRIPT;
  }

  private String forEachTask(Function<RankBinding, String> value) {
    return ranks.stream().map(value).collect(joining(","));
  }

  private static String mask(CpuSet cpus) {
    return "0x"
        + cpus.stream().boxed().reduce(ZERO, BigInteger::setBit, BigInteger::or).toString(16);
  }
}
