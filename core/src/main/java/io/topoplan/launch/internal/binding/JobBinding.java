package io.topoplan.launch.internal.binding;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Iterables;
import com.google.common.collect.Multiset;
import io.topoplan.launch.LaunchOptions;
import io.topoplan.launch.internal.env.RuntimeGpu;
import io.topoplan.model.CpuLayout;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.NumaId;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.Cpus;
import io.topoplan.model.internal.HostKind;
import io.topoplan.model.internal.HostNames;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Rank;
import io.topoplan.slurm.HostList;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A plan turned into a {@link RankBinding} for each rank, and seen host by host. */
public final class JobBinding {
  public final LaunchOptions options;
  public final JobGpus gpus;
  public final List<RankBinding> ranks;

  /** Each host's ranks. A host whose name is unknown is {@code localhost}. */
  public final Map<String, List<RankBinding>> hosts;

  /** The topology of the first host, for scripts that are the same on all. */
  public final Topology topology;

  /** The host's name in Slurm, if the plan has one host and knows its name. */
  public final Optional<String> onlyHost;

  /** Whether a rank sees no other rank's GPUs. A process can use only one MIG instance. */
  public final boolean seesOnlyItsOwn;

  private final boolean isOneCommand;
  private final Set<String> notes = new LinkedHashSet<>();
  private final Map<List<Object>, Integer> coreCounts = new HashMap<>();

  public JobBinding(Function<String, Topology> topologyOfHost, Plan plan, LaunchOptions options) {
    this(topologyOfHost, plan, options, HostNames::shortName);
  }

  /**
   * Takes also what Slurm calls a host. A name that was read on the machine has a domain, which
   * Slurm mostly lacks.
   */
  public JobBinding(
      Function<String, Topology> topologyOfHost,
      Plan plan,
      LaunchOptions options,
      UnaryOperator<String> slurmName) {
    checkUsage(!plan.ranks().isEmpty(), "the plan has no ranks");
    Map<String, List<Rank>> planned = group(plan.ranks(), JobBinding::host);
    planned.keySet().forEach(HostList::checkName);
    Map<HostKind, List<String>> hostsByKind =
        group(planned.keySet(), host -> HostKind.of(topologyOfHost.apply(host)));
    this.options = options;
    this.isOneCommand = plan.ranks().size() == 1;
    this.topology = topologyOfHost.apply(host(plan.ranks().get(0)));
    this.onlyHost =
        planned.size() == 1 ? plan.ranks().get(0).node().map(slurmName) : Optional.empty();
    this.gpus = new JobGpus(plan, topologyOfHost);
    this.seesOnlyItsOwn = options.ownGpusOnly() || plan.ranks().get(0).migInstance().isPresent();
    List<RankBinding> bound = new ArrayList<>();
    hostsByKind.forEach(
        (kind, names) -> {
          List<List<Rank>> ofHosts = names.stream().map(planned::get).toList();
          NetworkPorts network = new NetworkPorts(kind.node(), Iterables.concat(ofHosts), options);
          network.note().ifPresent(notes::add);
          for (List<Rank> local : ofHosts) {
            List<List<RuntimeGpu>> devices = devices(local, kind.node());
            IntStream.range(0, local.size())
                .forEach(i -> bound.add(bind(local.get(i), i, devices, kind, network)));
          }
        });
    this.ranks = bound.stream().sorted(comparingInt(RankBinding::rank)).toList();
    this.hosts = group(ranks, RankBinding::host);
    if (!isInBlocks()) {
      notes.add(
          "the ranks are not in blocks, so the launcher must put each on its host, as every script"
              + " but the wrapper does");
    }
  }

  /** Groups items by a key, keeping their order. */
  private static <K, V> Map<K, List<V>> group(Collection<V> items, Function<V, K> key) {
    return items.stream().collect(groupingBy(key, LinkedHashMap::new, Collectors.toList()));
  }

  public static String host(Rank rank) {
    return rank.node().orElse(HostNames.UNNAMED);
  }

  /**
   * Returns the devices of each of a host's ranks. Ranks that share a partitioned GPU get a
   * partition each.
   */
  private List<List<RuntimeGpu>> devices(List<Rank> local, Topology node) {
    Multiset<GpuId> used = HashMultiset.create();
    List<List<RuntimeGpu>> devices = new ArrayList<>();
    for (Rank rank : local) {
      devices.add(
          rank.gpus().stream()
              .map(
                  gpu ->
                      new RuntimeGpu(
                          gpu, used.add(gpu, 1) % RuntimeGpu.partitionsOf(node.gpu(gpu))))
              .toList());
    }
    used.forEachEntry(
        (gpu, ranks) -> {
          int partitions = RuntimeGpu.partitionsOf(node.gpu(gpu));
          if (ranks < partitions) {
            notes.add(
                "the GPUs have "
                    + partitions
                    + " partitions each, and a rank gets one; that many ranks for each GPU would"
                    + " use them all");
          }
        });
    return devices;
  }

