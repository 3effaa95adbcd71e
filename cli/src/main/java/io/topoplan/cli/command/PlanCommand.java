package io.topoplan.cli.command;

import static io.topoplan.input.UsageException.checkUsage;

import io.topoplan.cli.io.ExitStatus;
import io.topoplan.cli.io.Terminal;
import io.topoplan.cli.option.ClusterOptions;
import io.topoplan.cli.option.JobOptions;
import io.topoplan.cli.option.LaunchChoices;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.json.PlanJson;
import io.topoplan.launch.Launch;
import io.topoplan.launch.LaunchOptions;
import io.topoplan.launch.Launcher;
import io.topoplan.launch.internal.env.DonauAllocation;
import io.topoplan.model.Assumption;
import io.topoplan.model.Cluster;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.HostKind;
import io.topoplan.plan.HostPolicy;
import io.topoplan.plan.Placement;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import io.topoplan.plan.Refusal;
import io.topoplan.render.Pictures;
import java.io.IOException;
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
public final class PlanCommand implements Callable<Integer> {
  private static final List<String> REPORTS = List.of("text", "json", "svg", "html");

  @Mixin ClusterOptions hosts;
  @Mixin JobOptions job;

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      description =
          "text (default), json, svg or html. Or, to launch: wrapper, torchrun, deepspeed, srun,"
              + " sbatch, yhrun, yhbatch, slurm-hostfile, openmpi, hostfile, mpirun, mpich, donau,"
              + " numactl, cgroup, systemd, docker, gromacs or env.")
  String format = "text";

  @Mixin LaunchChoices launch;

  private final Terminal terminal;

  public PlanCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws InputException, IOException {
    String name = format.toLowerCase(Locale.ROOT);
    Launcher launcher = REPORTS.contains(name) ? null : launcher(name);
    boolean namesHosts = hosts.named.hosts().isPresent();
    Optional<Map<String, Integer>> allocation =
        namesHosts ? Optional.empty() : DonauAllocation.in(terminal.environment());
    checkUsage(
        launcher != Launcher.DONAU || namesHosts || hosts.offersChoice() || allocation.isPresent(),
        "CCS_ALLOC_FILE is not set; run this inside a Donau job, or give --nodes");
    PlanRequest request =
        job.request(terminal).toBuilder()
            .ranksPerNode(hosts.ranksPerNode)
            .hosts(
                allocation
                    .map(HostPolicy::exactly)
                    .orElse(hosts.offersChoice() ? HostPolicy.best() : HostPolicy.evenly()))
            .build();
    LaunchOptions options = launch.options();
    Optional<Cluster> cluster =
        hosts.read(allocation.map(ranks -> List.copyOf(ranks.keySet())), launch::narrow, terminal);
    List<Topology> kinds =
        cluster.isPresent()
            ? HostKind.group(cluster.get()).keySet().stream().map(HostKind::node).toList()
            : List.of(launch.narrow(hosts.named.nodes.sources.read(terminal)));
    kinds.forEach(terminal::warnOf);
    Placement placement =
        cluster
            .map(all -> hosts.plan(all, request))
            .orElseGet(() -> Planner.of(kinds.get(0)).plan(request));
    if (placement instanceof Refusal refusal) {
      return terminal.refuse(refusal, request);
    }
    Plan plan = placement.planOrThrow();
    if (launcher == null) {
      terminal.print(report(name, plan, kinds.get(0), cluster.orElse(null)));
    } else {
      Launch prepared =
          cluster
              .map(all -> Launch.of(all, plan, options))
              .orElseGet(() -> Launch.of(kinds.get(0), plan, options));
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
}
