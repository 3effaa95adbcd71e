package io.topoplan.audit.internal.source.nccl;

import com.google.common.collect.ImmutableMap;
import io.topoplan.audit.internal.facts.LoggedRank;
import io.topoplan.audit.internal.facts.LoggedRank.Membership;
import io.topoplan.audit.internal.facts.NetPlugin;
import io.topoplan.input.internal.SourceLine;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The mutable form of {@link LoggedRank}. */
final class RankBuilder {
  private static final Pattern FIELD =
      Pattern.compile(" (cudaDev|nvmlDev|nNodes) (\\d{1,6})\\b| (busId|commId) (\\w{1,20})");

  final Map<LoggedRank.NetUse, SourceLine> network = new LinkedHashMap<>(2);
  final Map<NetPlugin, SourceLine> chosenPlugins = new LinkedHashMap<>(2);
  final Map<Integer, SourceLine> networkPeers = new LinkedHashMap<>(2);
  private final Optional<String> host;
  private final Optional<String> pid;
  private final int start;
  private Optional<Membership> membership = Optional.empty();
  private Optional<Integer> nvmlDevice = Optional.empty();
  private Optional<String> busId = Optional.empty();
  private Optional<AffinityLine> affinity = Optional.empty();
  private boolean renumbered;
  private boolean nvlinkJoinsHosts;

  RankBuilder(Optional<String> host, Optional<String> pid, int start) {
    this.host = host;
    this.pid = pid;
    this.start = start;
  }

  Optional<Integer> rank() {
    return membership.map(Membership::rank);
  }

  int size() {
    return membership.map(Membership::size).orElse(0);
  }

  /** Adds a line about a communicator. Only the largest communicator is kept. */
  void addCommunicator(NcclRecord record, int rank, int size) {
    Map<String, String> fields = new HashMap<>();
    for (Matcher field = FIELD.matcher(record.text()); field.find(); ) {
      int key = field.group(1) != null ? 1 : 3;
      fields.putIfAbsent(field.group(key), field.group(key + 1));
    }
    Function<String, Optional<String>> value = key -> Optional.ofNullable(fields.get(key));
    Optional<String> earlierBusId = busId;
    busId = value.apply("busId").or(() -> earlierBusId);
    nvmlDevice = value.apply("nvmlDev").map(Integer::valueOf).or(() -> nvmlDevice);
    renumbered |= rank().orElse(rank) != rank;
    // The same CUDA ordinal on another GPU can only be another run.
    boolean sameRun = earlierBusId.isEmpty() || earlierBusId.equals(busId);
    Membership fresh =
        new Membership(rank, size, Optional.empty(), Optional.empty(), false, record.quote());
    Membership known = membership.filter(old -> sameRun && old.size() >= size).orElse(fresh);
    if (size == known.size() && rank == known.rank()) {
      Optional<Integer> stated = value.apply("nNodes").map(Integer::valueOf);
      Optional<Integer> nodes =
          Stream.concat(known.nodes().stream(), stated.stream()).max(Integer::compare);
      boolean accepted =
          known.accepted() || nodes.orElse(0) > 0 || record.text().endsWith("COMPLETE");
      Optional<String> id = known.id().or(() -> value.apply("commId"));
      membership = Optional.of(new Membership(rank, size, nodes, id, accepted, known.line()));
      nvlinkJoinsHosts |= record.text().contains("MNNVL 1");
    }
  }

  /** Keeps the first affinity, because a thread that NCCL has already narrowed may log again. */
  void addAffinity(int gpu, AffinityLine line) {
    if (affinity.filter(first -> !first.cpus().isEmpty()).isEmpty()) {
      nvmlDevice = Optional.of(nvmlDevice.orElse(gpu));
      affinity = Optional.of(line);
    }
  }

  LoggedRank build(Optional<String> version, boolean listsSeen) {
    return new LoggedRank(
        host,
        pid,
        start,
        membership,
        renumbered,
        nvlinkJoinsHosts,
        nvmlDevice,
        busId,
        affinity.map(line -> line.decode(version, listsSeen)),
        ImmutableMap.copyOf(network),
        ImmutableMap.copyOf(chosenPlugins),
        ImmutableMap.copyOf(networkPeers));
  }
}
