package io.topoplan.cli.option;

import io.topoplan.audit.Audit;
import io.topoplan.audit.Scope;
import io.topoplan.cli.io.FleetReading;
import io.topoplan.cli.io.LogReading;
import io.topoplan.cli.io.Terminal;
import io.topoplan.host.internal.capture.Machine;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.json.PlanJson;
import io.topoplan.model.Cluster;
import io.topoplan.model.Topology;
import io.topoplan.read.TopologyReader;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.SlurmVersion;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options that name an audit's evidence. */
public final class EvidenceOptions {
  @Mixin NodeOptions nodes;

  @Option(
      names = "--pid",
      paramLabel = "PID",
      split = ",",
      description = "Only this process and its descendants.")
  List<Long> pids = new ArrayList<>();

  @Option(names = "--job", paramLabel = "ID", description = "Only this Slurm job.")
  @Nullable String job;

  @Option(
      names = "--nccl-log",
      paramLabel = "FILE",
      arity = "1..*",
      description =
          "Logs made with NCCL_DEBUG=INFO, compressed or not; folders of them; or -. Put any SOURCE"
              + " before this.")
  List<String> logs = new ArrayList<>();

  @Option(
      names = "--scontrol",
      paramLabel = "FILE",
      description =
          "The output of `scontrol -d show job` or `scontrol show node`, or -. May be repeated.")
  List<String> scontrol = new ArrayList<>();

  @Option(
      names = "--plan",
      paramLabel = "FILE",
      description =
          "A plan in JSON, to compare with what runs; beside a SOURCE alone, to be judged itself.")
  @Nullable String plan;

  @Option(names = "--gres-conf", paramLabel = "FILE", description = "Slurm's gres.conf.")
  @Nullable String gresConf;

  @Option(
      names = "--slurm-conf",
      paramLabel = "FILE",
      description = "slurm.conf. May be repeated for its parts.")
  List<String> slurmConf = new ArrayList<>();

  @Option(names = "--cgroup-conf", paramLabel = "FILE", description = "Slurm's cgroup.conf.")
  @Nullable String cgroupConf;

  @Option(
      names = "--slurm-version",
      paramLabel = "V",
      description = "The Slurm that reads them, such as 24.11.")
  @Nullable SlurmVersion version;

  @Option(
      names = "--lspci",
      paramLabel = "FILE",
      description = "The output of `lspci -vvv`, run as root.")
  @Nullable String lspci;

  @Option(
      names = "--baseline",
      paramLabel = "SOURCE",
      description = "The same node when it was well.")
  @Nullable String baseline;

  @Option(
      names = "--live",
      description = "Read this machine and its processes, although files are named.")
  boolean live;

  public void addTo(Audit audit, Set<Scope> scopes, Terminal terminal) throws InputException {
    boolean namesConfig = gresConf != null || cgroupConf != null || !slurmConf.isEmpty();
    boolean namesFiles =
        namesConfig
            || !logs.isEmpty()
            || !scontrol.isEmpty()
            || lspci != null
            || nodes.fleet != null;
    boolean namesJob = !pids.isEmpty() || (job != null && scontrol.isEmpty());
    boolean here = live || (nodes.sources.names.isEmpty() && (!namesFiles || namesJob));
    Machine host = nodes.sources.host.host();
    addNodes(audit, here, terminal);
    if (!audit.hasObservations() && (here || namesJob) && !scopes.equals(Set.of(Scope.CONFIG))) {
      audit.observations(host.observe(Set.copyOf(pids)));
    }
    // What is out of scope is not even read, so it cannot fail a health check.
    if (scopes.contains(Scope.JOB)) {
      addJob(audit, terminal);
    }
    if (scopes.contains(Scope.JOB) || scopes.contains(Scope.CONFIG)) {
      if (here && !namesConfig && scopes.equals(Set.of(Scope.CONFIG))) {
        useInstalledConfig(terminal);
      }
      addSlurm(audit, terminal);
      Optional.ofNullable(version)
          .or(() -> here && gresConf != null ? host.slurmVersion() : Optional.empty())
          .ifPresent(audit::slurmVersion);
    }
  }

  private void addNodes(Audit audit, boolean here, Terminal terminal) throws InputException {
    if (!nodes.sources.names.isEmpty()) {
      List<Source> named = nodes.sources.open(terminal);
      audit.node(TopologyReader.read(named));
      for (Source source : named) {
        audit.observations(source);
      }
    } else if (here) {
      try {
        audit.node(nodes.sources.read(terminal));
      } catch (InputException unreadable) {
        terminal.tell("warning: " + unreadable.getMessage());
      }
    }
    if (nodes.fleet != null) {
      Cluster.Builder fleet = Cluster.builder();
      FleetReading.forEach(nodes.fleet, terminal, fleet::add).orThrow();
      audit.fleet(fleet.build());
    }
    if (baseline != null) {
      Topology before = TopologyReader.read(List.of(terminal.open(baseline)));
      terminal.warnOfSkipped(before);
      audit.baseline(before);
    }
    if (lspci != null) {
      audit.lspci(terminal.open(lspci));
    }
  }

  private void addJob(Audit audit, Terminal terminal) throws InputException {
    pids.forEach(audit::process);
    if (job != null) {
      audit.job(job);
    }
    if (plan != null) {
      audit.plan(PlanJson.read(terminal.open(plan)));
    }
    new LogReading(audit, terminal).read(logs);
  }

  private void useInstalledConfig(Terminal terminal) {
    Path main = Path.of(terminal.environment().getOrDefault("SLURM_CONF", "/etc/slurm/slurm.conf"));
    slurmConf.add(main.toString());
    gresConf = ifExists(main.resolveSibling("gres.conf"));
    cgroupConf = ifExists(main.resolveSibling("cgroup.conf"));
  }

  private static @Nullable String ifExists(Path file) {
    return Files.exists(file) ? file.toString() : null;
  }

  private void addSlurm(Audit audit, Terminal terminal) throws InputException {
    for (String name : scontrol) {
      audit.scontrol(terminal.open(name));
    }
    for (String part : slurmConf) {
      audit.slurmConf(ConfigFile.read(terminal.open(part)));
    }
    if (gresConf != null) {
      audit.gresConf(ConfigFile.read(terminal.open(gresConf)));
    }
    if (cgroupConf != null) {
      audit.cgroupConf(ConfigFile.read(terminal.open(cgroupConf)));
    }
  }
}
