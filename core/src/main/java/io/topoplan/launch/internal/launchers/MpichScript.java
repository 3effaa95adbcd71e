package io.topoplan.launch.internal.launchers;

import static com.google.common.base.Strings.lenientFormat;
import static java.util.stream.Collectors.joining;

import io.topoplan.launch.internal.binding.JobBinding;
import io.topoplan.launch.internal.binding.RankBinding;
import io.topoplan.launch.internal.env.RankVariables;
import io.topoplan.launch.internal.shell.RankScript;
import io.topoplan.launch.internal.shell.Sh;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;

/** A script for MPICH's mpiexec, which takes Linux CPUs, and leaves a rank unbound if it cannot. */
public final class MpichScript {
  private MpichScript() {}

  public static String write(JobBinding job) {
    return Sh.start(
            "Starts the job with MPICH. MPIEXEC names another mpiexec.", "sh THIS COMMAND...", 1)
        + (job.isUniform() ? inBlocks(job) : byHostFile(job));
  }

  private static String byHostFile(JobBinding job) {
    // mpiexec starts MPI_LOCALRANKID again at 0 each time that the file returns to a host.
    Map<Integer, StringJoiner> ranksByLocalRank = new TreeMap<>();
    for (RankBinding rank : job.ranks) {
      ranksByLocalRank
          .computeIfAbsent(rank.localRank(), unused -> new StringJoiner("|"))
          .add(String.valueOf(rank.rank()));
    }
    String findLocalRank =
        ranksByLocalRank.entrySet().stream()
            .map(local -> "  " + local.getValue() + ") topoplan_rank=" + local.getKey() + " ;;\n")
            .collect(joining("", "case $PMI_RANK in\n", "esac\n"));
    return RankScript.embeddedForAnyHosts(job, findLocalRank)
        + lenientFormat(
            "\"${MPIEXEC:-mpiexec}\" -n %s -f \"$topoplan_files/hosts\" -bind-to none",
            job.ranks.size())
        + Sh.RUN_SCRIPT;
  }

  private static String inBlocks(JobBinding job) {
    List<RankBinding> ranks = job.ranksOfEachHost("mpiexec");
    String hosts =
        job.hosts.size() == 1
            ? ""
            : " -hosts " + String.join(",", job.hosts.keySet()) + " -ppn " + ranks.size();
    // A comma separates ranks, so a plus joins one rank's CPUs.
    String binding =
        ranks.stream()
            .map(rank -> rank.requireCpus().toString().replace(',', '+'))
            .collect(joining(","));
    return RankScript.embedded(job, RankVariables.HYDRA, RankBinding::memoryOption)
        + lenientFormat(
            "exec \"${MPIEXEC:-mpiexec}\" -n %s%s -bind-to user:%s",
            job.ranks.size(), hosts, binding)
        + Sh.RUN_SCRIPT;
  }
}
