package io.topoplan.cli.command;

import static java.util.stream.Collectors.joining;

import com.github.difflib.DiffUtils;
import com.github.difflib.UnifiedDiffUtils;
import com.github.difflib.patch.Patch;
import io.topoplan.cli.io.Destination;
import io.topoplan.cli.io.ExitStatus;
import io.topoplan.cli.io.Terminal;
import io.topoplan.cli.option.HostListOptions;
import io.topoplan.cli.option.SlurmChoices;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.UsageException;
import io.topoplan.model.Topology;
import io.topoplan.slurm.SlurmConfig;
import io.topoplan.slurm.SlurmConfigurator;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code topoplan slurm}. */
@Command(
    description =
        "Write gres.conf, node and partition lines and cgroup.conf, so that a job that asks only"
            + " for GPUs gets the cores beside them and sees no other GPU.",
    sortOptions = false,
    abbreviateSynopsis = true,
    footerHeading = "%nExamples:%n",
    footer = {
      "  topoplan slurm --out conf/",
      "  topoplan slurm --fleet captures/ --slurm-version 24.11 --out conf/ --diff",
      "  topoplan slurm topo.txt --nodes 'gpu[01-16]' --layout 2x20x2 --memory 512G --assume-minors"
    })
public final class SlurmCommand implements Callable<Integer> {
  private static final int DIFF_CONTEXT = 2;

  @Mixin HostListOptions named;

  @Option(
      names = "--out",
      paramLabel = "DIR",
      description = "The folder to write to. Default: - for standard output.")
  String out = Terminal.STANDARD_STREAM;

  @Option(names = "--force", description = "Replace files that exist.")
  boolean force;

  @Option(
      names = "--diff",
      description = "Show what would change in the folder, and write nothing.")
  boolean diff;

  @Mixin SlurmChoices choices;

  private final Terminal terminal;

  public SlurmCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws InputException, IOException {
    Destination destination = new Destination(out, force, terminal);
    if (diff && destination.isStandardOutput()) {
      throw new UsageException("--diff needs --out, the folder to compare with");
    }
    SlurmConfigurator configurator = SlurmConfigurator.of(choices.options(terminal));
    Optional<Path> fleet = named.nodes.fleetAlone();
    if (fleet.isPresent()) {
      // A configuration that silently lacks a node is worse than none, so every failure counts.
      named
          .readFleet(fleet.get(), terminal, (host, node) -> configurator.add(List.of(host), node))
          .orThrow();
    } else if (named.hosts().isPresent()) {
      configurator.add(named.hosts().get(), readNode());
    } else {
      configurator.add(readNode());
    }
    SlurmConfig config = configurator.generate();
    config.warnings().forEach(terminal::warn);
    List<Destination.Result> files =
        config.files().entrySet().stream()
            .map(file -> Destination.Result.of(file.getKey(), file.getValue()))
            .toList();
    if (destination.isStandardOutput()) {
      terminal.print(
          config.files().entrySet().stream()
              .map(file -> "# ---- " + file.getKey() + " ----\n" + file.getValue())
              .collect(joining("\n")));
    } else if (diff) {
      destination.files(files).warnIfMixed();
      printDiff(config, Path.of(out));
    } else {
      destination.writeAll(files);
      Path readme = Path.of(out, "README.txt");
      terminal.tell("wrote " + files.size() + " files; " + readme + " says where each goes");
    }
    return ExitStatus.DONE;
  }

  private Topology readNode() throws InputException {
    Topology node = named.nodes.sources.read(terminal);
    terminal.warnOfSkipped(node);
    return node;
  }

  private void printDiff(SlurmConfig config, Path folder) throws InputException, IOException {
    List<String> changes = new ArrayList<>();
    for (Map.Entry<String, String> file : config.files().entrySet()) {
      Path path = folder.resolve(file.getKey());
      List<String> before =
          Files.exists(path) ? Source.read(path).text().lines().toList() : List.of();
      Patch<String> patch = DiffUtils.diff(before, file.getValue().lines().toList());
      String name = path.toString();
      changes.addAll(UnifiedDiffUtils.generateUnifiedDiff(name, name, before, patch, DIFF_CONTEXT));
    }
    if (changes.isEmpty()) {
      terminal.tell("nothing would change");
    } else {
      terminal.print(String.join("\n", changes) + "\n");
    }
  }
}
