package io.topoplan.launch.internal;

import static com.google.common.base.Strings.lenientFormat;
import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.base.Joiner;
import io.topoplan.launch.LaunchOptions;
import io.topoplan.launch.internal.binding.JobBinding;
import io.topoplan.launch.internal.binding.RankBinding;
import io.topoplan.launch.internal.env.JobEnvironment;
import io.topoplan.launch.internal.env.RankVariables;
import io.topoplan.launch.internal.shell.BindingScript;
import io.topoplan.launch.internal.shell.GpuScript;
import io.topoplan.launch.internal.shell.Sh;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Cpus;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.model.internal.Locality;
import io.topoplan.plan.Placement;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import io.topoplan.plan.Rank;
import io.topoplan.plan.Refusal;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * One process of a job that has started, about to bind itself.
 *
 * <p>It plans within the CPUs and GPUs that the job really has. Every local rank sees the same of
 * those, so all reach the same plan with no communication. A rank that its launcher has already
 * pinned keeps its CPUs and the GPU of its local rank, since it cannot know where its peers are.
 */
public final class RunningRank {
  private final Topology node;
  private final JobEnvironment environment;
  private final JobEnvironment.Gpus gpus;
  private final CpuSet ownCpus;
  private final boolean pinned;

  /**
   * Reads a process's place in its job.
   *
   * @param variables the process's environment
   * @param ownCpus the CPUs that it may run on now
   * @param launcherCpus those of the launcher's daemon that started it, if one did
   * @throws IllegalArgumentException if a launcher's or a GPU runtime's variable makes no sense
   */
  public static RunningRank of(
      Topology node, Map<String, String> variables, CpuSet ownCpus, Optional<CpuSet> launcherCpus) {
    return new RunningRank(node, new JobEnvironment(Map.copyOf(variables)), ownCpus, launcherCpus);
  }

  private RunningRank(
      Topology node, JobEnvironment environment, CpuSet ownCpus, Optional<CpuSet> launcherCpus) {
    this.node = node;
    this.environment = environment;
    this.gpus = environment.gpus(node);
    this.ownCpus = ownCpus;
    CpuSet ofJob = launcherCpus.orElse(node.cpus().online()).intersection(Cpus.usable(node.cpus()));
    // torchrun pins nothing, so whatever is narrowed for its workers is narrowed for all alike.
    this.pinned =
        environment.launcher.filter(RankVariables::pins).isPresent()
            && environment.localRanks().orElse(2) > 1
            && !ownCpus.containsAll(ofJob)
            && !(environment.launcher.get() == RankVariables.SLURM
                && environment.get("SLURM_CPU_BIND_TYPE").contains("none"));
  }

  /** Returns the rank among those on this host; 0 with no launcher. */
  public int localRank() {
    return environment.localRank();
  }

  /**
   * Plans this host's ranks. The launcher's count of them overrides the request's, and the
   * request's free GPUs and CPUs can only narrow the job's.
   *
   * @throws IllegalArgumentException if the number of local ranks is unknown, or this one is beyond
   *     it
   */
  public Placement plan(PlanRequest request) {
    int fitting =
        Math.max(1, gpus.visible().size() * request.ranksPerGpu() / request.gpusPerRank());
    int ranks =
        environment
            .localRanks()
            .or(request::ranks)
            .orElse(environment.launcher.isEmpty() ? 1 : fitting);
    checkUsage(
        localRank() < ranks,
        "local rank %s is beyond the plan, which has 0 to %s",
        localRank(),
        ranks - 1);
    List<GpuId> free =
        gpus.visible().stream()
            .filter(gpu -> request.freeGpus().map(given -> given.contains(gpu)).orElse(true))
            .toList();
    if (hasGpusPerTask()) {
      return keepingCpus(Collections.nCopies(ranks, free), request);
    }
    CpuSet cpus = node.cpus().complete() ? ownCpus.intersection(node.cpus().online()) : ownCpus;
    PlanRequest.Builder local = request.toBuilder().ranks(ranks).freeGpus(free).mixesModels(true);
    if (!pinned) {
      return Planner.of(node)
          .plan(local.freeCpus(cpus.intersection(request.freeCpus().orElse(cpus))).build());
    }
    Placement fits = Planner.of(node).plan(local.coresPerRank(null).build());
    int each = request.gpusPerRank();
    return fits instanceof Refusal
        ? fits
        : keepingCpus(
            IntStream.range(0, ranks)
                .map(rank -> rank / request.ranksPerGpu() * each)
                .mapToObj(first -> free.subList(first, first + each))
                .toList(),
            request);
  }

