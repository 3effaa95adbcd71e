package io.topoplan.cli;

import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.json.PlanJson;
import io.topoplan.launch.DonauAllocation;
import io.topoplan.launch.Launch;
import io.topoplan.launch.LaunchOptions;
import io.topoplan.launch.Launcher;
import io.topoplan.model.Assumption;
import io.topoplan.model.Topology;
import io.topoplan.plan.Placement;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import io.topoplan.plan.Refusal;
import io.topoplan.render.Pictures;
import io.topoplan.slurm.HostList;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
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
      "  topoplan plan --format wrapper > bind.sh && mpirun -np 8 sh bind.sh ./app"
    })
final class PlanCommand implements Callable<Integer> {
  private static final List<String> REPORTS = List.of("text", "json", "svg", "html");

  @Mixin SourceOptions sources;
  @Mixin JobOptions job;

  @Option(
      names = "--nodes",
      paramLabel = "HOSTLIST",
      description = "Hosts that are all like the SOURCE. The job takes as few as it can.")
  @Nullable String nodes;

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      description =
          "text (default), json, svg or html. Or, to launch: wrapper, srun, sbatch, yhrun, yhbatch,"
              + " openmpi, hostfile, mpirun, mpich, donau, numactl, cgroup, systemd, docker,"
              + " gromacs or env.")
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
    PlanRequest request = job.request();
    LaunchOptions options = launch.options();
    Topology topology = launch.narrow(sources.read(terminal));
    terminal.warnOf(topology);
    Placement placement = place(Planner.of(topology), request, launcher);
    if (placement instanceof Refusal refusal) {
      return terminal.refuse(refusal, request);
    }
    Plan plan = placement.planOrThrow();
    if (launcher != null) {
      Launch prepared = Launch.of(topology, plan, options);
      String text = prepared.write(launcher);
      // A script has no place for these, and its user should see them.
      terminal.warnOf(plan);
      plan.assumptions().stream()
          .map(Assumption::settledBy)
          .distinct()
          .forEach(
              command ->
                  terminal.tell(
                      "the plan rests on assumptions that `" + command + "` would settle"));
      prepared.notes().forEach(terminal::tell);
      terminal.print(text);
      return ExitStatus.DONE;
    }
    terminal.print(
        switch (name) {
          case "json" -> PlanJson.write(plan);
          case "svg" -> Pictures.svg(topology, plan);
          case "html" -> Pictures.html(topology, plan);
          default -> terminal.reports().plan(plan);
        });
    return ExitStatus.DONE;
  }

  private static Launcher launcher(String name) {
    return Arrays.stream(Launcher.values())
        .filter(launcher -> launcher.name().equalsIgnoreCase(name))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "there is no format '" + name + "'; `topoplan plan --help` lists them"));
  }

  private Placement place(Planner planner, PlanRequest request, @Nullable Launcher launcher)
      throws InputException {
    if (nodes != null) {
      return planner.plan(
          request, HostList.expand(nodes).stream().map(HostList::checkName).toList());
    }
    Map<String, String> environment = terminal.environment();
    String allocation =
        environment.getOrDefault(
            "CCS_ALLOC_FILE", environment.getOrDefault("CCSCHEDULER_ALLOC_FILE", ""));
    if (!allocation.isEmpty()) {
      return planner.plan(request, DonauAllocation.read(Source.read(Path.of(allocation))));
    }
    if (launcher == Launcher.DONAU) {
      throw new IllegalArgumentException(
          "CCS_ALLOC_FILE is not set; run this inside a Donau job, or give --nodes");
    }
    return planner.plan(request);
  }
}
