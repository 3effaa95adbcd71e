package io.topoplan.audit.internal.join;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.SetMultimap;
import com.google.common.primitives.Longs;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.LoggedHost;
import io.topoplan.audit.internal.facts.LoggedRank;
import io.topoplan.audit.internal.facts.MatchedHost;
import io.topoplan.audit.internal.facts.NcclLog;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.PathClass;
import io.topoplan.model.PciAddress;
import io.topoplan.model.Topology;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Matches the bus ids, indexes and NIC numbers of a host in an NCCL log to a node's devices. */
final class LogMatcher {
  /** An index is small and decimal; the lowest bus id in use is that of 0000:00:02.0. */
  private static final Pattern INDEX = Pattern.compile("1?\\d");

  private final LoggedHost host;
  private final Topology node;
  private final List<String> busIds;
  private final boolean hasAddresses;

  /** The bus ids that ranks have with each of NVML's indexes. */
  private final SetMultimap<Optional<Integer>, String> busIdsByIndex = HashMultimap.create();

  private LogMatcher(LoggedHost host, Topology node) {
    this.host = host;
    this.node = node;
    this.busIds = host.busIds();
    host.ranks()
        .forEach(rank -> rank.busId().ifPresent(id -> busIdsByIndex.put(rank.nvmlDevice(), id)));
    this.hasAddresses = node.gpus().stream().allMatch(gpu -> gpu.pci().isPresent());
  }

  static List<MatchedHost> hosts(NcclLog log, Hardware hardware) {
    Function<Optional<String>, Optional<Topology>> nodes = hardware.among(log.hostNames());
    List<MatchedHost> hosts = new ArrayList<>();
    for (LoggedHost host : log.hosts()) {
      boolean assumed = host.name().filter(hardware::knows).isEmpty();
      Optional<LogMatcher> matcher =
          nodes.apply(host.name()).map(node -> new LogMatcher(host, node));
      hosts.add(
          matcher.isPresent() && matcher.get().fits()
              ? matcher.get().match(assumed, log.version())
              : new MatchedHost(host, Optional.empty(), assumed, Map.of(), Map.of(), Map.of()));
    }
    return List.copyOf(hosts);
  }

  /** Returns whether the node can have all the GPUs that the log shows. */
  private boolean fits() {
    return node.gpus().isEmpty()
        || (hasAddresses
            ? busIds.stream().allMatch(busId -> byAddress(busId).isPresent())
            : busIds.size() <= node.gpus().size());
  }

  private MatchedHost match(boolean assumed, Optional<String> version) {
    Map<LoggedRank, GpuId> byRank = new HashMap<>();
    host.ranks().forEach(rank -> gpu(rank).ifPresent(gpu -> byRank.put(rank, gpu)));
    Map<String, GpuId> byLabel = new HashMap<>();
    host.pairs().keySet().stream()
        .flatMap(pair -> Stream.of(pair.from(), pair.to()))
        .distinct()
        .forEach(label -> gpu(label).ifPresent(gpu -> byLabel.put(label, gpu)));
    Map<Integer, List<Nic>> nics =
        Maps.toMap(
            host.networkUses().map(LoggedRank.NetUse::nic).toList(), nic -> nics(nic, version));
    boolean inferred = assumed || !hasAddresses;
    return new MatchedHost(
        host, Optional.of(node), inferred, Map.copyOf(byRank), Map.copyOf(byLabel), nics);
  }

  private Optional<GpuId> byAddress(String busId) {
    Optional<Long> number = Optional.ofNullable(Longs.tryParse(busId, 16));
    return node.gpus().stream()
        .filter(gpu -> number.isPresent() && gpu.pci().map(LogMatcher::busId).equals(number))
        .map(Gpu::id)
        .findFirst();
  }

  /** Packs an address as NCCL does: the hex digits of domain, bus, device and function. */
  private static long busId(PciAddress pci) {
    return pci.domain() << 20 | (long) pci.bus() << 12 | (long) pci.device() << 4 | pci.function();
  }

  private Optional<GpuId> byIndex(int index) {
    return node.gpuIds().stream().filter(gpu -> gpu.index() == index).findFirst();
  }

  private Optional<GpuId> gpu(LoggedRank rank) {
    return rank.busId().flatMap(this::byAddress).or(() -> index(rank).flatMap(this::byIndex));
  }

