package io.topoplan.cli.command;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Objects.requireNonNull;

import com.google.common.io.MoreFiles;
import com.google.common.math.IntMath;
import io.topoplan.cli.io.ExitStatus;
import io.topoplan.cli.io.Terminal;
import io.topoplan.cli.option.ClusterOptions;
import io.topoplan.cli.option.JobOptions;
import io.topoplan.cli.option.LaunchChoices;
import io.topoplan.cli.option.PlanOutput;
import io.topoplan.cli.option.PlanOutput.Hardware;
import io.topoplan.cli.option.SourceOptions;
import io.topoplan.cli.share.Occupancy;
import io.topoplan.cli.share.SideBySide;
import io.topoplan.input.InputException;
import io.topoplan.json.PlanJson;
import io.topoplan.launch.Launcher;
import io.topoplan.launch.internal.binding.JobBinding;
import io.topoplan.launch.internal.binding.PlanValidity;
import io.topoplan.launch.internal.env.DonauAllocation;
import io.topoplan.launch.internal.env.GrantedGpus;
import io.topoplan.launch.internal.env.JobEnvironment;
import io.topoplan.model.Cluster;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Cpus;
import io.topoplan.model.internal.HostKind;
import io.topoplan.plan.ClusterPlanner;
import io.topoplan.plan.CoreShare;
import io.topoplan.plan.HostPolicy;
import io.topoplan.plan.Placement;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import io.topoplan.plan.Rank;
import io.topoplan.plan.Refusal;
import io.topoplan.plan.Vacancy;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code topoplan plan}. */
@Command(
    description = "Choose the GPUs for a job, and give each rank its cores, memory nodes and NICs.",
    sortOptions = false,
    abbreviateSynopsis = true,
    footerHeading = "%nExamples:%n",
    footer = {
      "  topoplan plan topo.txt --ranks 4",
      "  topoplan plan topo.txt lscpu.txt --ranks 4 --free-gpus 0-2,4,5 --floor nvlink",
      "  topoplan plan topo.txt --ranks 2 --gpus-per-rank 4 --reserve-cores 1 --format json",
      "  topoplan plan topo.txt --switches topology.conf --pattern tp=8,pp=4,dp=16 --format sbatch",
      "  topoplan plan --jobs 2,2,4 --format compose --out services/",
      "  topoplan plan --format wrapper > bind.sh && mpirun -np 8 sh bind.sh ./app"
    })
public final class PlanCommand implements Callable<Integer> {
  @Mixin ClusterOptions hosts;
  @Mixin JobOptions job;

  @Option(
      names = "--jobs",
      paramLabel = "GPUS",
      split = ",",
      description = "Plan independent jobs of so many GPUs together, such as 2,2,4.")
  List<Integer> jobs = new ArrayList<>();

  @Option(
      names = "--beside",
      paramLabel = "PLAN",
      description = "Leave out the GPUs and cores that this saved plan uses. May be repeated.")
  List<String> beside = new ArrayList<>();

  @Option(
      names = "--from",
      paramLabel = "PLAN",
      description = "Write a saved plan in another format, and plan nothing. May be repeated.")
  List<String> saved = new ArrayList<>();

  @Mixin PlanOutput output;
  @Mixin LaunchChoices launch;
  @Spec CommandSpec spec;
  private final Terminal terminal;

