package io.topoplan.cli;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Splitter;
import com.google.common.collect.Maps;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.model.Cluster;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import io.topoplan.plan.ClusterPlanner;
import io.topoplan.plan.Placement;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Vacancy;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.TopologyConf;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say which hosts a job may have, and how they are joined. */
final class ClusterOptions {
  @Option(
      names = "--nodes",
      paramLabel = "HOSTLIST",
      description =
          "Hosts that are all like the SOURCE. The job takes as few as it can. With --fleet, the"
              + " hosts to choose from.")
  @Nullable String nodes;

  @Option(
      names = "--fleet",
      paramLabel = "DIR",
      description = "Hosts of any kinds: one source for each, named after it.")
  @Nullable Path fleet;

  @Option(
      names = "--switches",
      paramLabel = "FILE",
      description =
          "The network: topology.conf, or the output of `scontrol show topology`. Without --nodes"
              + " or --fleet, all its hosts are like the SOURCE. Default: one switch.")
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
  @Nullable Integer ranksPerNode;

  /** Returns whether there is a choice of hosts to make, and not just an allocation to fill. */
  boolean offersChoice() {
    return fleet != null || switches != null || !busy.isEmpty();
  }

  Optional<List<String>> hosts() {
    return Optional.ofNullable(nodes)
        .map(list -> HostList.expand(list).stream().map(HostList::checkName).toList());
  }

  Cluster read(SourceOptions sources, UnaryOperator<Topology> narrow, Terminal terminal)
      throws InputException {
    Cluster.Builder cluster = Cluster.builder();
    Optional<Network> network =
        switches == null
            ? Optional.empty()
            : Optional.of(TopologyConf.read(terminal.open(switches)));
    network.ifPresent(cluster::network);
    if (fleet == null) {
      List<String> hosts =
          hosts()
              .or(() -> network.map(Network::hosts))
              .orElseThrow(() -> new UsageException("--busy needs --nodes, --fleet or --switches"));
      return build(cluster.addAll(hosts, narrow.apply(sources.read(terminal))));
    }
    sources.checkNone("--fleet");
    Optional<Set<String>> wanted = hosts().map(Set::copyOf);
    FleetReading.forEach(
            fleet,
            host -> wanted.map(names -> names.contains(host)).orElse(true),
            terminal,
            (host, node) -> cluster.add(HostList.checkName(host), narrow.apply(node)))
        .orThrow();
    Cluster read = build(cluster);
    hosts().ifPresent(names -> names.forEach(read::topology));
    return read;
  }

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

  Placement plan(Cluster cluster, PlanRequest request) {
    ClusterPlanner planner = ClusterPlanner.of(cluster);
    return busy.isEmpty() ? planner.plan(request) : planner.plan(request, vacancies(cluster));
  }

  private Map<String, Vacancy> vacancies(Cluster cluster) {
    Map<String, List<GpuId>> free = new HashMap<>();
    cluster
        .hosts()
        .forEach(host -> free.put(host, new ArrayList<>(cluster.topology(host).jobGpus())));
    Set<String> ofNetwork = Set.copyOf(cluster.network().hosts());
    for (String item : busy) {
      List<String> parts = Splitter.on(':').limit(2).splitToList(item);
      List<String> named = HostList.expand(parts.get(0));
      checkUsage(!named.isEmpty(), "--busy '%s' names no host", item);
      checkUsage(
          parts.size() == 1 || !CpuSet.parse(parts.get(1)).isEmpty(),
          "--busy %s names no GPU; leave out the colon if the whole host is busy",
          item);
      for (String host : named) {
        if (free.containsKey(host) || !ofNetwork.contains(host)) {
          List<GpuId> all = cluster.topology(host).gpuIds();
          List<GpuId> taken =
              parts.size() == 1 ? all : GpuId.listOf(CpuSet.parse(parts.get(1)).stream().toArray());
          if (!all.containsAll(taken)) {
            throw new UsageException("--busy " + item + " names a GPU that " + host + " lacks");
          }
          requireNonNull(free.get(host)).removeAll(taken);
        }
      }
    }
    return Maps.transformValues(free, Vacancy::of);
  }
}
