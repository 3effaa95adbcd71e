package io.topoplan.cli;

import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.UsageException;
import io.topoplan.json.PlanJson;
import io.topoplan.launch.DonauAllocation;
import io.topoplan.launch.Launch;
import io.topoplan.launch.LaunchOptions;
import io.topoplan.launch.Launcher;
import io.topoplan.model.Assumption;
import io.topoplan.model.Cluster;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.HostKind;
import io.topoplan.plan.Placement;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import io.topoplan.plan.Refusal;
import io.topoplan.render.Pictures;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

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
      "  topoplan plan --format wrapper > bind.sh && mpirun -np 8 sh bind.sh ./app"
    })
final class PlanCommand implements Callable<Integer> {
  private static final List<String> REPORTS = List.of("text", "json", "svg", "html");

  @Mixin SourceOptions sources;
  @Mixin JobOptions job;

  @Mixin ClusterOptions hosts;

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      description =
          "text (default), json, svg or html. Or, to launch: wrapper, srun, sbatch, yhrun, yhbatch,"
              + " slurm-hostfile, openmpi, hostfile, mpirun, mpich, donau, numactl, cgroup,"
              + " systemd, docker, gromacs or env.")
  String format = "text";

  @Mixin LaunchChoices launch;

  private final Terminal terminal;

  PlanCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws InputException, IOException {
    String name = format.toLowerCase(Locale.ROOT);
    Launcher launcher = REPORTS.contains(name) ? null : launcher(name);
    PlanRequest request =
        job.request(terminal).toBuilder().ranksPerNode(hosts.ranksPerNode).build();
    LaunchOptions options = launch.options();
    Cluster cluster = hosts.offersChoice() ? hosts.read(sources, launch::narrow, terminal) : null;
    List<Topology> kinds =
        cluster != null
            ? HostKind.group(cluster).keySet().stream().map(HostKind::node).toList()
            : List.of(launch.narrow(sources.read(terminal)));
    kinds.forEach(terminal::warnOf);
    Topology topology = kinds.get(0);
    Placement placement =
        cluster != null
            ? hosts.plan(cluster, request)
            : place(Planner.of(topology), request, launcher);
    if (placement instanceof Refusal refusal) {
      return terminal.refuse(refusal, request);
    }
    Plan plan = placement.planOrThrow();
    List<String> used =
        plan.ranks().stream().flatMap(rank -> rank.node().stream()).distinct().toList();
    if (cluster == null && used.size() > 1) {
      cluster = Cluster.builder().addAll(used, topology).build();
    }
    if (launcher == null) {
      terminal.print(report(name, plan, topology, cluster));
    } else {
      Launch prepared =
          cluster == null ? Launch.of(topology, plan, options) : Launch.of(cluster, plan, options);
      terminal.print(script(prepared, launcher, plan));
    }
    return ExitStatus.DONE;
  }

  private String report(String name, Plan plan, Topology node, @Nullable Cluster cluster) {
    return switch (name) {
      case "json" -> PlanJson.write(plan);
      case "svg" -> cluster == null ? Pictures.svg(node, plan) : Pictures.svg(cluster, plan);
      case "html" -> cluster == null ? Pictures.html(node, plan) : Pictures.html(cluster, plan);
      default -> terminal.reports().plan(plan);
    };
  }

  private String script(Launch prepared, Launcher launcher, Plan plan) {
    String text = prepared.write(launcher);
    // A script has no place for these, and its user should see them.
    terminal.warnOf(plan);
    plan.assumptions().stream()
        .map(Assumption::settledBy)
        .distinct()
        .forEach(
            command ->
                terminal.tell("the plan rests on assumptions that `" + command + "` would settle"));
    prepared.notes().forEach(terminal::tell);
    return text;
  }

  private static Launcher launcher(String name) {
    return Arrays.stream(Launcher.values())
        .filter(launcher -> launcher.name().equalsIgnoreCase(name.replace('-', '_')))
        .findFirst()
        .orElseThrow(
            () ->
                new UsageException(
                    "there is no format '"
                        + name
                        + "'; `topoplan plan --help` lists them, and wrapper suits any launcher"));
  }

  private Placement place(Planner planner, PlanRequest request, @Nullable Launcher launcher)
      throws InputException {
    Optional<List<String>> named = hosts.hosts();
    if (named.isPresent()) {
      return planner.plan(request, named.get());
    }
    Map<String, String> environment = terminal.environment();
    String allocation =
        environment.getOrDefault(
            "CCS_ALLOC_FILE", environment.getOrDefault("CCSCHEDULER_ALLOC_FILE", ""));
    if (!allocation.isEmpty()) {
      return planner.plan(request, DonauAllocation.read(Source.read(Path.of(allocation))));
    }
    if (launcher == Launcher.DONAU) {
      throw new UsageException(
          "CCS_ALLOC_FILE is not set; run this inside a Donau job, or give --nodes");
    }
    if (hosts.ranksPerNode != null) {
      throw new UsageException("--ranks-per-node needs --nodes, --fleet or --switches");
    }
    return planner.plan(request);
  }
}
