package io.topoplan.launch.internal.launchers;

import static com.google.common.base.Strings.lenientFormat;
import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.base.Joiner;
import io.topoplan.launch.internal.binding.JobBinding;
import io.topoplan.launch.internal.binding.RankBinding;
import io.topoplan.launch.internal.env.JobEnvironment;
import io.topoplan.launch.internal.env.RuntimeGpu;
import io.topoplan.launch.internal.shell.BindingScript;
import io.topoplan.launch.internal.shell.GpuScript;
import io.topoplan.launch.internal.shell.Sh;
import io.topoplan.model.CpuSet;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Command lines for GROMACS, whose offsets count threads by socket, core and sibling. */
public final class GromacsLines {
  private final JobBinding job;
  private final List<RankBinding> ranks;
  private final List<CpuSet> cores;

  /** Returns lines for one host, and a script for several. */
  public static String write(JobBinding job) {
    if (job.hosts.size() == 1) {
      return new GromacsLines(job).write();
    }
    return Sh.start(
            "Starts gmx_mpi mdrun with srun inside a Slurm job, and else with Open MPI. GMX names"
                + " another gmx_mpi.\n"
                + "Each rank is bound, and OpenMP pins its threads, since -pinoffset is the same"
                + " for every host.",
            "sh THIS [MDRUN OPTION]...",
            0)
        + ("set -- env OMP_PLACES=cores OMP_PROC_BIND=close \"${GMX:-gmx_mpi}\" mdrun -pin off"
            + (job.gpus.isNone ? "" : " -nb gpu")
            + " \"$@\"\n")
        + "if [ -n \"${SLURM_JOB_ID:-}\" ]; then\n"
        + new SlurmScripts(job, false).launch()
        + "else\n"
        + new OpenMpiFiles(job).launch(false)
        + "fi\n";
  }

  private GromacsLines(JobBinding job) {
    this.job = job;
    this.ranks = job.ranksOfEachHost("GROMACS");
    this.cores = JobBinding.logicalCores(job.topology, "GROMACS");
    checkUsage(
        cores.stream().allMatch(core -> core.size() == cores.get(0).size()),
        "GROMACS pins with one stride, but these cores differ in their number of threads; use the"
            + " wrapper");
    checkUsage(
        ranks.get(0).migUuid().isEmpty(),
        "for MIG instances, start gmx mdrun -pin off under the wrapper");
    checkUsage(
        ranks.stream().allMatch(rank -> rank.gpus().size() <= 1), "a GROMACS rank drives one GPU");
  }

  private String write() {
    StringBuilder text = new StringBuilder(checkFunction());
    text.append("# One thread on each core. Add your own options, such as -deffnm.\n");
    int[] together = ranks.stream().flatMapToInt(rank -> Arrays.stream(coresOf(rank))).toArray();
    if (ranks.size() > 1 && isRun(together) && !job.seesOnlyItsOwn) {
      List<String> tasks = ranks.stream().map(RankBinding::ownOrdinals).toList();
      text.append("# One simulation on all ranks:\n");
      text.append(line(ranks.get(0), ranks.size() + (job.gpus.isNone ? "" : " -npme 1"), tasks));
    } else if (ranks.size() > 1) {
      text.append(
          """
          # One simulation cannot be pinned to this plan, as its cores are not one run in rank order.
          # For that, start gmx_mpi mdrun -pin off under the wrapper.
          """);
    }
    text.append("# One simulation for each rank:\n");
    for (RankBinding rank : ranks) {
      checkUsage(
          isRun(coresOf(rank)),
          "GROMACS pins to a run of cores, but rank %s has gaps; use the wrapper with -pin off",
          rank.rank());
      // One task for the short-range forces, and one for PME.
      text.append(line(rank, "1", List.of(rank.ownOrdinals(), rank.ownOrdinals())));
    }
    return text.toString();
  }

  /** Returns a shell function that checks that the job has the plan's CPUs and GPU numbers. */
  private String checkFunction() {
    GpuScript gpus = new GpuScript(job);
    List<RuntimeGpu> all = ranks.stream().flatMap(rank -> rank.own().stream()).distinct().toList();
    String devices = job.gpus.names(job.topology, all, job.gpus.usable(job.topology));
    CpuSet cpus = CpuSet.unionOf(ranks.stream().map(RankBinding::requireCpus).toList());
    String lines =
        Sh.FAIL
            + BindingScript.FUNCTIONS
            + gpus.functions()
            + gpus.add(job.topology, all)
            + gpus.checkOrder()
            + lenientFormat(
                """
                [ "${topoplan_devices:-}" = '%s' ] ||
                  topoplan_fail 'this job numbers its GPUs in another way; use the wrapper with -pin off'
                topoplan_cpus=%s
                """,
                devices, cpus)
            + BindingScript.CHECK_OWN_CPUS;
    return "# shellcheck shell=sh disable=SC2034\n"
        + "# Copy these functions, and one of the commands below them.\n"
        + "topoplan_is_granted() (\n"
        + lines.indent(2)
        + """
        )
        # GROMACS counts only the CPUs that the cpuset allows. Prints how many of a list those are.
        topoplan_count() { OMP_NUM_THREADS='' OMP_THREAD_LIMIT='' taskset -c "$1" nproc 2>/dev/null || echo 0; }
        """;
  }

  private int[] coresOf(RankBinding rank) {
    return IntStream.range(0, cores.size())
        .filter(core -> rank.requireCpus().contains(cores.get(core).first()))
        .toArray();
  }

  private static boolean isRun(int[] indexes) {
    return indexes.length > 0
        && IntStream.range(0, indexes.length).allMatch(i -> indexes[i] == indexes[0] + i);
  }

  private String line(RankBinding first, String ranksOption, List<String> tasks) {
    Map<String, String> variables = job.gpus.variables(first, job.gpus.usable(job.topology));
    variables.remove(JobEnvironment.DEVICE);
    int[] own = coresOf(first);
    variables.put("OMP_NUM_THREADS", String.valueOf(own.length));
    String offload =
        " -nb gpu -pme gpu -gputasks "
            + String.join(tasks.stream().anyMatch(task -> task.length() > 1) ? "," : "", tasks);
    // Some builds count within the process's own CPUs, so those are widened to the cpuset first.
    return lenientFormat(
        """
        topoplan_is_granted &&
        %s taskset -c %s gmx mdrun -ntmpi %s -ntomp %s -pin on -pinoffset %s -pinstride %s%s
        """,
        Joiner.on(' ').withKeyValueSeparator('=').join(variables),
        job.topology.cpus().online(),
        ranksOption,
        own.length,
        count(cores.subList(0, own[0])),
        count(cores.subList(own[0], own[0] + 1)),
        job.gpus.isNone ? "" : offload);
  }

  private static String count(List<CpuSet> cores) {
    return cores.isEmpty() ? "0" : "\"$(topoplan_count " + CpuSet.unionOf(cores) + ")\"";
  }
}
