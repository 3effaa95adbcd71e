package io.topoplan.launch.internal.launchers;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import io.topoplan.launch.internal.binding.JobBinding;
import io.topoplan.launch.internal.binding.RankBinding;
import io.topoplan.launch.internal.shell.EmbeddedScript;
import io.topoplan.launch.internal.shell.HostsScript;
import io.topoplan.launch.internal.shell.RankScript;
import io.topoplan.launch.internal.shell.Sh;

/** A script for MPICH's mpiexec, which takes Linux CPUs, and leaves a rank unbound if it cannot. */
public final class MpichScript {
  private static final int DIGITS_ON_A_LINE = 4_000;

  private MpichScript() {}

  public static String write(JobBinding job) {
    EmbeddedScript script =
        job.isUniform()
            ? RankScript.checking(job, findLocalRank(job), RankBinding::memoryOption)
            : RankScript.binding(job, findLocalRank(job));
    String hosts =
        HostsScript.function(job)
            + Sh.TEMPORARY_FOLDER
            + "topoplan_hosts | uniq -c | awk '{ print $2 \":\" $1 }' >\"$topoplan_files/hosts\"\n";
    String mpiexec = "\"${MPIEXEC:-mpiexec}\" -n " + job.ranks.size();
    return Sh.start(
            "Starts the job with MPICH. MPIEXEC names another mpiexec.", "sh THIS COMMAND...", 1)
        + script.definition()
        + (job.hosts.size() == 1
            ? "exec " + mpiexec
            : hosts + mpiexec + " -f \"$topoplan_files/hosts\"")
        + (" -bind-to " + (job.isUniform() ? "user:" + binding(job) : "none"))
        + script.command();
  }

  /** A comma separates ranks, so a plus joins one rank's CPUs. */
  private static String binding(JobBinding job) {
    return job.ranksOfEachHost("mpiexec").stream()
        .map(rank -> rank.requireCpus().toString().replace(',', '+'))
        .collect(joining(","));
  }

  /**
   * mpiexec starts MPI_LOCALRANKID again at 0 each time that its file returns to a host. Then a
   * table has each rank's.
   */
  private static String findLocalRank(JobBinding job) {
    if (job.isInBlocks()) {
      return "topoplan_rank=$MPI_LOCALRANKID\n";
    }
    int width =
        String.valueOf(job.ranks.stream().mapToInt(RankBinding::localRank).max().orElseThrow())
            .length();
    String digits =
        job.ranks.stream()
            .map(rank -> Strings.padStart(String.valueOf(rank.localRank()), width, '0'))
            .collect(joining());
    return Splitter.fixedLength(DIGITS_ON_A_LINE)
            .splitToStream(digits)
            .map(line -> "topoplan_has=${topoplan_has}" + line + "\n")
            .collect(joining("", "topoplan_has=\n", ""))
        + "topoplan_rank=$(echo \"$topoplan_has\" | awk -v rank=\"$PMI_RANK\" '{ print substr($0, rank * %1$s + 1, %1$s) + 0 }')\n"
            .formatted(width);
  }
}
