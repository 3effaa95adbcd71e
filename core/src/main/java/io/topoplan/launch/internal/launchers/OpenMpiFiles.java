package io.topoplan.launch.internal.launchers;

import static com.google.common.base.Strings.lenientFormat;
import static java.util.stream.Collectors.joining;

import io.topoplan.launch.internal.binding.JobBinding;
import io.topoplan.launch.internal.binding.RankBinding;
import io.topoplan.launch.internal.shell.EmbeddedScript;
import io.topoplan.launch.internal.shell.HostsScript;
import io.topoplan.launch.internal.shell.RankScript;
import io.topoplan.launch.internal.shell.Sh;
import io.topoplan.model.CpuSet;
import io.topoplan.model.internal.Cpus;
import io.topoplan.model.internal.HostKind;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Files and scripts for Open MPI and for Hyper MPI, which derives from it. Slots are logical cores
 * across the machine, the one form that versions 4 and 5 read alike, and count only what the cpuset
 * allows.
 */
public final class OpenMpiFiles {
  private final JobBinding job;
  private final Map<HostKind, List<CpuSet>> coresByKind = new HashMap<>();

  /** Whether some rank has part of a core, so that slots must be threads. */
  private final boolean threads;

  public OpenMpiFiles(JobBinding job) {
    this.job = job;
    this.threads =
        job.identicalHosts().stream()
            .flatMap(hosts -> job.ranksOn(hosts.get(0)).stream())
            .anyMatch(this::hasPartOfCore);
  }

  private boolean hasPartOfCore(RankBinding rank) {
    return cores(rank.kind()).stream()
        .anyMatch(
            core -> core.intersects(rank.requireCpus()) && !rank.requireCpus().containsAll(core));
  }

  private List<CpuSet> cores(HostKind kind) {
    CpuSet allowed = Cpus.usable(kind.node().cpus());
    return coresByKind.computeIfAbsent(
        kind,
        unused ->
            JobBinding.logicalCores(kind.node(), "Open MPI").stream()
                .map(allowed::intersection)
                .filter(core -> !core.isEmpty())
                .toList());
  }

  public static String hostfile(JobBinding job) {
    return job.hosts.entrySet().stream()
        .map(host -> host.getKey() + " slots=" + host.getValue().size() + "\n")
        .collect(joining());
  }

  public String rankfile() {
    String cpus =
        CpuSet.unionOf(cores(job.ranks.get(0).kind()))
            + (coresByKind.size() > 1 ? " on the first host" : "");
    String start = "mpirun -np " + job.ranks.size() + " ";
    return lenientFormat(
            """
            # Slots are logical %s among CPUs %s. In a cpuset with others, they are wrong.
            # Open MPI 4: %s COMMAND
            # Open MPI 5: %s COMMAND
            """,
            threads ? "threads" : "cores",
            cpus,
            start + optionsForV4("FILE"),
            start + optionsForV5("FILE"))
        + rankLines();
  }

  private String optionsForV4(String file) {
    return (threads ? "--use-hwthread-cpus " : "") + "--rankfile " + file;
  }

  private String optionsForV5(String file) {
    return "--map-by rankfile:file=" + file + (threads ? ":hwtcpus" : "");
  }

  private String rankLines() {
    Map<List<Object>, String> slotLists = new HashMap<>();
    StringBuilder lines = new StringBuilder();
    for (RankBinding rank : job.ranks) {
      List<Object> key = List.of(rank.kind(), rank.requireCpus());
      String slots =
          slotLists.computeIfAbsent(key, unused -> slotList(rank.kind(), rank.requireCpus()));
      lines.append("rank " + rank.rank() + "=" + rank.host() + " slot=" + slots + "\n");
    }
    return lines.toString();
  }

  private String slotList(HostKind kind, CpuSet cpus) {
    List<CpuSet> slots =
        threads
            ? cores(kind).stream().flatMap(core -> core.stream().mapToObj(CpuSet::of)).toList()
            : cores(kind);
    return IntStream.range(0, slots.size())
        .filter(slot -> cpus.intersects(slots.get(slot)))
        .mapToObj(String::valueOf)
        .collect(joining(","));
  }

  public String script(boolean donau) {
    return Sh.start(
            donau
                ? "Starts the job with Hyper MPI, inside a Donau job."
                : "Starts the job with Open MPI 4 or 5. MPIRUN names another mpirun.",
            "sh THIS COMMAND...",
            1)
        + launch(donau);
  }

  /** Returns the lines that start the ranks. */
  String launch(boolean donau) {
    EmbeddedScript script =
        RankScript.checking(
            job, "topoplan_rank=$OMPI_COMM_WORLD_LOCAL_RANK\n", RankBinding::memoryOption);
    String file = "\"$topoplan_files/rankfile\"";
    String run =
        "\"$topoplan_mpirun\" -np "
            + job.ranks.size()
            + " --hostfile \"$topoplan_files/hostfile\" ";
    String four = run + optionsForV4(file);
    return script.definition()
        + "topoplan_mpirun=${MPIRUN:-mpirun}\n"
        + HostsScript.function(job)
        + Sh.TEMPORARY_FOLDER
        + "topoplan_hosts | awk '!slots[$1]++ { name[hosts++] = $1 } END { for (host = 0; host <"
        + " hosts; host++) print name[host], \"slots=\" slots[name[host]] }'"
        + " >\"$topoplan_files/hostfile\"\n"
        + writeRankfile(file)
        + (donau
            ? four + " \\\n  --mca plm_rsh_agent /opt/batch/agent/tools/dstart" + script.command()
            : "case $(\"$topoplan_mpirun\" --version) in\n"
                + ("  *') '[1-4].*) " + four + script.command() + "  ;;\n")
                + ("  *) " + run + optionsForV5(file) + script.command() + "  ;;\n")
                + "esac\n");
  }

  private String writeRankfile(String file) {
    if (job.identicalHosts().size() > 1) {
      return "cat >" + file + " <<'TOPOPLAN+END'\n" + rankLines() + "TOPOPLAN+END\n";
    }
    String slots =
        job.ranksOfEachHost("mpirun").stream()
            .map(rank -> slotList(rank.kind(), rank.requireCpus()))
            .collect(joining(" "));
    return "topoplan_hosts | awk 'BEGIN { split(\""
        + slots
        + "\", slot) } { print \"rank \" NR - 1 \"=\" $1, \"slot=\" slot[++local[$1]] }' >"
        + file
        + "\n";
  }
}
