package io.topoplan.cli.command;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.stream.Collectors.joining;

import com.github.difflib.DiffUtils;
import com.github.difflib.UnifiedDiffUtils;
import com.github.difflib.patch.Patch;
import com.google.common.collect.Maps;
import io.topoplan.cli.io.Destination;
import io.topoplan.cli.io.ExitStatus;
import io.topoplan.cli.io.FleetReading;
import io.topoplan.cli.io.Terminal;
import io.topoplan.cli.option.ClusterOptions;
import io.topoplan.cli.option.HostListOptions;
import io.topoplan.cli.option.SlurmChoices;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.network.LikeHosts;
import io.topoplan.read.Fleet;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SlurmConfig;
import io.topoplan.slurm.SlurmConfigurator;
import io.topoplan.slurm.SlurmOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code topoplan slurm}. */
@Command(
    description =
        "Write Slurm's configuration, so that a job that asks only for a number of GPUs gets linked"
            + " ones, the cores beside them, and no others.",
    sortOptions = false,
    abbreviateSynopsis = true,
    footerHeading = "%nExamples:%n",
    footer = {
      "  topoplan slurm --new-cluster lab --out conf/",
      "  topoplan slurm --fleet captures/ --slurm-conf /etc/slurm/slurm.conf --out conf/",
      "  topoplan slurm --slurm-conf /etc/slurm/slurm.conf --check",
      "  ibnetdiscover | topoplan slurm --switches - --file topology.conf",
      "  topoplan slurm topo.txt --nodes 'gpu[01-16]' --layout 2x20x2 --memory 512G --assume-minors"
    })
public final class SlurmCommand implements Callable<Integer> {
  private static final int DIFF_CONTEXT = 2;

  @Mixin HostListOptions named;

  @Option(
      names = "--slurm-conf",
      paramLabel = "FILE",
      description =
          "The slurm.conf of a running cluster. The output fits it and the files beside it, and"
              + " says what to edit.")
  @Nullable Path slurmConf;

  @Option(
      names = "--switches",
      paramLabel = "FILE",
      description =
          "Write topology.conf for this network: "
              + ClusterOptions.FORMS
              + " Without a SOURCE, --fleet or --new-cluster, write only that.")
  @Nullable String switches;

  @Option(
      names = "--remove",
      paramLabel = "HOSTLIST",
      description = "Hosts that are gone. Other hosts that are not read keep their lines.")
  String remove = "";

  @Option(
      names = "--out",
      paramLabel = "DIR",
      description = "The folder to write to. Default: - for standard output.")
  String out = Terminal.STANDARD_STREAM;

  @Option(
      names = "--file",
      paramLabel = "NAME",
      description = "Only this file, such as gres.conf. --out may then name a file.")
  @Nullable String only;

  @Option(names = "--force", description = "Replace files that exist.")
  boolean force;

  @Option(
      names = "--diff",
      description = "Show what would change in the folder, and write nothing.")
  boolean diff;

  @Option(
      names = "--check",
      description =
          "Say where the files of --slurm-conf or --out no longer fit the hardware, exit with 1 if"
              + " so, and write nothing.")
  boolean check;

  @Mixin SlurmChoices choices;

  private final Terminal terminal;

  public SlurmCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws InputException, IOException {
    Destination destination = new Destination(out, force, terminal);
    boolean printed = destination.isStandardOutput();
    checkUsage(
        !(check || diff) || !printed || slurmConf != null,
        "%s needs the files to compare with: --slurm-conf, or --out with their folder",
        check ? "--check" : "--diff");
    checkUsage(
        !check || printed || slurmConf != null || Files.exists(Path.of(out)),
        "there is nothing to check: %s does not exist",
        out);
    SlurmConfig config = configure(printed).generate();
    Map<String, String> files = chosenFiles(config);
    if (check || diff) {
      return compare(config, files, destination);
    }
    config.warnings().forEach(terminal::warn);
    if (only != null) {
      destination.write(results(files).get(0));
    } else if (printed) {
      terminal.print(
          files.entrySet().stream()
              .map(file -> "# ---- " + file.getKey() + " ----\n" + file.getValue())
              .collect(joining("\n")));
    } else {
      destination.writeAll(results(files));
      Path readme = Path.of(out, "README.txt");
      terminal.tell("wrote " + files.size() + " files; " + readme + " says how to install them");
    }
    return ExitStatus.DONE;
  }

