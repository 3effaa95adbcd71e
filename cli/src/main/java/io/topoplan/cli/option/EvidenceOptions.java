package io.topoplan.cli.option;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import io.topoplan.audit.Audit;
import io.topoplan.audit.Scope;
import io.topoplan.audit.internal.ReadingPolicy;
import io.topoplan.audit.internal.ReadingPolicy.Given;
import io.topoplan.cli.io.FleetReading;
import io.topoplan.cli.io.LogReading;
import io.topoplan.cli.io.Terminal;
import io.topoplan.host.internal.capture.Machine;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.json.PlanJson;
import io.topoplan.model.Cluster;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import io.topoplan.read.TopologyReader;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.SlurmVersion;
import io.topoplan.slurm.TopologyConf;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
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
          "Logs made with NCCL_DEBUG=INFO, --report-bindings or --cpu-bind=verbose, compressed or"
              + " not; folders of them; or -. Put any SOURCE before this.")
  List<String> logs = new ArrayList<>();

  @Option(
      names = "--nccl-tests",
      paramLabel = "FILE",
      arity = "1..*",
      description =
          "The output of all_reduce_perf, to compare with the prediction and with other runs;"
              + " folders of them; or -.")
  List<String> tests = new ArrayList<>();

  @Option(
      names = "--scontrol",
      paramLabel = "FILE",
      description =
          "The output of `scontrol -d show job` or `scontrol show node`, as text or JSON, or -. May"
              + " be repeated.")
  List<String> scontrol = new ArrayList<>();

  @Option(
      names = "--plan",
      paramLabel = "FILE",
      description =
          "A plan in JSON, to compare with what runs. With no running job, the plan itself is"
              + " checked. May be repeated, to find what jobs would share.")
  List<String> plans = new ArrayList<>();

  @Option(
      names = "--switches",
      paramLabel = "FILE",
      description =
          "The network: "
              + ClusterOptions.FORMS
              + " Give it twice to compare the fabric with Slurm's file, unless that lies beside"
              + " --slurm-conf.")
  List<String> switches = new ArrayList<>();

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
      description = "The same node when it was healthy.")
  @Nullable String baseline;

  @Option(
      names = "--live",
      description = "Read this machine and its processes, although files are named.")
  boolean live;

  /** Reads the evidence that the options name, and what {@link ReadingPolicy} adds to it. */
  public void addTo(Audit audit, Set<Scope> scopes, Terminal terminal) throws InputException {
    Optional<Path> fleet = nodes.fleetAlone();
    ReadingPolicy policy = new ReadingPolicy(given(), scopes);
    Machine machine = nodes.sources.local.machine();
    List<Source> sources = nodes.sources.open(terminal);
    if (!sources.isEmpty()) {
      audit.node(TopologyReader.read(sources));
      for (Source source : sources) {
        audit.observations(source);
      }
    }
    if (policy.readsLocalNode()) {
      try {
        audit.node(machine.capture().topology());
      } catch (InputException unreadable) {
        terminal.warn(String.valueOf(unreadable.getMessage()));
      }
    }
    addHardware(audit, fleet, terminal);
    if (policy.observesLocalProcesses(sources)) {
      audit.observations(machine.observe(Set.copyOf(pids)));
    }
    if (policy.readsJobEvidence()) {
      addJob(audit, terminal);
    }
    if (policy.readsSlurmEvidence()) {
      policy.installedSlurmConf(terminal.environment()).ifPresent(this::useInstalledConfig);
      addSlurm(audit, terminal);
      if (version != null) {
        audit.slurmVersion(version);
      } else if (policy.asksInstalledVersion(gresConf != null)) {
        machine.slurmVersion().ifPresent(audit::slurmVersion);
      }
    }
    addNetworks(audit, terminal);
  }

  private void addNetworks(Audit audit, Terminal terminal) throws InputException {
    boolean hasConf = false;
    for (String name : switches) {
      Network network = terminal.readNetwork(name);
      hasConf |= network.cabling().isEmpty();
      audit.network(name, network);
    }
    Optional<Path> beside =
        slurmConf.stream().findFirst().map(Path::of).flatMap(TopologyConf::beside);
    if (!switches.isEmpty() && !hasConf && beside.isPresent()) {
      audit.network(beside.get().toString(), TopologyConf.read(beside.get()));
    }
  }

  private Set<Given> given() {
    Map<Given, Boolean> given =
        ImmutableMap.<Given, Boolean>builder()
            .put(Given.LIVE, live)
            .put(Given.SOURCE, !nodes.sources.names.isEmpty())
            .put(Given.PID, !pids.isEmpty())
            .put(Given.JOB, job != null)
            .put(Given.FLEET, nodes.fleet != null)
            .put(Given.NCCL_LOG, !logs.isEmpty() || !tests.isEmpty())
            .put(Given.NETWORK, !switches.isEmpty())
            .put(Given.LSPCI, lspci != null)
            .put(Given.SCONTROL, !scontrol.isEmpty())
            .put(Given.SLURM_FILE, gresConf != null || cgroupConf != null || !slurmConf.isEmpty())
            .buildOrThrow();
    return Maps.filterValues(given, Boolean::booleanValue).keySet();
  }

  private void addHardware(Audit audit, Optional<Path> fleet, Terminal terminal)
      throws InputException {
    if (fleet.isPresent()) {
      Cluster.Builder cluster = Cluster.builder();
      audit.unreadable(FleetReading.forEach(fleet.get(), terminal, cluster::add).unreadable());
      audit.fleet(cluster.build());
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
    for (String plan : plans) {
      audit.plan(PlanJson.read(terminal.open(plan)));
    }
    new LogReading(audit::ncclLog, terminal).read(Iterables.concat(logs, tests));
  }

  private void useInstalledConfig(Path main) {
    slurmConf.add(main.toString());
    gresConf = ifExists(main.resolveSibling("gres.conf"));
    cgroupConf = ifExists(main.resolveSibling("cgroup.conf"));
  }

  private static @Nullable String ifExists(Path file) {
    return Files.exists(file) ? file.toString() : null;
  }

  private void addSlurm(Audit audit, Terminal terminal) throws InputException {
    new LogReading(audit::scontrol, terminal).read(scontrol);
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