  /**
   * Returns the index of a rank's GPU. The order of the bus ids is used if all are known, because
   * NVML's numbers start again from 0 in each container.
   */
  private Optional<Integer> index(LoggedRank rank) {
    if (busIds.size() == node.gpus().size() && rank.busId().isPresent()) {
      return rank.busId().map(busIds::indexOf);
    }
    boolean renumbered =
        rank.busId().isPresent() && busIdsByIndex.get(rank.nvmlDevice()).size() > 1;
    return renumbered ? Optional.empty() : rank.nvmlDevice();
  }

  /** Returns the GPU behind a channel's label: a bus id in NCCL 2.5 to 2.18.1, else an index. */
  private Optional<GpuId> gpu(String label) {
    if (INDEX.matcher(label).matches() && !busIds.contains(label)) {
      int index = Integer.parseInt(label);
      List<Optional<GpuId>> gpus =
          host.ranks().stream()
              .filter(rank -> rank.nvmlDevice().equals(Optional.of(index)))
              .map(this::gpu)
              .distinct()
              .toList();
      return gpus.isEmpty() ? byIndex(index) : gpus.size() == 1 ? gpus.get(0) : Optional.empty();
    }
    Optional<LoggedRank> user =
        host.ranks().stream().filter(rank -> rank.busId().equals(Optional.of(label))).findFirst();
    return byAddress(label).or(() -> user.flatMap(this::gpu));
  }

  /**
   * Returns the NICs behind a channel's number. NCCL 2.24 to 2.26 number one virtual NIC for each
   * card after the real ones, and may not log them.
   */
  private List<Nic> nics(int number, Optional<String> version) {
    List<String> names = host.nicNames(number);
    boolean virtual =
        names.isEmpty()
            && version.filter(release -> release.matches("2\\.2[456]\\..*")).isPresent()
            && hasOneCardForEachHca();
    return named(virtual ? host.nicNames(number - host.hcas().size()) : names);
  }

  private boolean hasOneCardForEachHca() {
    List<Nic> nics = named(Lists.transform(host.hcas(), LoggedHost.Hca::name));
    return Set.copyOf(nics).size() == host.hcas().size()
        && nics.stream().noneMatch(a -> nics.stream().anyMatch(b -> mayBeOneCard(a, b)));
  }

  private boolean mayBeOneCard(Nic a, Nic b) {
    return !a.equals(b)
        && Set.of(PathClass.PIX, PathClass.UNKNOWN).contains(node.path(a.id(), b.id()).pathClass());
  }

  private List<Nic> named(List<String> names) {
    return names.stream()
        .flatMap(name -> node.nics().stream().filter(nic -> hasName(nic, name)).limit(1))
        .toList();
  }

  private static boolean hasName(Nic nic, String name) {
    return nic.label().equals(name)
        || nic.ports().stream().anyMatch(port -> port.device().equals(name));
  }

  /** Returns the logged ranks. If the log holds several runs, later ranks replace earlier ones. */
  static List<ObservedRank> ranks(List<MatchedHost> hosts) {
    Map<String, Optional<String>> machineOfCommunicator = new HashMap<>();
    Map<List<Optional<?>>, ObservedRank> latest = new LinkedHashMap<>();
    for (MatchedHost host : hosts) {
      for (LoggedRank rank : host.logged().ranks()) {
        Optional<SourceLine> line =
            rank.affinity()
                .map(LoggedRank.CpuAffinity::line)
                .or(() -> rank.membership().map(LoggedRank.Membership::line));
        if (line.isEmpty()) {
          continue;
        }
        boolean oneMachine =
            rank.membership().flatMap(LoggedRank.Membership::nodes).equals(Optional.of(1))
                && !rank.nvlinkJoinsHosts();
        Optional<String> machine =
            rank.communicator()
                .filter(id -> oneMachine)
                .map(id -> machineOfCommunicator.computeIfAbsent(id, unused -> rank.host()))
                .orElse(rank.host());
        Optional<String> device = rank.busId().or(() -> rank.nvmlDevice().map(String::valueOf));
        latest.put(
            List.of(rank.host(), device, rank.rank()),
            ObservedRank.builder(ObservedRank.Origin.LOG, rank.host(), host.node())
                .machine(machine)
                .job(rank.communicator())
                .pid(rank.pid())
                .rank(rank.rank())
                .gpus(host.gpu(rank).stream().toList())
                .inferred(host.inferred())
                .cpus(rank.affinity().flatMap(LoggedRank.CpuAffinity::cpus))
                .gpuCpus(rank.affinity().flatMap(LoggedRank.CpuAffinity::gpuCpus))
                .quote(line.get().toString())
                .build());
      }
    }
    return List.copyOf(latest.values());
  }
}
