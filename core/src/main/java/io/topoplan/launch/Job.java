package io.topoplan.launch;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.ImmutableMap;
import io.topoplan.input.UsageException;
import io.topoplan.model.CpuLayout;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.NumaId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Cpus;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.model.internal.HostKind;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Rank;
import io.topoplan.slurm.HostList;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** A plan seen host by host, with each rank's memory and default variables. */
final class Job {

  /** The kind of the first host, for scripts that are alike on all. */
  final Topology topology;

  final Plan plan;
  final LaunchOptions options;

  /** Each host's ranks. A host whose name is unknown is {@code localhost}. */
  final Map<String, List<Rank>> hosts = new LinkedHashMap<>();

  final JobGpus gpus;

  private final Function<String, Topology> kindOfHost;
  private final IdentityHashMap<Topology, NetworkPorts> ports = new IdentityHashMap<>();

  Job(Topology topology, Plan plan, LaunchOptions options) {
    this(host -> topology, plan, options);
  }

  Job(Function<String, Topology> topologies, Plan plan, LaunchOptions options) {
    checkUsage(!plan.ranks().isEmpty(), "the plan has no ranks");
    Map<HostKind, Topology> kinds = new HashMap<>();
    Map<String, Topology> byHost = new HashMap<>();
    Function<String, Topology> kindOfHost =
        host ->
            byHost.computeIfAbsent(
                host,
                unused ->
                    kinds.computeIfAbsent(HostKind.of(topologies.apply(host)), HostKind::node));
    this.kindOfHost = kindOfHost;
    this.topology = kindOfHost.apply(host(plan.ranks().get(0)));
    this.plan = plan;
    this.options = options;
    for (Rank rank : plan.ranks()) {
      List<Rank> local = hosts.computeIfAbsent(host(rank), unused -> new ArrayList<>());
      checkUsage(
          rank.localRank() == local.size() && !rank.gpus().isEmpty(),
          "rank %s is out of order, or has no GPU",
          rank.rank());
      local.add(rank);
    }
    hosts.keySet().forEach(HostList::checkName);
    this.gpus = new JobGpus(this);
    IdentityHashMap<Topology, List<Rank>> ranksByKind = new IdentityHashMap<>();
    hosts.forEach(
        (host, ranks) ->
            ranksByKind
                .computeIfAbsent(kindOfHost.apply(host), unused -> new ArrayList<>())
                .addAll(ranks));
    ranksByKind.forEach((kind, ranks) -> ports.put(kind, new NetworkPorts(kind, ranks, options)));
  }

  static String host(Rank rank) {
    return rank.node().orElse("localhost");
  }

  Topology topologyOf(Rank rank) {
    return kindOfHost.apply(host(rank));
  }

  private NetworkPorts portsOf(Rank rank) {
    return requireNonNull(ports.get(topologyOf(rank)));
  }

  List<String> notes() {
    Stream<String> ofPorts =
        hosts.values().stream().flatMap(ranks -> portsOf(ranks.get(0)).notes().stream()).distinct();
    return Stream.concat(
            ofPorts,
            isInBlocks()
                ? Stream.empty()
                : Stream.of(
                    "the ranks are not in blocks, so the launcher must put each on its host: the"
                        + " srun, sbatch, mpirun and mpich scripts do, and torchrun cannot"))
        .toList();
  }

  /** Returns whether each host has one run of ranks, as launchers place them unless told. */
  boolean isInBlocks() {
    return hosts.values().stream()
        .allMatch(
            ranks -> ranks.get(ranks.size() - 1).rank() - ranks.get(0).rank() == ranks.size() - 1);
  }

  /** Returns the hosts, grouped by having the same kind and the same plan. */
  Collection<List<String>> likeHosts() {
    record Likeness(NetworkPorts ofKind, List<Rank> shape) {}
    Map<Likeness, List<String>> groups = new LinkedHashMap<>();
    hosts.forEach(
        (host, ranks) ->
            groups
                .computeIfAbsent(
                    new Likeness(portsOf(ranks.get(0)), shape(ranks)), unused -> new ArrayList<>())
                .add(host));
    return groups.values();
  }

  /** Returns whether a launcher can be told one host's ranks, and the number of hosts. */
  boolean isUniform() {
    return isInBlocks() && likeHosts().size() == 1;
  }

  /** Returns each rank's host on a line of its own. */
  String hostOfEachRank() {
    return plan.ranks().stream().map(rank -> host(rank) + "\n").collect(joining());
  }

  private static List<Rank> shape(List<Rank> local) {
    return local.stream()
        .map(
            rank ->
                Rank.builder(rank.localRank())
                    .gpus(rank.gpus())
                    .cpus(rank.cpus().orElse(null))
                    .numaNodes(rank.numaNodes())
                    .nics(rank.nics())
                    .build())
        .toList();
  }

  /** Returns one host's ranks, for a launcher that gives every host the same. */
  List<Rank> ranksOfEachHost(String launcher) {
    checkUsage(
        likeHosts().size() == 1,
        "%s binds every host alike, but these hosts differ in kind or in their ranks; use the"
            + " wrapper",
        launcher);
    return hosts.values().iterator().next();
  }

  List<Rank> neighbours(Rank rank) {
    return requireNonNull(hosts.get(host(rank)));
  }

  /** Returns the rank's CPUs, for a launcher that can do nothing without them. */
  static CpuSet cpus(Rank rank) {
    return rank.cpus()
        .orElseThrow(
            () ->
                new UsageException(
                    "rank "
                        + rank.rank()
                        + " is unbound, as no source tells its CPUs; add the output of `lscpu -p`,"
                        + " or use the wrapper"));
  }

  /** Returns the NUMA nodes to take memory from; none where the policy has nothing to say. */
  List<NumaId> memoryNodes(Rank rank) {
    return switch (options.memory()) {
      case NONE -> List.of();
      case BIND -> rank.numaNodes();
      // Only one node can be preferred on older kernels. By default each thread prefers its own.
      case PREFERRED -> rank.numaNodes().size() == 1 ? rank.numaNodes() : List.of();
    };
  }

  /** Returns numactl's option for the rank's memory, or nothing. */
  String memoryOption(Rank rank) {
    String nodes = DeviceNumbers.list(memoryNodes(rank));
    return nodes.isEmpty()
        ? ""
        : (options.memory() == LaunchOptions.Memory.BIND ? "--membind=" : "--preferred=") + nodes;
  }

  /** Returns the cores in the order that hwloc counts them, which needs all of them known. */
  static List<CpuSet> logicalCores(Topology topology, String launcher) {
    CpuLayout cpus = topology.cpus();
    checkUsage(
        cpus.coresComplete() && !cpus.packages().isEmpty(),
        "%s counts cores across the whole node, and they are not all known; add the output of"
            + " `lscpu -p`, or use the wrapper",
        launcher);
    return Cpus.coresInLogicalOrder(topology);
  }

  /** Returns the variables that are only defaults: a value that the user set stays. */
  Map<String, String> defaults(Rank rank) {
    Map<String, String> variables = new LinkedHashMap<>();
    rank.cpus()
        .ifPresent(
            cpus ->
                variables.put(
                    "OMP_NUM_THREADS",
                    String.valueOf(Cpus.coresOf(topologyOf(rank).cpus(), cpus).size())));
    variables.putAll(portsOf(rank).variables(rank));
    return variables;
  }

  Map<String, String> environment(Rank rank, List<GpuId> reachable) {
    return ImmutableMap.<String, String>builder()
        .putAll(gpus.variables(rank, reachable))
        .putAll(defaults(rank))
        .buildOrThrow();
  }
}
