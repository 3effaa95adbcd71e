package io.topoplan.launch;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.topoplan.model.CpuSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Files and scripts for Open MPI and for Hyper MPI, which derives from it. Slots are logical cores
 * across the machine, the one form that versions 4 and 5 read alike, and count only what the cpuset
 * allows.
 */
final class OpenMpiFiles {
  private final Job job;
  private final List<CpuSet> slots;

  /** Whether some rank has part of a core, so that slots must be threads. */
  private final boolean threads;

  OpenMpiFiles(Job job) {
    this.job = job;
    CpuSet allowed = job.topology.cpus().allowed().orElse(job.topology.cpus().online());
    List<CpuSet> cores =
        job.logicalCores("Open MPI").stream()
            .map(allowed::intersection)
            .filter(core -> !core.isEmpty())
            .toList();
    Set<CpuSet> shares = job.plan.ranks().stream().map(Job::cpus).collect(toSet());
    this.threads =
        shares.stream()
            .anyMatch(
                cpus ->
                    cores.stream()
                        .anyMatch(core -> core.intersects(cpus) && !cpus.containsAll(core)));
    this.slots =
        threads
            ? cores.stream().flatMap(core -> core.stream().mapToObj(CpuSet::of)).toList()
            : cores;
  }

  static String hostfile(Job job) {
    return job.hosts.entrySet().stream()
        .map(host -> host.getKey() + " slots=" + host.getValue().size() + "\n")
        .collect(joining());
  }

  String rankfile() {
    String start = "mpirun -np " + job.plan.ranks().size() + " ";
    return "# Slots are logical "
        + (threads ? "threads" : "cores")
        + " among CPUs "
        + CpuSet.unionOf(slots)
        + ". In a cpuset with others, they are wrong.\n"
        + ("# Open MPI 4: " + start + optionsOfFour("FILE") + " COMMAND\n")
        + ("# Open MPI 5: " + start + optionsOfFive("FILE") + " COMMAND\n")
        + rankLines();
  }

  private String optionsOfFour(String file) {
    return (threads ? "--use-hwthread-cpus " : "") + "--rankfile " + file;
  }

  private String optionsOfFive(String file) {
    return "--map-by rankfile:file=" + file + (threads ? ":hwtcpus" : "");
  }

  private String rankLines() {
    Map<CpuSet, String> slotLists = new HashMap<>();
    return job.plan.ranks().stream()
        .map(
            rank ->
                "rank "
                    + rank.rank()
                    + "="
                    + rank.node().orElse("localhost")
                    + " slot="
                    + slotLists.computeIfAbsent(Job.cpus(rank), this::slotList)
                    + "\n")
        .collect(joining());
  }

  private String slotList(CpuSet cpus) {
    return IntStream.range(0, slots.size())
        .filter(slot -> cpus.intersects(slots.get(slot)))
        .mapToObj(String::valueOf)
        .collect(joining(","));
  }

  String script(boolean donau) {
    String file = "\"$topoplan_files/rankfile\"";
    String run =
        "\"$topoplan_mpirun\" -np "
            + job.plan.ranks().size()
            + " --hostfile \"$topoplan_files/hostfile\" ";
    String rank = " sh -c \"$topoplan_script\" topoplan \"$@\"";
    return Sh.start(
            donau
                ? "Starts the job with Hyper MPI, inside a Donau job."
                : "Starts the job with Open MPI 4 or 5. MPIRUN names another mpirun.",
            "sh THIS COMMAND...",
            1)
        + RankScript.embedded(job, LocalRank.OPEN_MPI, job::memoryOption)
        + "topoplan_mpirun=${MPIRUN:-mpirun} topoplan_files=$(mktemp -d) || exit\n"
        + "trap 'rm -r \"$topoplan_files\"' EXIT\n"
        + ("cat >\"$topoplan_files/hostfile\" <<'TOPOPLAN_END'\n"
            + hostfile(job)
            + "TOPOPLAN_END\n")
        + ("cat >" + file + " <<'TOPOPLAN_END'\n" + rankLines() + "TOPOPLAN_END\n")
        + (donau
            ? run
                + optionsOfFour(file)
                + " \\\n  --mca plm_rsh_agent /opt/batch/agent/tools/dstart"
                + rank
                + "\n"
            : "case $(\"$topoplan_mpirun\" --version) in\n"
                + ("  *') '[1-4].*) " + run + optionsOfFour(file) + rank + " ;;\n")
                + ("  *) " + run + optionsOfFive(file) + rank + " ;;\nesac\n"));
  }
}