  public PlanCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws InputException, IOException {
    Optional<Launcher> launcher = output.launcher();
    launch.options().build();
    if (!saved.isEmpty()) {
      return convert();
    }
    boolean namesHosts = hosts.named.hosts().isPresent();
    Optional<Map<String, Integer>> allocation =
        namesHosts ? Optional.empty() : DonauAllocation.in(terminal.environment());
    checkUsage(
        !launcher.equals(Optional.of(Launcher.DONAU))
            || namesHosts
            || hosts.offersChoice()
            || allocation.isPresent(),
        "CCS_ALLOC_FILE is not set; run this inside a Donau job, or give --nodes");
    boolean choosesHosts = hosts.offersChoice() || !jobs.isEmpty() || !beside.isEmpty();
    PlanRequest request =
        job.request(terminal).toBuilder()
            .ranksPerNode(hosts.ranksPerNode)
            .hosts(
                allocation
                    .map(HostPolicy::exactly)
                    .orElse(choosesHosts ? HostPolicy.best() : HostPolicy.evenly()))
            .build();
    Hardware hardware = read(allocation.map(ranks -> List.copyOf(ranks.keySet())));

    Optional<Occupancy> taken =
        hardware.cluster().isPresent() || request.freeGpus().isPresent()
            ? Optional.empty()
            : Optional.of(Occupancy.now(hardware.node(), sources().live(), terminal.environment()));
    PlanRequest narrowed =
        taken.map(others -> around(others, request, hardware.node())).orElse(request);
    List<Placement> placements = plan(hardware, narrowed);
    Map<String, Plan> plans = new LinkedHashMap<>();
    for (Placement placement : placements) {
      String name = jobs.isEmpty() ? "job" : "job" + plans.size();
      if (placement instanceof Refusal refusal) {
        Refusal named =
            jobs.isEmpty()
                ? refusal
                : Refusal.of(
                    refusal.cause(),
                    refusal.requested(),
                    0,
                    name + ", beside the others: " + refusal.message());
        return terminal.refuse(
            taken.map(others -> others.explain(named, hardware.node().gpuIds())).orElse(named),
            request);
      }
      plans.put(name, placement.planOrThrow());
    }
    taken
        .map(others -> others.describe(hardware.node().gpuIds()))
        .filter(who -> !who.isEmpty() && request.gpusPerRank() > 0)
        .ifPresent(who -> terminal.tell("left out, unless --free-gpus names them: " + who));
    output.write(plans, !jobs.isEmpty(), Optional.of(hardware), launch, terminal);
    return ExitStatus.DONE;
  }

  private SourceOptions sources() {
    return hosts.named.nodes.sources;
  }

  private Hardware read(Optional<List<String>> allocated) throws InputException {
    Optional<Cluster> cluster = hosts.read(allocated, launch::narrow, terminal);
    List<Topology> kinds =
        cluster.isPresent()
            ? HostKind.group(cluster.get()).keySet().stream().map(HostKind::node).toList()
            : List.of(launch.narrow(sources().read(terminal)));
    kinds.forEach(terminal::warnOf);
    return new Hardware(kinds.get(0), cluster);
  }

  /**
   * Returns a request for what others have left of a node and, on this machine, for what this
   * process was given.
   */
  private PlanRequest around(Occupancy taken, PlanRequest request, Topology node) {
    List<GpuId> usual =
        request.migProfile().isPresent() || request.gpuModel().isPresent()
            ? node.gpuIds()
            : node.jobGpus();
    List<GpuId> granted =
        sources().live().isEmpty() || request.gpusPerRank() == 0
            ? usual
            : GrantedGpus.of(new JobEnvironment(terminal.environment()), node).gpus();
    List<GpuId> free =
        usual.stream()
            .filter(
                gpu ->
                    granted.contains(gpu)
                        && (!taken.isTaken(gpu) || request.requiredGpus().contains(gpu)))
            .toList();
    PlanRequest.Builder left = request.toBuilder();
    if (!free.equals(usual)) {
      left.freeGpus(free);
    }
    if (!taken.takenGpus().isEmpty() && request.gpusPerRank() > 0) {
      left.cores(request.cores().orElse(CoreShare.FAIR));
    }
    CpuSet cpus = Cpus.usable(node.cpus()).minus(taken.takenCpus());
    return (taken.takenCpus().isEmpty() || cpus.isEmpty()
            ? left
            : left.freeCpus(request.freeCpus().orElse(cpus)))
        .build();
  }