  private SlurmConfigurator configure(boolean printed) throws InputException {
    SlurmOptions options = choices.options(terminal);
    SlurmConfigurator configurator = SlurmConfigurator.of(options);
    Optional<Path> fleet = named.nodes.fleetAlone();
    if (slurmConf != null) {
      configurator.fitting(slurmConf);
    }
    if (!printed && only != null && outIsTheFile()) {
      configurator.updating(only, Path.of(out));
    } else if (!printed) {
      configurator.updating(Path.of(out));
    }
    // The sources of one node describe the whole of a new folder, but only a part of a cluster.
    boolean networkAlone =
        switches != null
            && fleet.isEmpty()
            && named.nodes.sources.names.isEmpty()
            && options.newCluster().isEmpty();
    boolean replacesAll = fleet.isEmpty() && slurmConf == null && !check && !networkAlone;
    Set<String> gone = Set.copyOf(HostList.expand(remove));
    configurator.removing(host -> replacesAll || gone.contains(host));
    Optional<Network> network =
        switches == null ? Optional.empty() : Optional.of(terminal.readNetwork(switches));
    network.ifPresent(
        given ->
            configurator.network(
                given, fleet.isPresent() ? List.of() : named.hosts().orElse(List.of())));
    if (fleet.isPresent()) {
      addFleet(fleet.get(), gone, configurator);
    } else if (!networkAlone) {
      Topology node = readNode();
      Optional<List<String>> hosts =
          named
              .hosts()
              .or(
                  () ->
                      network
                          .filter(unused -> node.hostName().isEmpty())
                          .map(given -> LikeHosts.of(given, node)));
      return hosts.isPresent() ? configurator.add(hosts.get(), node) : configurator.add(node);
    }
    return configurator;
  }

  private void addFleet(Path folder, Set<String> gone, SlurmConfigurator configurator)
      throws InputException {
    Optional<List<String>> wanted = named.hosts();
    if (wanted.isPresent()) {
      Set<String> present = Set.copyOf(Fleet.in(folder).hosts());
      List<String> absent = wanted.get().stream().filter(host -> !present.contains(host)).toList();
      if (absent.size() < wanted.get().size()) {
        absent.forEach(host -> configurator.addUnreadable(host, "the fleet has no source for it"));
        wanted = Optional.of(wanted.get().stream().filter(present::contains).toList());
      }
    }
    Fleet.Visitor adder =
        (host, node) -> {
          if (!gone.contains(host)) {
            configurator.add(List.of(host), node);
          }
        };
    FleetReading.forEach(folder, wanted, terminal, adder).unreadable().stream()
        .filter(node -> !gone.contains(node.host()))
        .forEach(node -> configurator.addUnreadable(node.host(), node.cause()));
  }

  private Topology readNode() throws InputException {
    Topology node = named.nodes.sources.read(terminal);
    terminal.warnOfSkipped(node);
    return node;
  }

  private boolean outIsTheFile() {
    return only != null && !out.endsWith("/") && !Files.isDirectory(Path.of(out));
  }

  private Map<String, String> chosenFiles(SlurmConfig config) {
    Map<String, String> files = config.files();
    checkUsage(
        only == null || files.containsKey(only),
        "--file is one of %s",
        String.join(", ", files.keySet()));
    return Maps.filterKeys(files, name -> only == null || name.equals(only));
  }

  private static List<Destination.Result> results(Map<String, String> files) {
    return files.entrySet().stream()
        .map(file -> Destination.Result.of(file.getKey(), file.getValue()))
        .toList();
  }

  /** Says what changed, for both --check and --diff. The one adds a status, the other the lines. */
  private int compare(SlurmConfig config, Map<String, String> files, Destination destination)
      throws InputException, IOException {
    List<String> changes = new ArrayList<>();
    config.changes().stream()
        .filter(change -> files.containsKey(change.file()))
        .forEach(change -> changes.add(change.file() + ": " + change.text()));
    config
        .unusableHosts()
        .forEach((host, cause) -> changes.add(host + " could not be checked: " + cause));
    boolean wholeFleet = named.nodes.fleetAlone().isPresent() && named.hosts().isEmpty();
    if (wholeFleet && !config.absentHosts().isEmpty()) {
      changes.add(
          HostList.collapse(config.absentHosts())
              + " could not be checked: the fleet has no source");
    }
    List<String> lines = new ArrayList<>(changes);
    if (diff || !changes.isEmpty()) {
      config.warnings().forEach(terminal::warn);
    }
    if (diff && !destination.isStandardOutput()) {
      destination.files(results(files)).warnIfMixed();
      lines.addAll(unifiedDiff(files));
    }
    if (lines.isEmpty()) {
      terminal.tell(diff ? "nothing would change" : "the files fit the hardware");
    } else {
      terminal.print(String.join("\n", lines) + "\n");
    }
    return check && !changes.isEmpty() ? ExitStatus.FOUND_FAULTS : ExitStatus.DONE;
  }

  private List<String> unifiedDiff(Map<String, String> files) throws InputException {
    List<String> changes = new ArrayList<>();
    for (Map.Entry<String, String> file : files.entrySet()) {
      Path path = outIsTheFile() ? Path.of(out) : Path.of(out, file.getKey());
      List<String> before =
          Files.exists(path) ? Source.read(path).text().lines().toList() : List.of();
      Patch<String> patch = DiffUtils.diff(before, file.getValue().lines().toList());
      String name = path.toString();
      changes.addAll(UnifiedDiffUtils.generateUnifiedDiff(name, name, before, patch, DIFF_CONTEXT));
    }
    return changes;
  }
}
