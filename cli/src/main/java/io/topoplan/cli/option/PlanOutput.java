package io.topoplan.cli.option;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.topoplan.cli.io.Destination;
import io.topoplan.cli.io.Destination.Result;
import io.topoplan.cli.io.Terminal;
import io.topoplan.internal.Spelling;
import io.topoplan.json.PlanJson;
import io.topoplan.launch.Launch;
import io.topoplan.launch.LaunchOptions;
import io.topoplan.launch.Launcher;
import io.topoplan.model.Cluster;
import io.topoplan.model.Topology;
import io.topoplan.plan.Plan;
import io.topoplan.render.Pictures;
import io.topoplan.render.TextReports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say how and where plans are written. */
public final class PlanOutput {
  private static final List<String> REPORTS = List.of("text", "json", "svg", "html");

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      description =
          "text (default), json (default with --out), svg or html. To launch: wrapper, torchrun,"
              + " deepspeed, srun, sbatch, yhrun, yhbatch, slurm-hostfile, openmpi, hostfile,"
              + " mpirun, mpich, donau, numactl, cgroup, systemd, docker, gromacs or env. As a"
              + " long-running service: compose or systemd-unit.")
  @Nullable String given;

  @Option(
      names = "--out",
      paramLabel = "FILE|DIR",
      description =
          "Where to write. With --jobs, a folder, which gets job0.json and so on in any case.")
  @Nullable String out;

  @Option(names = "--force", description = "Replace files that exist.")
  boolean force;

  @Option(
      names = "--image",
      paramLabel = "NAME",
      description = "The image of a service's container. Give one for all jobs, or one for each.")
  List<String> images = new ArrayList<>();

  @Option(
      names = "--command",
      paramLabel = "LINE",
      description = "A service's command line. Give one for all jobs, or one for each.")
  List<String> commands = new ArrayList<>();

  /** The hosts that plans are for. A lone node has no cluster. */
  public record Hardware(Topology node, Optional<Cluster> cluster) {}

  private String format() {
    return given != null ? given.toLowerCase(Locale.ROOT) : out == null ? "text" : "json";
  }

  /** Returns the launcher that --format names, unless that is a report. */
  public Optional<Launcher> launcher() {
    Optional<Launcher> launcher =
        Arrays.stream(Launcher.values())
            .filter(each -> Spelling.of(each).equals(format().replace('_', '-')))
            .findFirst();
    checkUsage(
        launcher.isPresent() || REPORTS.contains(format()),
        "there is no format '%s'; `topoplan plan --help` lists them, and wrapper suits any"
            + " launcher",
        format());
    checkUsage(images.isEmpty() || format().equals("compose"), "--image is for --format compose");
    checkUsage(
        commands.isEmpty() || launcher.filter(PlanOutput::isService).isPresent(),
        "--command is for --format compose or systemd-unit");
    return launcher;
  }

  private static boolean isService(Launcher launcher) {
    return launcher == Launcher.COMPOSE || launcher == Launcher.SYSTEMD_UNIT;
  }

  public boolean needsHardware() {
    return !format().equals("text") && !format().equals("json");
  }

  /**
   * Writes plans, each under its name.
   *
   * @param keepsPlans whether a folder gets their JSON, whatever the format
   */
  public void write(
      Map<String, Plan> plans,
      boolean keepsPlans,
      Optional<Hardware> hardware,
      LaunchChoices choices,
      Terminal terminal)
      throws IOException {
    List<Result> results =
        launcher().isPresent()
            ? launches(plans, hardware.orElseThrow(), choices, terminal)
            : plans.entrySet().stream()
                .map(
                    each ->
                        Result.of(
                            each.getKey() + (format().equals("text") ? ".txt" : "." + format()),
                            report(each.getValue(), hardware, terminal)))
                .toList();
    Destination destination =
        new Destination(requireNonNullElse(out, Terminal.STANDARD_STREAM), force, terminal);
    if (destination.isStandardOutput() && keepsPlans && format().equals("json")) {
      terminal.print(
          plans.values().stream()
              .map(plan -> PlanJson.write(plan).strip())
              .collect(joining(",\n", "[\n", "\n]\n")));
    } else if (destination.isStandardOutput() && results.size() > 1) {
      checkUsage(
          format().equals("text"),
          "each job has a file of its own in this format; name a folder with --out");
      terminal.print(summary(plans, terminal));
    } else if (destination.isStandardOutput() || (results.size() == 1 && !keepsPlans)) {
      destination.write(results.get(0));
    } else {
      List<Result> all = new ArrayList<>(results);
      if (keepsPlans && !format().equals("json")) {
        plans.forEach((name, plan) -> all.add(Result.of(name + ".json", PlanJson.write(plan))));
      }
      destination.writeAll(all);
      terminal.print(keepsPlans ? summary(plans, terminal) : "");
      terminal.tell(
          "wrote " + all.stream().map(Result::name).collect(joining(", ")) + " in " + out);
      String next = "job" + plans.size() + ".json";
      if (keepsPlans && out != null && Files.exists(Path.of(out, next))) {
        terminal.warn(
            next
                + " and any after it are from an earlier plan, and have the same GPUs as these;"
                + " remove them and their services");
      }
    }
  }

  private static String summary(Map<String, Plan> plans, Terminal terminal) {
    return plans.entrySet().stream()
        .map(each -> each.getKey() + ": " + terminal.reports().plan(each.getValue()))
        .collect(joining("\n"));
  }

  private String report(Plan plan, Optional<Hardware> hardware, Terminal terminal) {
    if (!needsHardware()) {
      return format().equals("json")
          ? PlanJson.write(plan)
          : (out == null ? terminal.reports() : TextReports.plain()).plan(plan);
    }
    Topology node = hardware.orElseThrow().node();
    Cluster cluster = hardware.get().cluster().orElse(null);
    if (format().equals("svg")) {
      return cluster == null ? Pictures.svg(node, plan) : Pictures.svg(cluster, plan);
    }
    return cluster == null ? Pictures.html(node, plan) : Pictures.html(cluster, plan);
  }

  private List<Result> launches(
      Map<String, Plan> plans, Hardware hardware, LaunchChoices choices, Terminal terminal) {
    Launcher launcher = launcher().orElseThrow();
    Map<String, Launch> launches = new LinkedHashMap<>();
    plans.forEach(
        (name, plan) -> {
          int job = launches.size();
          LaunchOptions.Builder builder =
              choices
                  .options()
                  .image(ofJob(images, job, plans.size(), "--image"))
                  .command(ofJob(commands, job, plans.size(), "--command"));
          LaunchOptions options = (isService(launcher) ? builder.name(name) : builder).build();
          launches.put(
              name,
              hardware
                  .cluster()
                  .map(all -> Launch.of(all, plan, options))
                  .orElseGet(() -> Launch.of(hardware.node(), plan, options)));
        });
    String ending =
        switch (launcher) {
          case SYSTEMD_UNIT -> ".service";
          case OPENMPI -> ".rankfile";
          case HOSTFILE, SLURM_HOSTFILE -> ".hosts";
          default -> ".sh";
        };
    List<Result> results =
        launcher == Launcher.COMPOSE
            ? List.of(Result.of("compose.yaml", Launch.compose(List.copyOf(launches.values()))))
            : launches.entrySet().stream()
                .map(each -> Result.of(each.getKey() + ending, each.getValue().write(launcher)))
                .toList();

    // A script has no place for these, and its user should see them.
    plans.values().forEach(terminal::warnOf);
    Stream<String> assumed =
        plans.values().stream()
            .flatMap(plan -> plan.assumptions().stream())
            .map(
                each ->
                    "the plan rests on assumptions that `" + each.settledBy() + "` would settle");
    Stream.concat(assumed, launches.values().stream().flatMap(each -> each.notes().stream()))
        .distinct()
        .forEach(terminal::tell);
    return results;
  }

  private static @Nullable String ofJob(List<String> values, int job, int jobs, String option) {
    checkUsage(
        values.size() <= 1 || values.size() == jobs,
        "give %s once, or once for each of the %s jobs",
        option,
        jobs);
    return values.isEmpty() ? null : values.get(job % values.size());
  }
}