  private RankBinding bind(
      Rank rank,
      int localRank,
      List<List<RuntimeGpu>> devices,
      HostKind kind,
      NetworkPorts network) {
    checkUsage(
        rank.localRank() == localRank && rank.gpus().isEmpty() == gpus.isNone,
        "rank %s is out of order, or alone has no GPU",
        rank.rank());
    checkUsage(
        rank.migInstance().isEmpty() || rank.migUuid().isPresent(),
        "only its UUID can name the MIG instance of rank %s; add that host's `nvidia-smi -L`",
        rank.rank());
    Stream<RuntimeGpu> visible =
        seesOnlyItsOwn
            ? devices.get(localRank).stream()
            : devices.stream().flatMap(List::stream).distinct();
    List<NumaId> memory =
        switch (options.memory()) {
          case NONE -> List.of();
          case BIND -> rank.numaNodes();
          // Older kernels can prefer only one node. With no policy, each thread prefers its own.
          case PREFERRED -> rank.numaNodes().size() == 1 ? rank.numaNodes() : List.of();
        };
    // A lone command with several GPUs, such as vLLM, starts a worker for each, which inherits its
    // variables.
    int workers = isOneCommand ? Math.max(1, rank.gpus().size()) : 1;
    Map<String, String> defaults = new LinkedHashMap<>();
    rank.cpus()
        .map(
            cpus ->
                coreCounts.computeIfAbsent(
                    List.of(kind, cpus), unused -> Cpus.coresOf(kind.node().cpus(), cpus).size()))
        .ifPresent(
            cores -> defaults.put("OMP_NUM_THREADS", String.valueOf(Math.max(1, cores / workers))));
    defaults.putAll(network.variables(rank));
    return new RankBinding(
        rank.rank(),
        localRank,
        host(rank),
        kind,
        rank.gpus(),
        devices.get(localRank),
        // Ascend's runtime takes its list in ascending order only.
        (gpus.vendor == Vendor.HUAWEI
                ? visible.sorted(Comparator.comparing(RuntimeGpu::gpu))
                : visible)
            .toList(),
        rank.migUuid(),
        rank.cpus(),
        memory,
        options.memory() == LaunchOptions.Memory.BIND,
        defaults);
  }

  /** Returns what a user should know before launching. */
  public List<String> notes() {
    return List.copyOf(notes);
  }

  /** Returns whether each host has consecutive ranks, as launchers place them by default. */
  public boolean isInBlocks() {
    return hosts.values().stream()
        .allMatch(
            local -> local.get(local.size() - 1).rank() - local.get(0).rank() == local.size() - 1);
  }

  /** Returns the hosts, grouped by having the same kind and the same bindings. */
  public Collection<List<String>> identicalHosts() {
    return group(
            hosts.keySet(), host -> ranksOn(host).stream().map(RankBinding::scriptKey).toList())
        .values();
  }

  /** Returns whether all hosts bind their ranks alike, and the ranks are in block order. */
  public boolean isUniform() {
    return isInBlocks() && identicalHosts().size() == 1;
  }

  public List<RankBinding> ranksOn(String host) {
    return requireNonNull(hosts.get(host));
  }

  /** Returns each rank's host on a line of its own. */
  public String hostOfEachRank() {
    return ranks.stream().map(rank -> rank.host() + "\n").collect(joining());
  }

  /** Returns one host's ranks, for a launcher that gives every host the same. */
  public List<RankBinding> ranksOfEachHost(String launcher) {
    checkUsage(
        identicalHosts().size() == 1,
        "%s binds every host alike, but these hosts differ in kind or in their ranks; use the"
            + " wrapper",
        launcher);
    return hosts.values().iterator().next();
  }

  /** Returns the cores in the order that hwloc counts them, which needs all of them known. */
  public static List<CpuSet> logicalCores(Topology topology, String launcher) {
    CpuLayout cpus = topology.cpus();
    checkUsage(
        cpus.coresComplete() && !cpus.packages().isEmpty(),
        "%s counts cores across the whole node, and they are not all known; add the output of"
            + " `lscpu -p`, or use the wrapper",
        launcher);
    return Cpus.coresInLogicalOrder(topology);
  }

  /** Returns all of a rank's variables, for a process that can open just these GPUs. */
  public Map<String, String> environment(RankBinding rank, List<GpuId> reachable) {
    return ImmutableMap.<String, String>builder()
        .putAll(gpus.variables(rank, reachable))
        .putAll(rank.defaults())
        .buildOrThrow();
  }
}
