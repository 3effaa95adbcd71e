package io.topoplan.launch.internal.launchers;

import static com.google.common.base.Strings.lenientFormat;
import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.base.Joiner;
import io.topoplan.launch.internal.binding.JobBinding;
import io.topoplan.launch.internal.binding.RankBinding;
import io.topoplan.launch.internal.env.JobEnvironment;
import io.topoplan.launch.internal.shell.BindingScript;
import io.topoplan.launch.internal.shell.GpuScript;
import io.topoplan.launch.internal.shell.Sh;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Command lines for GROMACS, whose offsets count threads by socket, core and sibling. */
public final class GromacsLines {
  private final JobBinding job;
  private final List<RankBinding> ranks;
  private final List<CpuSet> cores;
  private final int stride;

  public GromacsLines(JobBinding job) {
    checkUsage(
        job.hosts.size() == 1,
        "gmx mdrun's own ranks are threads on one host, and this plan has %s hosts; use the"
            + " srun or mpirun script, and give it `gmx_mpi mdrun -pin off`",
        job.hosts.size());
    this.job = job;
    this.ranks = job.ranksOfEachHost("GROMACS");
    this.cores = JobBinding.logicalCores(job.topology, "GROMACS");
    this.stride = cores.get(0).size();
    checkUsage(
        cores.stream().allMatch(core -> core.size() == stride),
        "GROMACS pins with one stride, but these cores differ in their number of threads; use the"
            + " wrapper");
    checkUsage(
        ranks.stream().allMatch(rank -> rank.gpus().size() == 1), "a GROMACS rank drives one GPU");
  }

  public String write() {
    StringBuilder text = new StringBuilder(checkFunction());
    text.append("# One thread on each core. Add your own options, such as -deffnm.\n");
    int[] together = ranks.stream().flatMapToInt(rank -> Arrays.stream(coresOf(rank))).toArray();
    if (ranks.size() > 1 && isRun(together) && !job.options.ownGpusOnly()) {
      List<String> tasks = ranks.stream().map(RankBinding::ownOrdinals).toList();
      text.append("# One simulation on all ranks:\n");
      text.append(line(ranks.get(0), ranks.size() + " -npme 1", tasks));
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
    List<GpuId> all = ranks.stream().flatMap(rank -> rank.gpus().stream()).distinct().toList();
    String devices = job.gpus.names(job.topology, all, job.gpus.usable(job.topology));
    CpuSet cpus = CpuSet.unionOf(ranks.stream().map(RankBinding::requireCpus).toList());
    String lines =
        Sh.FAIL
            + gpus.functions()
            + gpus.add(job.topology, all)
            + gpus.checkOrder()
            + lenientFormat(
                """
                [ "$topoplan_devices" = %s ] ||
                  topoplan_fail 'Slurm numbers the GPUs of this job in its own way; use the wrapper with -pin off'
                topoplan_cpus=%s
                """,
                devices, cpus)
            + BindingScript.FUNCTIONS
            + BindingScript.CHECK_OWN_CPUS;
    return "# shellcheck shell=sh\n"
        + "# Copy this function, and one of the commands below it.\n"
        + "topoplan_is_granted() (\n"
        + lines.indent(2)
        + ")\n";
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
    return lenientFormat(
        """
        topoplan_is_granted &&
        %s gmx mdrun -ntmpi %s -ntomp %s -pin on -pinoffset %s -pinstride %s -nb gpu -pme gpu \
        -gputasks %s
        """,
        Joiner.on(' ').withKeyValueSeparator('=').join(variables),
        ranksOption,
        own.length,
        own[0] * stride,
        stride,
        String.join(tasks.stream().anyMatch(task -> task.length() > 1) ? "," : "", tasks));
  }
}
