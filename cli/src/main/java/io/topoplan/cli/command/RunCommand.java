package io.topoplan.cli.command;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Objects.requireNonNullElse;

import io.topoplan.cli.io.ExitStatus;
import io.topoplan.cli.io.Terminal;
import io.topoplan.cli.option.JobOptions;
import io.topoplan.cli.option.LaunchChoices;
import io.topoplan.cli.option.SourceOptions;
import io.topoplan.cli.share.Claimant;
import io.topoplan.host.Affinity;
import io.topoplan.host.internal.share.ProcessId;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.launch.LaunchOptions;
import io.topoplan.launch.internal.RunningRank;
import io.topoplan.launch.internal.shell.Surroundings;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.Locality;
import io.topoplan.plan.CoreShare;
import io.topoplan.plan.Placement;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Refusal;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** {@code topoplan run}. */
@Command(
    description =
        "Take the best GPUs that nobody is using, with the cores beside them, and run the command"
            + " on them. Under a launcher, put it before the program: each rank then plans within"
            + " what the job has, and binds itself.",
    sortOptions = false,
    customSynopsis = "topoplan run [OPTIONS] [SOURCE...] -- COMMAND...",
    footerHeading = "%nExamples:%n",
    footer = {
      "  topoplan run --gpus 2 -- python train.py",
      "  topoplan run --gpus 4 --wait -- vllm serve MODEL -tp 4",
      "  srun --gres=gpu:4 -n4 -c8 --cpu-bind=none topoplan run -- ./app",
      "  mpirun -np 8 --bind-to none topoplan run --report -- ./app",
      "  torchrun --nproc-per-node 8 --no-python topoplan run -- python train.py"
    })
public final class RunCommand implements Callable<Integer> {
  @Mixin SourceOptions sources;

  @Option(
      names = "--gpus",
      paramLabel = "N",
      description = "GPUs for the command, with their fair share of cores. Default: 1.")
  @Nullable Integer gpus;

  @Option(
      names = "--wait",
      description = "If the GPUs are taken, wait for them, in order of arrival.")
  boolean waits;

  @Mixin JobOptions job;
  @Mixin LaunchChoices launch;

  @Option(names = "--dry-run", description = "Print what this rank would get, and start nothing.")
  boolean dryRun;

  @Option(
      names = "--report",
      description = "Print to stderr what this rank got, before the command starts.")
  boolean report;

  @Spec CommandSpec spec;

  private final Terminal terminal;

  public RunCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws InputException, IOException, InterruptedException {
    List<String> arguments = spec.commandLine().getParseResult().originalArgs();
    List<String> command =
        arguments.stream().dropWhile(word -> !word.equals("--")).skip(1).toList();
    if (command.isEmpty() && !dryRun) {
      throw new ParameterException(spec.commandLine(), "the command must follow --");
    }
    // picocli took the command's words for sources too.
    sources.names = sources.names.subList(0, sources.names.size() - command.size());
    LaunchOptions options = launch.options().build();
    Topology node = launch.narrow(sources.read(terminal));
    terminal.warnOfSkipped(node);
    terminal.warnOf(node, Diagnostic.Kind::isFault);
    Surroundings surroundings = lookAround(Locality.jobVendor(node));
    CpuSet allowed =
        Affinity.ofProcess(surroundings.torchrun().orElse(ProcessHandle.current().pid()));
    RunningRank rank = RunningRank.of(node, surroundings, allowed, Affinity.ofLauncher());
    PlanRequest request = request(rank);
    // The launcher script passes its pid, since it is what becomes the command.
    Long shell = Long.getLong("topoplan.launcher");
    ProcessId process = running(requireNonNullElse(shell, ProcessHandle.current().pid()));
    ProcessId owner =
        rank.localRankVariable()
            .map(process::ancestorWithout)
            .orElse(running(ProcessHandle.current().pid()));
    Claimant claimant = new Claimant(node, sources.live(), rank, request, process, owner, terminal);
    Placement placement = dryRun ? claimant.look() : claimant.take(waits);
    if (placement instanceof Refusal refusal) {
      return terminal.refuse(refusal, request);
    }
    Plan plan = placement.planOrThrow();
    rank.notes(plan).forEach(terminal::tell);
    if (rank.localRank() == 0) {
      terminal.warnOf(plan);
    }
    if (dryRun) {
      terminal.print(rank.describe(plan, options) + "\n");
      return ExitStatus.DONE;
    }
    String script = claimant.keepingLines() + rank.script(plan, options, report);
    if (shell != null) {
      terminal.print(script);
      return ExitStatus.SCRIPT_FOLLOWS;
    }
    return runAsChild(script, command);
  }

  private static ProcessId running(long pid) {
    return ProcessId.of(pid)
        .orElseThrow(
            () -> new UsageException("process " + pid + " is not in /proc; run needs Linux"));
  }

  private PlanRequest request(RunningRank rank) throws InputException {
    PlanRequest given = job.request(terminal);
    PlanRequest.Builder request = given.toBuilder();
    checkUsage(
        dryRun || rank.localRankVariable().isPresent() || given.ranks().orElse(1) == 1,
        "no launcher started %s ranks, and run starts one process; give it GPUs with --gpus, or put"
            + " torchrun, mpirun or srun before it",
        given.ranks().orElse(1));
    if (gpus != null) {
      checkUsage(
          !spec.commandLine().getParseResult().hasMatchedOption("--gpus-per-rank"),
          "give either --gpus or --gpus-per-rank, not both");
      checkUsage(gpus >= 0, "--gpus must not be negative: %s", gpus);
      request.gpusPerRank(gpus);
    }
    boolean sharesNode = (gpus != null || !rank.hasOwnCpus()) && request.build().gpusPerRank() > 0;
    return request.cores(given.cores().orElse(sharesNode ? CoreShare.FAIR : null)).build();
  }

  private Surroundings lookAround(Vendor vendor) throws IOException, InterruptedException {
    Map<String, String> variables = terminal.environment();
    Optional<String> script = Surroundings.script(variables, vendor);
    if (script.isEmpty()) {
      return Surroundings.of(variables);
    }
    ProcessBuilder shell = new ProcessBuilder("sh", "-c", script.get());
    shell.environment().putAll(variables);
    Process process = shell.start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    String complaint = new String(process.getErrorStream().readAllBytes(), StandardCharsets.UTF_8);
    checkUsage(process.waitFor() == 0, "%s", complaint.strip().replaceFirst("^topoplan: ", ""));
    return Surroundings.read(variables, vendor, output);
  }

  /**
   * Runs the command as a child process. This is for a bare jar, which has no launcher script that
   * could exec it.
   */
  private static int runAsChild(String script, List<String> command)
      throws IOException, InterruptedException {
    List<String> shell = new ArrayList<>(List.of("sh", "-c", script, "topoplan"));
    shell.addAll(command);
    Process child = new ProcessBuilder(shell).inheritIO().start();
    try {
      Runtime.getRuntime().addShutdownHook(new Thread(child::destroy));
    } catch (IllegalStateException alreadyEnding) {
      child.destroy();
    }
    return child.waitFor();
  }
}
