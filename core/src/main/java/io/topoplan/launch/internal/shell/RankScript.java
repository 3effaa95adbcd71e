package io.topoplan.launch.internal.shell;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.stream.Collectors.joining;

import io.topoplan.launch.internal.binding.JobBinding;
import io.topoplan.launch.internal.binding.RankBinding;
import io.topoplan.launch.internal.env.JobEnvironment;
import io.topoplan.launch.internal.env.RankVariables;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** The script that each rank runs to find its local rank and GPUs, and set its environment. */
public final class RankScript {
  /** Linux's limit on the length of one argument. */
  private static final int MAX_ARGUMENT_LENGTH = 128 << 10;

  private RankScript() {}

  public static String wrapper(JobBinding job) {
    boolean alone = job.hosts.values().stream().allMatch(ranks -> ranks.size() == 1);
    return Sh.start(
            "Binds one rank to its CPUs and memory, sets its environment, and becomes its command.",
            "LAUNCHER ./THIS COMMAND...",
            1)
        + "# The innermost launcher wins.\n"
        + ("topoplan_rank=" + RankVariables.shellExpression(alone ? "0" : "") + "\n")
        + "[ -n \"$topoplan_rank\" ] || topoplan_fail 'no local rank; start this with srun, mpirun,"
        + " mpiexec or torchrun, or set LOCAL_RANK'\n"
        + body(job, RankBinding::memoryOption)
        + BindingScript.checkAndBind();
  }

  /** Returns lines that define {@code $topoplan_script}, for a launcher that binds the CPUs. */
  public static String embedded(
      JobBinding job, RankVariables launcher, Function<RankBinding, String> memoryOption) {
    String findLocalRank = "topoplan_rank=$" + launcher.localRank + "\n";
    return "# Each rank runs this. It checks that the binding took, and sets the environment.\n"
        + defineScript(findLocalRank + body(job, memoryOption) + BindingScript.verify());
  }

  /**
   * Returns lines that define {@code $topoplan_script} for hosts that differ, whose ranks must bind
   * themselves. They also write the host of each rank to {@code $topoplan_files/hosts}.
   */
  public static String embeddedForAnyHosts(JobBinding job, String findLocalRank) {
    String body = body(job, RankBinding::memoryOption);
    return "# Each rank runs this. It binds itself, and sets the environment.\n"
        + defineScript(findLocalRank + body + BindingScript.checkAndBind())
        + Sh.TEMPORARY_FOLDER
        + Sh.file("hosts", job.hostOfEachRank());
  }

  private static String defineScript(String lines) {
    String script = Sh.FAIL + lines;
    checkUsage(
        script.length() < MAX_ARGUMENT_LENGTH,
        "these hosts differ in too many ways for one command line; use the wrapper, with the"
            + " slurm-hostfile or the openmpi rankfile");
    return Sh.assign("topoplan_script", script);
  }

  /** Returns lines that set the variables of local rank {@code $topoplan_rank}, or stop. */
  public static String body(JobBinding job, Function<RankBinding, String> memoryOption) {
    Collection<List<String>> identicalHosts = job.identicalHosts();
    GpuScript gpus = new GpuScript(job);
    StringBuilder text = new StringBuilder(gpus.functions());
    if (identicalHosts.size() == 1) {
      text.append(ofHost(job, job.hosts.values().iterator().next(), memoryOption));
    } else {
      text.append("read -r topoplan_host </proc/sys/kernel/hostname\n");
      text.append("case ${SLURMD_NODENAME:-$topoplan_host} in\n");
      for (List<String> hosts : identicalHosts) {
        String patterns =
            hosts.stream().map(host -> host + " | " + host + ".*").collect(joining(" | "));
        text.append("  " + patterns + ")\n");
        text.append((ofHost(job, job.ranksOn(hosts.get(0)), memoryOption) + ";;").indent(4));
      }
      text.append("  *) topoplan_fail \"the plan has no ranks on $topoplan_host\" ;;\nesac\n");
    }
    return text + gpus.checkOrder() + gpus.export();
  }

  private static String ofHost(
      JobBinding job, List<RankBinding> ranks, Function<RankBinding, String> memoryOption) {
    boolean own = job.options.ownGpusOnly();
    Function<RankBinding, String> lines =
        rank ->
            BindingScript.variables(rank.cpus(), memoryOption.apply(rank))
                + (own ? new GpuScript(job).add(rank) : "")
                + exports(rank);
    return Sh.forEachRank(ranks, lines, "topoplan_fail")
        + (own ? "" : new GpuScript(job).add(ranks.get(0)));
  }

  /** Returns lines that set a rank's variables, except the GPU list, which depends on the job. */
  public static String exports(RankBinding rank) {
    return Sh.exports(Map.of(JobEnvironment.DEVICE, rank.ownOrdinals()), rank.defaults());
  }
}