  private List<Placement> plan(Hardware hardware, PlanRequest request) throws InputException {
    Optional<Map<String, Vacancy>> vacancies =
        hardware
            .cluster()
            .flatMap(cluster -> hosts.vacancies(cluster, request.freeGpus().isPresent()));
    if (!jobs.isEmpty() || !beside.isEmpty()) {
      SideBySide books = new SideBySide(hardware);
      for (String file : new LinkedHashSet<>(beside)) {
        books.add(file, PlanJson.read(terminal.open(file)));
      }
      vacancies.ifPresent(books::keepTo);
      return books.plan(
          jobs.isEmpty()
              ? List.of(request)
              : jobs.stream().map(gpus -> ofSize(gpus, request)).toList());
    }
    if (hardware.cluster().isEmpty()) {
      return List.of(Planner.of(hardware.node()).plan(request));
    }
    Cluster cluster = hardware.cluster().get();
    if (vacancies.isEmpty()) {
      return List.of(ClusterPlanner.of(cluster).plan(request));
    }
    boolean sharesHosts =
        vacancies.get().entrySet().stream()
            .anyMatch(
                host ->
                    !host.getValue().gpus().isEmpty()
                        && !host.getValue()
                            .gpus()
                            .containsAll(cluster.topology(host.getKey()).jobGpus()));
    CoreShare cores = request.cores().orElse(sharesHosts ? CoreShare.FAIR : CoreShare.NEAR);
    return List.of(
        ClusterPlanner.of(cluster).plan(request.toBuilder().cores(cores).build(), vacancies.get()));
  }

  private static PlanRequest ofSize(int gpus, PlanRequest request) {
    checkUsage(
        request.ranks().isEmpty()
            && request.traffic().isEmpty()
            && request.requiredGpus().isEmpty(),
        "--jobs gives each job's size, so it takes no --ranks, --pattern, --traffic or"
            + " --include-gpus");
    checkUsage(gpus > 0, "a job of --jobs needs at least one GPU, not %s", gpus);
    checkUsage(
        request.gpusPerRank() > 0 && gpus % request.gpusPerRank() == 0,
        "%s GPUs cannot be divided at %s per rank",
        gpus,
        request.gpusPerRank());
    return request.toBuilder()
        .ranks(IntMath.saturatedMultiply(gpus / request.gpusPerRank(), request.ranksPerGpu()))
        .build();
  }

  private int convert() throws InputException, IOException {
    List<OptionSpec> planning = new ArrayList<>(requireNonNull(spec.mixins().get("job")).options());
    Stream.of("--jobs", "--beside", "--busy", "--ranks-per-node")
        .map(spec::findOption)
        .forEach(planning::add);
    planning.forEach(
        option ->
            checkUsage(
                !spec.commandLine().getParseResult().hasMatchedOption(option.longestName()),
                "--from plans nothing, so it takes no %s",
                option.longestName()));
    Map<String, Plan> plans = new LinkedHashMap<>();
    for (String file : saved) {
      Plan plan = PlanJson.read(terminal.open(file));
      String name =
          file.equals(Terminal.STANDARD_STREAM)
              ? "job"
              : MoreFiles.getNameWithoutExtension(Path.of(file));
      checkUsage(plans.put(name, plan) == null, "two plans are called %s", name);
    }
    List<String> named =
        plans.values().stream()
            .flatMap(plan -> plan.ranks().stream())
            .flatMap(rank -> rank.node().stream())
            .distinct()
            .toList();
    Optional<Hardware> hardware =
        output.needsHardware()
            ? Optional.of(read(Optional.of(named).filter(all -> all.size() > 1)))
            : Optional.empty();
    // A picture, like a script, must be of the node that the plan was made for.
    hardware.ifPresent(known -> plans.values().forEach(plan -> checkUnchanged(plan, known)));
    output.write(plans, false, hardware, launch, terminal);
    return ExitStatus.DONE;
  }

  private static void checkUnchanged(Plan plan, Hardware hardware) {
    for (Rank rank : plan.ranks()) {
      Topology node =
          hardware
              .cluster()
              .map(all -> all.topology(JobBinding.host(rank)))
              .orElse(hardware.node());
      PlanValidity.check(rank, node);
    }
  }
}
