package io.topoplan.audit.internal.evidence;

import com.google.common.collect.Lists;
import com.google.common.primitives.Longs;
import io.topoplan.audit.internal.nccl.LoggedHost;
import io.topoplan.audit.internal.nccl.LoggedRank;
import io.topoplan.audit.internal.nccl.NcclLog;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;

/** Joins what a log calls its hosts, ranks and GPUs to the nodes that were given. */
public final class LogGpus {
  /** An index is small and decimal; the lowest bus id in use is that of 0000:00:02.0. */
  private static final Pattern INDEX = Pattern.compile("1?\\d");

  private final NcclLog log;
  private final Hardware hardware;
  private final Map<LoggedHost, Topology> nodes = new HashMap<>();
  private final Set<String> unlike = new LinkedHashSet<>();

  LogGpus(NcclLog log, Hardware hardware) {
    this.log = log;
    this.hardware = hardware;
    Function<String, Optional<Topology>> named = hardware.among(log.hosts.keySet());
    for (LoggedHost host : log.hosts.values()) {
      Optional<Topology> given = named.apply(host.name);
      if (given.isPresent() && couldBe(host, given.get())) {
        nodes.put(host, given.get());
      } else if (given.isPresent()) {
        unlike.add(host.name);
      }
    }
  }

  private static boolean couldBe(LoggedHost host, Topology node) {
    if (node.gpus().isEmpty()) {
      return true;
    }
    return node.gpus().stream().anyMatch(gpu -> gpu.pci().isEmpty())
        ? host.busIds().size() <= node.gpus().size()
        : host.busIds().stream().allMatch(busId -> byAddress(node, busId).isPresent());
  }

  /** Returns the hosts that use GPUs which the node given for them does not have. */
  Set<String> unlikeTheirNode() {
    return unlike;
  }

  public Optional<Topology> node(LoggedHost host) {
    return Optional.ofNullable(nodes.get(host));
  }

  /** Returns whether it is only assumed that the host is like its node, or which GPU is which. */
  public boolean isInferred(LoggedHost host) {
    return !hardware.knows(host.name)
        || node(host).stream()
            .flatMap(node -> node.gpus().stream())
            .anyMatch(gpu -> gpu.pci().isEmpty());
  }

  /** NCCL writes the hex digits of domain, bus, device and function with nothing between. */
  private static Optional<GpuId> byAddress(Topology node, String busId) {
    Long number = Longs.tryParse(busId, 16);
    return node.gpus().stream()
        .filter(
            gpu ->
                gpu.pci()
                    .filter(
                        pci ->
                            Objects.equals(
                                number,
                                pci.domain() << 20
                                    | (long) pci.bus() << 12
                                    | (long) pci.device() << 4
                                    | pci.function()))
                    .isPresent())
        .map(Gpu::id)
        .findFirst();
  }

  public Optional<GpuId> gpu(LoggedRank rank) {
    return node(rank.host)
        .flatMap(node -> byAddress(node, rank.busId).or(() -> byIndex(node, index(rank, node))));
  }

  /**
   * With all of a host's bus ids known, their order is the indexes. That holds in containers too.
   */
  private static int index(LoggedRank rank, Topology node) {
    List<String> busIds = rank.host.busIds();
    if (busIds.size() == node.gpus().size() && !rank.busId.isEmpty()) {
      return busIds.indexOf(rank.busId);
    }
    boolean renumbered =
        rank.host.ranks.stream()
            .anyMatch(
                other ->
                    other.nvmlDevice == rank.nvmlDevice
                        && !other.busId.isEmpty()
                        && !other.busId.equals(rank.busId)
                        && !rank.busId.isEmpty());
    return renumbered ? -1 : rank.nvmlDevice;
  }

  private static Optional<GpuId> byIndex(Topology node, int index) {
    return node.gpus().stream().map(Gpu::id).filter(gpu -> gpu.index() == index).findFirst();
  }

