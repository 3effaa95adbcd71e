package io.topoplan.launch;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.topoplan.launch.internal.env.JobEnvironment;
import io.topoplan.launch.internal.env.RankVariables;
import io.topoplan.plan.Rank;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * The script that each rank runs: it finds its local rank and its GPUs, and sets its environment.
 */
final class RankScript {
  /** Linux passes no longer argument to a program. */
  private static final int MAX_ARGUMENT_LENGTH = 128 << 10;

  private RankScript() {}

  static String wrapper(Job job) {
    boolean alone = job.hosts.values().stream().allMatch(ranks -> ranks.size() == 1);
    return Sh.start(
            "Binds one rank to its CPUs and memory, sets its environment, and becomes its command.",
            "LAUNCHER ./THIS COMMAND...",
            1)
        + "# The innermost launcher wins.\n"
        + ("topoplan_rank=" + RankVariables.shellExpression(alone ? "0" : "") + "\n")
        + "[ -n \"$topoplan_rank\" ] || topoplan_fail 'no local rank; start this with srun, mpirun,"
        + " mpiexec or torchrun, or set LOCAL_RANK'\n"
        + body(job, job::memoryOption)
        + BindingScript.bindIfTheJobs();
  }

  /**
   * Returns lines that define {@code $topoplan_script}, for a launcher that binds the CPUs itself.
   */
  static String embedded(Job job, RankVariables launcher, Function<Rank, String> memoryOption) {
    String script =
        Sh.FAIL
            + "topoplan_rank=$"
            + launcher.localRank
            + "\n"
            + body(job, memoryOption)
            + BindingScript.verify();
    return "# Each rank runs this. It checks that the binding took, and sets the environment.\n"
        + assigned(script);
  }

  /**
   * Returns the same for hosts that differ, whose ranks must bind themselves. It also writes the
   * host of each rank to {@code $topoplan_files/hosts}.
   */
  static String embeddedForAnyHosts(Job job, String findLocalRank) {
    String script =
        Sh.FAIL + findLocalRank + body(job, job::memoryOption) + BindingScript.bindIfTheJobs();
    return "# Each rank runs this. It binds itself, and sets the environment.\n"
        + assigned(script)
        + Sh.TEMPORARY_FOLDER
        + Sh.file("hosts", job.hostOfEachRank());
  }

  private static String assigned(String script) {
    checkUsage(
        script.length() < MAX_ARGUMENT_LENGTH,
        "these hosts differ in too many ways for one command line; use the wrapper, with the"
            + " slurm-hostfile or the openmpi rankfile");
    return Sh.assign("topoplan_script", script);
  }

  /** Returns lines that set the variables of local rank {@code $topoplan_rank}, or stop. */
  static String body(Job job, Function<Rank, String> memoryOption) {
    Collection<List<String>> likeHosts = job.likeHosts();
    GpuScript gpus = new GpuScript(job);
    StringBuilder text = new StringBuilder(gpus.functions());
    if (likeHosts.size() == 1) {
      text.append(ofHost(job, job.hosts.values().iterator().next(), memoryOption));
    } else {
      text.append(
          "read -r topoplan_host </proc/sys/kernel/hostname\n"
              + "case ${SLURMD_NODENAME:-$topoplan_host} in\n");
      for (List<String> hosts : likeHosts) {
        text.append(
            hosts.stream()
                .map(host -> host + " | " + host + ".*")
                .collect(joining(" | ", "  ", ")\n")));
        text.append(
            (ofHost(job, requireNonNull(job.hosts.get(hosts.get(0))), memoryOption) + ";;")
                .indent(4));
      }
      text.append("  *) topoplan_fail \"the plan has no ranks on $topoplan_host\" ;;\nesac\n");
    }
    return text + gpus.checkOrder() + gpus.export();
  }

  private static String ofHost(Job job, List<Rank> ranks, Function<Rank, String> memoryOption) {
    boolean own = job.options.ownGpusOnly();
    Function<Rank, String> lines =
        rank ->
            BindingScript.variables(rank.cpus(), memoryOption.apply(rank))
                + (own ? new GpuScript(job).add(rank) : "")
                + exports(job, rank);
    return Sh.forEachRank(ranks, lines, "topoplan_fail")
        + (own ? "" : new GpuScript(job).add(ranks.get(0)));
  }

  /** Returns lines that set a rank's variables, less the list of GPUs, which depends on the job. */
  static String exports(Job job, Rank rank) {
    return Sh.exports(
        Map.of(JobEnvironment.DEVICE, job.gpus.ownOrdinals(rank)), job.defaults(rank));
  }
}
