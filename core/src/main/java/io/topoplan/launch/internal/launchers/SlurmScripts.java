package io.topoplan.launch.internal.launchers;

import static com.google.common.base.Strings.lenientFormat;
import static java.math.BigInteger.ZERO;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import io.topoplan.internal.ShellWords;
import io.topoplan.launch.internal.binding.JobBinding;
import io.topoplan.launch.internal.binding.RankBinding;
import io.topoplan.launch.internal.shell.EmbeddedScript;
import io.topoplan.launch.internal.shell.HostsScript;
import io.topoplan.launch.internal.shell.RankScript;
import io.topoplan.launch.internal.shell.Sh;
import io.topoplan.model.CpuSet;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.internal.GresOrder;
import java.math.BigInteger;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Scripts for srun and sbatch. Slurm takes masks of Linux CPUs, one for each local task. */
public final class SlurmScripts {
  private final JobBinding job;
  private final List<RankBinding> ranks;
  private final boolean tianhe;
  private final String srun;

  public SlurmScripts(JobBinding job, boolean tianhe) {
    this.job = job;
    this.ranks = job.hosts.values().iterator().next();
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
            salloc --exclusive%s'
            """,
            gres().map(option -> " " + option).orElse(""))
        + launch();
  }

  public String batch() {
    List<String> options = placement(/* namesOneHost= */ true);
    options.addAll(List.of("--exclusive", "--mem=0"));
    gres().ifPresent(options::add);
    return options.stream()
            .map(option -> "#SBATCH " + option + "\n")
            .collect(joining("", "#!/bin/sh\n", ""))
        + Sh.preamble(
            "The plan names CPUs and GPUs outright, so the job asks for whole nodes.",
            (tianhe ? "yhbatch" : "sbatch") + " THIS COMMAND...",
            1)
        + launch();
  }

  private Optional<String> gres() {
    return job.gpus.isNone ? Optional.empty() : Optional.of("--gres=gpu:" + gpusOfEachHost());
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
    if (job.isUniform()) {
      options.add("--ntasks-per-node=" + ranks.size());
    }
    if (job.hosts.size() > 1) {
      options.add("--nodelist=" + HostList.collapse(job.hosts.keySet()));
    } else if (namesOneHost) {
      job.onlyHost.ifPresent(host -> options.add("--nodelist=" + host));
    }
    return options;
  }

  /** Returns the lines that start the ranks. */
  String launch() {
    return HostsScript.rendezvous(job)
        + """
        # What the allocation asked for each task would shrink the step, or bind its GPUs.
        unset SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_GPUS_PER_TASK SLURM_NTASKS_PER_GPU SLURM_GPU_BIND SLURM_TRES_BIND
        """
        + (job.hosts.size() == 1 ? launchOnOneHost() : launchByHostFile());
  }

  /**
   * Returns the lines with which a rank finds itself, and sets what {@code torch.distributed}
   * reads.
   */
  private String identify() {
    boolean alike = job.hosts.values().stream().allMatch(own -> own.size() == ranks.size());
    return "topoplan_rank=$SLURM_LOCALID\n"
        + ("export RANK=\"$SLURM_PROCID\" WORLD_SIZE="
            + job.ranks.size()
            + " LOCAL_RANK=\"$SLURM_LOCALID\"\n")
        + ("export LOCAL_WORLD_SIZE="
            + (alike ? ranks.size() : "\"$(($(echo \"$SLURM_GTIDS\" | tr , '\\n' | wc -l)))\"")
            + "\n");
  }

  /**
   * Has Slurm only place the ranks, which bind themselves. Left to itself, it would order the hosts
   * by their names or their switches, and take one list of masks for all.
   */
  private String launchByHostFile() {
    EmbeddedScript script = RankScript.binding(job, identify());
    return script.definition()
        + HostsScript.function(job)
        + Sh.TEMPORARY_FOLDER
        + """
        topoplan_hosts >"$topoplan_files/hosts"
        # The host file alone says where tasks go, and each may use all the CPUs of its host.
        unset SLURM_NTASKS_PER_NODE SLURM_NNODES SLURM_JOB_NUM_NODES
        """
        + lenientFormat(
            "SLURM_HOSTFILE=$topoplan_files/hosts %s --ntasks=%s --distribution=arbitrary %s",
            srun, job.ranks.size(), tianhe ? "--cpu_bind=none" : "--whole --cpu-bind=none")
        + script.command();
  }

  private String launchOnOneHost() {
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
    EmbeddedScript script =
        RankScript.checking(job, identify(), rank -> ownPolicy ? "" : rank.memoryOption());
    return script.definition()
        + "exec "
        + srun
        + " "
        + String.join(" ", options)
        + script.command();
  }

  private String forEachTask(Function<RankBinding, String> value) {
    return ranks.stream().map(value).collect(joining(","));
  }

  private static String mask(CpuSet cpus) {
    return "0x"
        + cpus.stream().boxed().reduce(ZERO, BigInteger::setBit, BigInteger::or).toString(16);
  }
}
