package io.topoplan.launch.internal;

import static com.google.common.base.Strings.lenientFormat;
import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.base.Joiner;
import com.google.common.base.Suppliers;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Lists;
import com.google.common.math.IntMath;
import io.topoplan.launch.LaunchOptions;
import io.topoplan.launch.internal.binding.JobBinding;
import io.topoplan.launch.internal.binding.RankBinding;
import io.topoplan.launch.internal.env.GrantedGpus;
import io.topoplan.launch.internal.env.JobEnvironment;
import io.topoplan.launch.internal.env.RankVariables;
import io.topoplan.launch.internal.env.RuntimeGpu;
import io.topoplan.launch.internal.shell.BindingScript;
import io.topoplan.launch.internal.shell.Sh;
import io.topoplan.launch.internal.shell.Surroundings;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.MigInstance;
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
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * One process of a job that has started, about to bind itself.
 *
 * <p>It plans within the CPUs and GPUs that the job really has. Every local rank sees the same of
 * those, so all reach the same plan with no communication. A rank that its launcher has already
 * pinned keeps its CPUs and the GPU of its local rank, since it cannot know where its peers are.
 */
public final class RunningRank {
  private static final String ANY_PROFILE = "1g.1gb";

  private final Topology node;
  private final JobEnvironment environment;
  private final Surroundings surroundings;
  private final GrantedGpus gpus;
  private final Supplier<Planner> planner;
  private final CpuSet ownCpus;
  private final boolean pinned;

  /**
   * Reads a process's place in its job.
   *
   * @param ownCpus the CPUs that it may run on now or, under torchrun, those of that
   * @param launcherCpus those of the launcher's daemon that started it, if one did
   * @throws IllegalArgumentException if a launcher's or a GPU runtime's variable makes no sense
   */
  public static RunningRank of(
      Topology node, Surroundings surroundings, CpuSet ownCpus, Optional<CpuSet> launcherCpus) {
    return new RunningRank(node, surroundings, ownCpus, launcherCpus);
  }

  private RunningRank(
      Topology whole, Surroundings surroundings, CpuSet ownCpus, Optional<CpuSet> launcherCpus) {
    this.surroundings = surroundings;
    this.environment = new JobEnvironment(surroundings.variables());
    this.gpus = GrantedGpus.of(environment, whole);
    this.node = withGrantedParts(whole, gpus);
    this.planner = Suppliers.memoize(() -> Planner.of(node));
    this.ownCpus = ownCpus;
    CpuSet ofJob = launcherCpus.orElse(node.cpus().online()).intersection(Cpus.usable(node.cpus()));
    this.pinned =
        environment.launcher.filter(RankVariables::pins).isPresent()
            && environment.localRanks().orElse(2) > 1
            && !ownCpus.containsAll(ofJob)
            && !(environment.launcher.get() == RankVariables.SLURM
                && environment.get("SLURM_CPU_BIND_TYPE").contains("none"));
  }

  /**
   * Returns a node whose GPUs have only the partitions and MIG instances that are granted, the
   * latter all alike.
   */
  private static Topology withGrantedParts(Topology node, GrantedGpus granted) {
    List<Gpu> gpus = new ArrayList<>();
    for (Gpu gpu : node.gpus()) {
      Gpu.Builder part = gpu.toBuilder();
      if (RuntimeGpu.partitionsOf(gpu) > 1 && granted.gpus().contains(gpu.id())) {
        part.rocmNumbers(
            granted.visible().stream()
                .filter(device -> device.gpu().equals(gpu.id()))
                .map(device -> gpu.rocmNumbers().orElseThrow().get(device.partition()))
                .toList());
      }
      if (!granted.instances().isEmpty()) {
        part.migInstances(
            gpu.migInstances().orElse(List.of()).stream()
                .filter(instance -> granted.instances().contains(instance.uuid().orElse("")))
                .map(
                    instance ->
                        MigInstance.of(
                            ANY_PROFILE, instance.uuid(), Optional.empty(), Optional.empty()))
                .toList());
      }
      gpus.add(part.build());
    }
    return gpus.equals(node.gpus()) ? node : node.toBuilder().gpus(gpus).build();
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
    return plan(request, uuid -> true);
  }

