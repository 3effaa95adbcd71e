package io.topoplan.launch;

import static java.util.stream.Collectors.joining;

import io.topoplan.plan.Rank;
import java.util.List;

/** A script for MPICH's mpiexec, which takes Linux CPUs, and leaves a rank unbound if it cannot. */
final class MpichScript {
  private MpichScript() {}

  static String write(Job job) {
    List<Rank> ranks = job.ranksOfEachHost("mpiexec");
    String hosts =
        job.hosts.size() == 1
            ? ""
            : " -hosts " + String.join(",", job.hosts.keySet()) + " -ppn " + ranks.size();
    // A comma parts ranks, so a plus joins one rank's CPUs.
    String binding =
        ranks.stream()
            .map(rank -> Job.cpus(rank).toString().replace(',', '+'))
            .collect(joining(","));
    return Sh.start(
            "Starts the job with MPICH. MPIEXEC names another mpiexec.", "sh THIS COMMAND...", 1)
        + RankScript.embedded(job, LocalRank.HYDRA, job::memoryOption)
        + ("exec \"${MPIEXEC:-mpiexec}\" -n "
            + job.plan.ranks().size()
            + hosts
            + " -bind-to user:"
            + binding)
        + " \\\n  sh -c \"$topoplan_script\" topoplan \"$@\"\n";
  }
}
