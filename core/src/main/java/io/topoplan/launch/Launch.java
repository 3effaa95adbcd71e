package io.topoplan.launch;

import static io.topoplan.input.UsageException.checkUsage;

import io.topoplan.launch.internal.binding.JobBinding;
import io.topoplan.launch.internal.binding.PlanValidity;
import io.topoplan.launch.internal.binding.RankBinding;
import io.topoplan.launch.internal.launchers.GromacsLines;
import io.topoplan.launch.internal.launchers.MpichScript;
import io.topoplan.launch.internal.launchers.OpenMpiFiles;
import io.topoplan.launch.internal.launchers.PyTorchScripts;
import io.topoplan.launch.internal.launchers.Service;
import io.topoplan.launch.internal.launchers.SlurmScripts;
import io.topoplan.launch.internal.launchers.StandaloneScripts;
import io.topoplan.launch.internal.shell.RankScript;
import io.topoplan.model.Cluster;
import io.topoplan.model.Topology;
import io.topoplan.plan.Plan;
import java.util.List;
import java.util.Map;

/**
 * A plan, ready to be written for a launcher.
 *
 * <pre>{@code
 * String script = Launch.of(topology, plan, LaunchOptions.builder().build()).write(Launcher.WRAPPER);
 * }</pre>
 */
public final class Launch {
  private final JobBinding job;
  private final Plan plan;

  private Launch(JobBinding job, Plan plan) {
    this.plan = plan;
    this.job = job;
  }

  /**
   * Prepares a plan that was made for this node, or for identical hosts.
   *
   * @throws IllegalArgumentException if the plan's GPUs are gone or are now other cards, if they
   *     are from several vendors, or if a name is unsafe
   */
  public static Launch of(Topology topology, Plan plan, LaunchOptions options) {
    plan.ranks().forEach(rank -> PlanValidity.check(rank, topology));
    return new Launch(new JobBinding(host -> topology, plan, options), plan);
  }

  /**
   * Prepares a plan that was made for this cluster.
   *
   * @throws IllegalArgumentException if the plan's GPUs are gone or are now other cards, if they
   *     are from several vendors, or if a name is unsafe
   */
  public static Launch of(Cluster cluster, Plan plan, LaunchOptions options) {
    plan.ranks().forEach(rank -> PlanValidity.check(rank, cluster.topology(JobBinding.host(rank))));
    return new Launch(new JobBinding(cluster::topology, plan, options, host -> host), plan);
  }

  /**
   * Returns the script or file.
   *
   * @throws IllegalArgumentException if that launcher cannot express this plan, or needs facts that
   *     were not read; the message says what to do instead
   */
  public String write(Launcher launcher) {
    return switch (launcher) {
      case WRAPPER -> RankScript.wrapper(job);
      case SRUN, YHRUN -> new SlurmScripts(job, launcher == Launcher.YHRUN).step();
      case SBATCH, YHBATCH -> new SlurmScripts(job, launcher == Launcher.YHBATCH).batch();
      case OPENMPI -> new OpenMpiFiles(job).rankfile();
      case HOSTFILE -> OpenMpiFiles.hostfile(job);
      case MPIRUN, DONAU -> new OpenMpiFiles(job).script(launcher == Launcher.DONAU);
      case SLURM_HOSTFILE -> job.hostOfEachRank();
      case MPICH -> MpichScript.write(job);
      case NUMACTL -> new StandaloneScripts(job).numactl();
      case CGROUP -> new StandaloneScripts(job).cgroup();
      case SYSTEMD -> new StandaloneScripts(job).systemd();
      case DOCKER -> new StandaloneScripts(job).docker();
      case TORCHRUN, DEEPSPEED -> new PyTorchScripts(job, launcher == Launcher.DEEPSPEED).write();
      case COMPOSE -> compose(List.of(this));
      case SYSTEMD_UNIT -> new Service(job, plan).unit();
      case ENV -> new StandaloneScripts(job).environment();
      case GROMACS -> GromacsLines.write(job);
    };
  }

  /**
   * Returns one Compose file with a service for each of these jobs.
   *
   * @throws IllegalArgumentException if two have the same {@linkplain LaunchOptions#name name}, or
   *     they are not all on one host
   */
  public static String compose(List<Launch> jobs) {
    checkUsage(
        jobs.stream().flatMap(each -> each.job.hosts.keySet().stream()).distinct().count() == 1,
        "a Compose file is for one host, and these plans have several");
    return Service.compose(jobs.stream().map(each -> new Service(each.job, each.plan)).toList());
  }

  /**
   * Returns the variables to set for a rank, whose process can reach every usable GPU of its node.
   *
   * @throws IndexOutOfBoundsException if the plan has no such rank
   */
  public Map<String, String> environment(int rank) {
    RankBinding own = job.ranks.get(rank);
    return job.environment(own, job.gpus.usable(own.node()));
  }

  /** Returns what a user should know before launching, such as why no NIC is named. */
  public List<String> notes() {
    return job.notes();
  }
}
