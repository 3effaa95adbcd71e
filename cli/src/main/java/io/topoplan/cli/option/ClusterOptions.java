package io.topoplan.cli.option;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.base.Splitter;
import io.topoplan.cli.io.Terminal;
import io.topoplan.cli.share.Occupancy;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.model.Cluster;
import io.topoplan.model.GpuId;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.network.LikeHosts;
import io.topoplan.plan.Vacancy;
import io.topoplan.plan.internal.hosts.BusyGpus;
import io.topoplan.slurm.HostList;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options that say which hosts a job may have, and how they are joined. */
public final class ClusterOptions {
  /** What --switches takes, in every command. */
  public static final String FORMS =
      "the output of ibnetdiscover, iblinkinfo or `scontrol show topology`; topology.conf or"
          + " topology.yaml; or -.";

  public @Mixin HostListOptions named;

  @Option(
      names = "--switches",
      paramLabel = "FILE",
      description =
          "The network: "
              + FORMS
              + " Without --nodes or --fleet, the hosts that are cabled like the SOURCE are taken"
              + " to be identical to it. Default: one switch.")
  @Nullable String switches;

  @Option(
      names = "--busy",
      paramLabel = "HOSTS[:GPUS]",
      description =
          "Hosts, or GPUs of theirs, that the job cannot have, such as gpu[03-04] or gpu07:0-3. May"
              + " be repeated.")
  List<String> busy = new ArrayList<>();

  @Option(
      names = "--ranks-per-node",
      paramLabel = "N",
      description = "Exactly so many ranks on each host. Default: as many as fit.")
  public @Nullable Integer ranksPerNode;

  /** The hosts that are left out of the fleet, and which --busy may well name. */
  private final Set<String> unreadable = new HashSet<>();

  /** Returns whether there is a choice of hosts to make, and not just an allocation to fill. */
  public boolean offersChoice() {
    return named.nodes.fleet != null || switches != null || !busy.isEmpty();
  }

  /**
   * Reads the cluster, if these options or an allocation name any hosts.
   *
   * @param narrow applied to each node as it is read
   */
  public Optional<Cluster> read(
      Optional<List<String>> allocated, UnaryOperator<Topology> narrow, Terminal terminal)
      throws InputException {
    Cluster.Builder cluster = Cluster.builder();
    Optional<Network> network =
        switches == null ? Optional.empty() : Optional.of(terminal.readNetwork(switches));
    network.ifPresent(cluster::network);
    Optional<Path> fleet = named.nodes.fleetAlone();
    if (fleet.isPresent()) {
      named
          .readFleet(
              fleet.get(),
              terminal,
              (host, node) -> cluster.add(HostList.checkName(host), narrow.apply(node)))
          .unreadable()
          .forEach(node -> unreadable.add(node.listedAs()));
      return Optional.of(build(cluster));
    }
    Optional<List<String>> hosts = named.hosts().or(() -> allocated);
    if (hosts.isEmpty() && network.isEmpty()) {
      checkUsage(busy.isEmpty(), "--busy needs --nodes, --fleet or --switches");
      return Optional.empty();
    }
    Topology node = narrow.apply(named.nodes.sources.read(terminal));
    return Optional.of(
        build(
            cluster.addAll(
                hosts.orElseGet(() -> LikeHosts.of(network.orElseThrow(), node)), node)));
  }

  /** Builds the cluster. If hosts and network disagree, the error names the --switches file. */
  private Cluster build(Cluster.Builder cluster) throws InputException {
    try {
      return cluster.build();
    } catch (UsageException e) {
      if (switches == null) {
        throw e;
      }
      throw new InputException(switches, String.valueOf(e.getMessage()));
    }
  }

  /**
   * Returns what is free of each host, less --busy and the jobs that a fleet's sources show; empty
   * if all is.
   */
  public Optional<Map<String, Vacancy>> vacancies(Cluster cluster, boolean overridesUse) {
    BusyGpus taken = new BusyGpus(cluster);
    boolean inUse = false;
    // One source stands for many hosts, and what ran on it says nothing of them.
    for (String host :
        named.nodes.fleet == null || overridesUse ? List.<String>of() : cluster.hosts()) {
      List<GpuId> running = Occupancy.of(cluster.topology(host), Optional.empty()).takenGpus();
      if (!running.isEmpty()) {
        taken.add(host, Optional.of(running));
        inUse = true;
      }
    }
    for (String item : busy) {
      List<String> parts = Splitter.on(':').limit(2).splitToList(item);
      List<String> hosts = HostList.expand(parts.get(0));
      Optional<List<GpuId>> gpus = parts.stream().skip(1).findFirst().map(Converters::gpus);
      checkUsage(!hosts.isEmpty(), "--busy '%s' names no host", item);
      checkUsage(
          !gpus.equals(Optional.of(List.of())),
          "--busy %s names no GPU; leave out the colon if the whole host is busy",
          item);
      hosts.stream()
          .filter(host -> !unreadable.contains(host))
          .forEach(host -> taken.add(host, gpus));
    }
    return busy.isEmpty() && !inUse ? Optional.empty() : Optional.of(taken.vacancies());
  }
}
