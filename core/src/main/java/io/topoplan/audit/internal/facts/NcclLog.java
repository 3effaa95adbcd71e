package io.topoplan.audit.internal.facts;

import static java.util.stream.Collectors.groupingBy;

import com.google.common.collect.Maps;
import io.topoplan.audit.internal.facts.LoggedRank.Membership;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.launch.internal.env.RankVariables;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/**
 * A summary of {@code NCCL_DEBUG=INFO} logs. Its size depends on the number of ranks, which is
 * capped, and not on the length of the logs.
 *
 * @param isEmpty whether no line came from NCCL
 * @param unknownWarnings the first of each kind of warning that has no {@link Symptom} of its own
 * @param channels the number of channel lines of each kind
 * @param duplicates the ranks that NCCL found sharing a GPU; the key is empty for an unknown rank
 * @param ringOnOneHost whether every rank of a ring was seen to reach a neighbour without a network
 * @param launcher the launcher whose own output is in the log
 * @param testRunsSeen the number of runs of nccl-tests, of which {@code testRuns} are the
 *     all-reduces
 * @param truncatedFiles compressed files that end early, as a killed job leaves them
 */
public record NcclLog(
    boolean isEmpty,
    Optional<String> version,
    List<LoggedHost> hosts,
    List<Setting> settings,
    List<Warning> unknownWarnings,
    Map<ChannelKind, Long> channels,
    Map<Optional<Integer>, SourceLine> duplicates,
    boolean ringOnOneHost,
    Optional<RankVariables> launcher,
    List<Binding> bindings,
    List<TestRun> testRuns,
    int testRunsSeen,
    boolean usesNvls,
    boolean hasUntrackedRanks,
    List<String> truncatedFiles,
    List<String> filesWithoutNccl) {
  /** A transport and, for the network, its plugin and whether it uses GPUDirect RDMA. */
  public record ChannelKind(Transport transport, Optional<NetPlugin> plugin, boolean direct) {
    @Override
    public String toString() {
      return transport + plugin.map(net -> "/" + net.name()).orElse("") + (direct ? "/GDRDMA" : "");
    }
  }

  /** A warning, and some of the hosts that gave it. */
  public record Warning(SourceLine line, List<String> hosts) {}

  public boolean has(Symptom symptom) {
    return hosts.stream().anyMatch(host -> host.symptoms().containsKey(symptom));
  }

  /** Visits each host that has a symptom, with the first line that shows it there. */
  public void forEach(Symptom symptom, BiConsumer<LoggedHost, SourceLine> visitor) {
    for (LoggedHost host : hosts) {
      Optional.ofNullable(host.symptoms().get(symptom))
          .ifPresent(line -> visitor.accept(host, line));
    }
  }

  /**
   * Returns whether the log follows NCCL to the end of a set-up. Only then would it have shown a
   * warning, or a variable, that it lacks.
   */
  public boolean showsSetUp() {
    return memberships().anyMatch(Membership::accepted);
  }

  public boolean uses(Transport transport) {
    return channels.keySet().stream().anyMatch(kind -> kind.transport() == transport);
  }

  public List<String> hostNames() {
    return hosts.stream().flatMap(host -> host.name().stream()).toList();
  }

  public Stream<LoggedRank> ranks() {
    return hosts.stream().flatMap(host -> host.ranks().stream());
  }

  private Stream<Membership> memberships() {
    return ranks().flatMap(rank -> rank.membership().stream());
  }

  /** Returns the size of the largest communicator. */
  public Optional<Integer> statedRanks() {
    return memberships().map(Membership::size).max(Integer::compare);
  }

  /** Returns how many ranks of the largest communicator appear in the log. */
  public long ranksSeen() {
    int stated = statedRanks().orElse(0);
    Stream<Membership> largest = memberships().filter(each -> each.size() == stated);
    return largest.map(Membership::rank).distinct().count();
  }

  public boolean showsAllRanks() {
    return statedRanks().filter(stated -> stated == ranksSeen()).isPresent();
  }

  /** Groups the ranks by the id of their largest communicator, where it is logged. */
  public Map<String, List<LoggedRank>> communicators() {
    return ranks()
        .filter(rank -> rank.communicator().isPresent())
        .collect(groupingBy(rank -> rank.communicator().orElseThrow()));
  }

  /**
   * Returns the sets of several hosts that are in one communicator or, if the log gives no ids, all
   * its named hosts.
   */
  public List<List<LoggedHost>> hostsOfOneJob() {
    Map<Optional<String>, LoggedHost> byName = Maps.uniqueIndex(hosts, LoggedHost::name);
    Collection<List<LoggedRank>> jobs = communicators().values();
    return (jobs.isEmpty() && spansHosts().orElse(true)
            ? Stream.of(ranks())
            : jobs.stream().map(List::stream))
        .map(ranks -> ranks.map(LoggedRank::host).filter(Optional::isPresent).distinct().toList())
        .distinct()
        .filter(names -> names.size() > 1)
        .map(names -> names.stream().map(name -> Objects.requireNonNull(byName.get(name))).toList())
        .toList();
  }

  /** Returns whether anything in the log runs on several hosts, if the log shows that. */
  public Optional<Boolean> spansHosts() {
    int named = hostNames().size();
    int nodes = memberships().flatMap(each -> each.nodes().stream()).reduce(0, Math::max);
    if (nodes == 1 || (named == 1 && (showsAllRanks() || (ringOnOneHost && nodes == 0)))) {
      return Optional.of(false);
    }
    return named > 1 || nodes > 1 ? Optional.of(true) : Optional.empty();
  }
}