  /** Returns whether Slurm gave each of several tasks its own GPUs, leaving nothing to choose. */
  private boolean hasGpusPerTask() {
    return environment.gpusAreBoundPerTask() && environment.localRanks().orElse(1) > 1;
  }

  /** Returns a plan that gives each rank these GPUs, and leaves its CPUs as they are. */
  private Placement keepingCpus(List<List<GpuId>> gpusByRank, PlanRequest request) {
    if (gpusByRank.get(0).isEmpty()) {
      return Refusal.of(
          Refusal.Cause.TOO_FEW_GPUS, request.gpusPerRank(), 0, "Slurm gave this task no GPU");
    }
    String host = node.hostName().orElse(null);
    List<Rank> ranks =
        IntStream.range(0, gpusByRank.size())
            .mapToObj(rank -> Rank.builder(rank).node(host).gpus(gpusByRank.get(rank)).build())
            .toList();
    return Plan.builder(ranks).reasons(notes(ranks.get(localRank()))).build();
  }

  /** Returns what the user should be told even unasked: that the launcher's binding was kept. */
  public List<String> notes(Plan plan) {
    return notes(plan.ranks().get(localRank()));
  }

  private List<String> notes(Rank rank) {
    if (hasGpusPerTask()) {
      return List.of(
          lenientFormat(
              """
              Slurm gave each task its own GPUs, so local rank %s is left as it is; use --gres or \
              --gpus-per-node to let topoplan place it.\
              """,
              localRank()));
    }
    if (!pinned) {
      return List.of();
    }
    boolean far =
        rank.gpus().stream()
            .map(gpu -> Locality.nearCpus(node, node.gpu(gpu)))
            .allMatch(near -> !near.isEmpty() && !near.intersects(ownCpus));
    String option = environment.launcher.orElseThrow().howNotToPin;
    return List.of(
        lenientFormat(
            """
            The launcher already pinned local rank %s to CPUs %s%s, and that is kept. Launch with %s \
            to let topoplan bind it.\
            """,
            localRank(), ownCpus, far ? ", far from its GPU" : "", option));
  }

  /** Returns one line on what this rank gets from a plan that {@link #plan} made. */
  public String describe(Plan plan, LaunchOptions options) {
    JobBinding job = new JobBinding(host -> node, plan, options);
    RankBinding rank = job.ranks.get(localRank());
    Map<String, String> variables = new LinkedHashMap<>(rank.defaults());
    variables.replaceAll((name, value) -> environment.has(name) ? environment.get(name) : value);
    variables.putAll(gpuVariables(job, rank));
    return lenientFormat(
        "local rank %s of %s: GPU %s, CPUs %s%s; %s",
        localRank(),
        plan.ranks().size(),
        DeviceNumbers.list(rank.gpus()),
        rank.cpus().orElse(ownCpus),
        rank.memoryOption().isEmpty() ? "" : ", memory " + rank.memoryOption(),
        Joiner.on(' ').withKeyValueSeparator('=').join(variables));
  }

  private Map<String, String> gpuVariables(JobBinding job, RankBinding rank) {
    return hasGpusPerTask()
        ? Map.of(JobEnvironment.DEVICE, "0")
        : job.gpus.variables(rank, gpus.reachable());
  }

  /**
   * Returns POSIX shell lines that bind the shell that runs them, fail if the kernel dropped some
   * of the CPUs, and exec {@code "$@"}. With {@code report}, they first print {@link #describe} to
   * stderr.
   */
  public String script(Plan plan, LaunchOptions options, boolean report) {
    JobBinding job = new JobBinding(host -> node, plan, options);
    RankBinding rank = job.ranks.get(localRank());
    return Sh.FAIL
        + (hasGpusPerTask() ? "" : GpuScript.unsetOtherLists(job.gpus.vendor))
        + Sh.exports(gpuVariables(job, rank), rank.defaults())
        + BindingScript.variables(rank.cpus(), rank.memoryOption())
        + BindingScript.bind(report ? describe(plan, options) : null);
  }
}