  /** Plans the same with only the MIG instances whose UUIDs pass a test. */
  public Placement plan(PlanRequest request, Predicate<String> isFreeInstance) {
    Planner planner = plannerFor(isFreeInstance);
    int fitting =
        request.gpusPerRank() == 0
            ? 1
            : Math.max(
                1,
                Math.max(gpus.visible().size(), gpus.instances().size())
                    * request.ranksPerGpu()
                    / request.gpusPerRank());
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
        gpus.gpus().stream()
            .filter(gpu -> request.freeGpus().map(given -> given.contains(gpu)).orElse(true))
            .toList();
    if (hasGpusPerTask()) {
      return keepingCpus(Collections.nCopies(ranks, free), request);
    }
    CpuSet cpus = node.cpus().complete() ? ownCpus.intersection(node.cpus().online()) : ownCpus;
    PlanRequest.Builder local = request.toBuilder().ranks(ranks).freeGpus(free).mixesModels(true);
    // Ranks may share a GPU where Slurm was asked for that, and where each gets a partition of it.
    // That others have taken GPUs is no reason to.
    long partitions = gpus.visible().stream().filter(device -> free.contains(device.gpu())).count();
    boolean shares =
        request.gpusPerRank() == 1
            && !free.isEmpty()
            && (surroundings.mayShare() || ranks <= partitions);
    int among = surroundings.mayShare() ? gpus.gpus().size() : free.size();
    int perGpu =
        Math.max(
            request.ranksPerGpu(), shares ? IntMath.divide(ranks, among, RoundingMode.CEILING) : 1);
    if (gpus.instances().isEmpty() || request.gpusPerRank() == 0) {
      local.ranksPerGpu(perGpu);
    } else {
      local.migProfile(ANY_PROFILE);
    }
    if (!pinned) {
      return planner.plan(
          local.freeCpus(cpus.intersection(request.freeCpus().orElse(cpus))).build());
    }
    Placement fits = planner.plan(local.coresPerRank(null).build());
    int each = request.gpusPerRank();
    if (fits instanceof Plan plan && !gpus.instances().isEmpty()) {
      return plan.withRanks(
              plan.ranks().stream()
                  .map(rank -> rank.toBuilder().cpus(null).numaNodes(List.of()).build())
                  .toList())
          .build();
    }
    return fits instanceof Refusal
        ? fits
        : keepingCpus(
            IntStream.range(0, ranks)
                .map(rank -> rank / perGpu * each)
                .mapToObj(first -> free.subList(first, first + each))
                .toList(),
            request);
  }

  private Planner plannerFor(Predicate<String> isFreeInstance) {
    if (node.gpus().stream().allMatch(gpu -> gpu.migInstances().orElse(List.of()).isEmpty())) {
      return planner.get();
    }
    return Planner.of(
        node.toBuilder()
            .gpus(
                Lists.transform(
                    node.gpus(),
                    gpu ->
                        gpu.toBuilder()
                            .migInstances(
                                gpu.migInstances().orElse(List.of()).stream()
                                    .filter(each -> isFreeInstance.test(each.uuid().orElse("")))
                                    .toList())
                            .build()))
            .build());
  }

  /** Returns the GPUs that the job may use. */
  public List<GpuId> grantedGpus() {
    return gpus.gpus();
  }

  /** Returns the variable with the local rank, if a launcher started this process. */
  public Optional<String> localRankVariable() {
    return environment.launcher.map(launcher -> launcher.localRank);
  }

  /** Returns whether a scheduler gave the job its CPUs, so that it need leave none for others. */
  public boolean hasOwnCpus() {
    return environment.has("SLURM_JOB_ID");
  }

  /**
   * Returns whether Slurm has left nothing to choose, or has put several jobs on a GPU on purpose.
   */
  public boolean isPlacedBySlurm() {
    return hasGpusPerTask()
        || environment.has("SLURM_SHARDS_ON_NODE")
        || (hasOwnCpus() && environment.has("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"));
  }

  /** Returns whether Slurm gave each of several tasks its own GPUs, leaving nothing to choose. */
  private boolean hasGpusPerTask() {
    return surroundings.isBound() && environment.localRanks().orElse(1) > 1;
  }

  /** Returns a plan that gives each rank these GPUs, and leaves its CPUs as they are. */
  private Placement keepingCpus(List<List<GpuId>> gpusByRank, PlanRequest request) {
    if (gpusByRank.get(0).isEmpty() && request.gpusPerRank() > 0) {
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
        !rank.gpus().isEmpty()
            && rank.gpus().stream()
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
        "local rank %s of %s: %s, CPUs %s%s; %s",
        localRank(),
        plan.ranks().size(),
        rank.gpus().isEmpty() ? "no GPU" : "GPU " + DeviceNumbers.list(rank.gpus()),
        rank.cpus().orElse(ownCpus),
        rank.memoryOption().isEmpty() ? "" : ", memory " + rank.memoryOption(),
        Joiner.on(' ').withKeyValueSeparator('=').join(variables));
  }

  private Map<String, String> gpuVariables(JobBinding job, RankBinding rank) {
    String list = job.gpus.visibilityVariable();
    if (hasGpusPerTask()) {
      return ImmutableMap.of(list, environment.get(list), JobEnvironment.DEVICE, "0");
    }
    // In a Slurm job with no list, only UUIDs are sure to mean the job's GPUs.
    boolean byNumber = environment.launcher.isEmpty() && (!hasOwnCpus() || environment.has(list));
    return byNumber
        ? job.gpus.variablesByNumber(rank, gpus.reachable(), /* forHip= */ rank.gpus().size() > 1)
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
        + (job.gpus.isNone
            ? ""
            : "unset " + String.join(" ", JobEnvironment.gpuListVariables(job.gpus.vendor)) + "\n")
        + (rank.cpus().isEmpty() || environment.has("OMP_NUM_THREADS")
            ? ""
            : "unset OMP_NUM_THREADS\n")
        + Sh.exports(gpuVariables(job, rank), rank.defaults())
        + BindingScript.variables(rank.cpus(), rank.memoryOption())
        + BindingScript.bind(report ? describe(plan, options) : null);
  }
}