  /**
   * Returns the GPU that a channel line has in brackets: a bus id from 2.5 to 2.18.1, else an
   * index.
   */
  public Optional<GpuId> gpu(LoggedHost host, String bracket) {
    if (INDEX.matcher(bracket).matches()
        && host.ranks.stream().noneMatch(rank -> rank.busId.equals(bracket))) {
      List<LoggedRank> users =
          host.ranks.stream().filter(rank -> rank.nvmlDevice == Integer.parseInt(bracket)).toList();
      return users.isEmpty()
          ? node(host).flatMap(node -> byIndex(node, Integer.parseInt(bracket)))
          : users.stream().map(this::gpu).distinct().count() == 1
              ? gpu(users.get(0))
              : Optional.empty();
    }
    return node(host)
        .flatMap(node -> byAddress(node, bracket))
        .or(
            () ->
                host.ranks.stream()
                    .filter(rank -> rank.busId.equals(bracket))
                    .findFirst()
                    .flatMap(this::gpu));
  }

  public Optional<DevicePath> path(LoggedHost host, Optional<GpuId> one, Optional<GpuId> other) {
    return one.isEmpty() || other.isEmpty() || one.equals(other)
        ? Optional.empty()
        : node(host).map(node -> node.path(one.get(), other.get()));
  }

  public Optional<DevicePath> path(LoggedHost host, LoggedHost.Pair pair) {
    return path(host, gpu(host, pair.from()), gpu(host, pair.to()));
  }

  /** Returns the NICs that a channel's number stands for. */
  public List<Nic> nics(LoggedHost host, int number) {
    List<String> names = host.nicNames(number);
    if (names.isEmpty() && wrapsEachNicAlone(host)) {
      names = host.nicNames(number - host.hcas.size());
    }
    return named(host, names);
  }

  private List<Nic> named(LoggedHost host, List<String> names) {
    return names.stream()
        .flatMap(name -> node(host).flatMap(node -> NicChoice.named(node, name)).stream())
        .toList();
  }

  /**
   * NCCL 2.24 to 2.26 make a virtual NIC of each device in turn, but fuse the ports of one card.
   */
  private boolean wrapsEachNicAlone(LoggedHost host) {
    Topology node = nodes.get(host);
    List<Nic> nics = named(host, Lists.transform(host.hcas, LoggedHost.Hca::name));
    return node != null
        && log.version.matches("2\\.2[456]\\..*")
        && Set.copyOf(nics).size() == host.hcas.size()
        && nics.stream().noneMatch(a -> nics.stream().anyMatch(b -> mayBeOneCard(node, a, b)));
  }

  private static boolean mayBeOneCard(Topology node, Nic a, Nic b) {
    return !a.equals(b)
        && Set.of(PathClass.PIX, PathClass.UNKNOWN).contains(node.path(a.id(), b.id()).pathClass());
  }

  public Subject subject(LoggedRank rank) {
    return rank.rank >= 0
        ? new Subject("rank", String.valueOf(rank.rank))
        : new Subject("host", rank.host.name);
  }

  public List<SeenRank> ranks() {
    Map<String, String> machineOfCommunicator = new HashMap<>();
    Map<List<String>, SeenRank> latest = new LinkedHashMap<>();
    for (LoggedRank logged :
        log.ranks().filter(rank -> rank.rank >= 0 || !rank.affinityQuote.isEmpty()).toList()) {
      SeenRank rank = new SeenRank(SeenRank.Origin.LOG, logged.host.name, node(logged.host));
      if (logged.nodes == 1 && !logged.nvlinkJoinsHosts && !logged.communicator.isEmpty()) {
        rank.machine =
            machineOfCommunicator.computeIfAbsent(logged.communicator, unused -> rank.host);
      }
      rank.job = logged.communicator;
      rank.pid = logged.pid;
      rank.rank = Optional.of(logged.rank).filter(number -> number >= 0);
      rank.gpus = gpu(logged).stream().toList();
      rank.inferred = isInferred(logged.host);
      rank.cpus = log.cpus(logged);
      rank.gpuCpus = logged.gpuCpus();
      rank.quote = logged.affinityQuote.isEmpty() ? logged.joined : logged.affinityQuote;
      // A log may hold several runs. The ranks of an earlier one are not the neighbours of a later.
      latest.put(List.of(rank.host, logged.device(), String.valueOf(logged.rank)), rank);
    }
    return List.copyOf(latest.values());
  }
}
