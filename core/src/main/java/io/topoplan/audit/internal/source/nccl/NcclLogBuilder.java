package io.topoplan.audit.internal.source.nccl;

import com.google.common.collect.Comparators;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Multiset;
import com.google.common.collect.SetMultimap;
import io.topoplan.audit.internal.facts.Binding;
import io.topoplan.audit.internal.facts.LoggedHost;
import io.topoplan.audit.internal.facts.NcclLog;
import io.topoplan.audit.internal.facts.Setting;
import io.topoplan.audit.internal.facts.Symptom;
import io.topoplan.audit.internal.facts.Transport;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.launch.internal.env.RankVariables;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** Accumulates what {@link NcclParser} finds. All is capped, so no log can exhaust memory. */
final class NcclLogBuilder {
  static final int MAX_RANKS = 16_384;
  static final int MAX_OF_A_KIND = 32;
  static final int MAX_PAIRS = 600;

  /** This many lines take about 40 MB. */
  private static final int MAX_QUOTES = 120_000;

  /** The mutable form of {@link LoggedHost}. */
  static final class HostBuilder {
    final List<RankBuilder> ranks = new ArrayList<>();
    final Map<LoggedHost.Pair, SourceLine> pairs = new LinkedHashMap<>();
    final List<LoggedHost.Hca> hcas = new ArrayList<>();
    final Map<Integer, List<String>> virtualNics = new HashMap<>(2);
    final Map<Integer, SourceLine> tooFar = new LinkedHashMap<>(2);
    Optional<SourceLine> rdmaHardware = Optional.empty();
    final Map<Symptom, SourceLine> symptoms = new LinkedHashMap<>(2);
    final Map<String, SourceLine> versions = new LinkedHashMap<>(2);
    boolean directEnabled;
    boolean directSupported;
  }

  private record RankKey(
      Optional<String> host, Optional<String> pid, int start, Optional<Integer> device) {}

  final Map<Optional<String>, HostBuilder> hosts = new LinkedHashMap<>();
  final Map<Map.Entry<String, String>, SourceLine> settings = new LinkedHashMap<>();
  final Map<String, SourceLine> warnings = new LinkedHashMap<>();
  final SetMultimap<String, String> hostsByWarning = LinkedHashMultimap.create();
  final List<Binding> bindings = new ArrayList<>();
  final NcclTestsParser tests = new NcclTestsParser();

  /** The ranks at either end of a channel inside a host, while there are few. */
  final Set<Integer> joinedRanks = new HashSet<>();

  final Map<Optional<Integer>, SourceLine> duplicates =
      new TreeMap<>(Comparators.emptiesFirst(Integer::compare));
  final List<String> truncatedFiles = new ArrayList<>();
  final List<String> filesWithoutNccl = new ArrayList<>();
  Optional<String> version = Optional.empty();
  Optional<RankVariables> launcher = Optional.empty();

  /** The most ranks that any line gives a ring. */
  int ringSize;

  boolean usesNvls;
  long records;

  /** Whether some CPU affinity could only be a list, which shows that a lone number is one too. */
  boolean listsSeen;

  /** How often each host and pid has started. A restarted container reuses its pids. */
  private final Multiset<List<Optional<String>>> starts = HashMultiset.create();

  private final Map<NcclLog.ChannelKind, Long> channels = new HashMap<>();
  private final Map<RankKey, RankBuilder> ranks = new HashMap<>();
  private boolean hasUntrackedRanks;
  private int quotes;

  void countStart(NcclRecord record) {
    if (record.pid().isPresent() && starts.elementSet().size() < MAX_RANKS) {
      starts.add(List.of(record.host(), record.pid()));
    }
  }

  void countChannel(NcclLog.ChannelKind kind) {
    if (channels.size() < MAX_OF_A_KIND || channels.containsKey(kind)) {
      channels.merge(kind, 1L, Long::sum);
    }
  }

  /** Returns the host that wrote a record. Past the cap, it returns one that is not kept. */
  HostBuilder host(NcclRecord record) {
    return hosts.size() < MAX_RANKS || hosts.containsKey(record.host())
        ? hosts.computeIfAbsent(record.host(), unused -> new HostBuilder())
        : new HostBuilder();
  }

  /** Returns the rank that wrote a record. Past the cap, it returns nothing. */
  Optional<RankBuilder> rank(NcclRecord record, Optional<Integer> deviceIfNoPrefix) {
    int start = Math.max(1, starts.count(List.of(record.host(), record.pid())));
    RankKey key =
        new RankKey(record.host(), record.pid(), start, record.device().or(() -> deviceIfNoPrefix));
    RankBuilder rank = ranks.get(key);
    if (rank == null && ranks.size() == MAX_RANKS) {
      hasUntrackedRanks = true;
    } else if (rank == null && hosts.containsKey(record.host())) {
      rank = new RankBuilder(record.host(), record.pid(), start);
      ranks.put(key, rank);
      host(record).ranks.add(rank);
    }
    return Optional.ofNullable(rank);
  }

  /** Keeps a record as the first line to show a key, unless the map or the log is full. */
  <K> void keep(Map<K, SourceLine> lines, K key, NcclRecord record, int max) {
    if (lines.size() < max && !lines.containsKey(key)) {
      if (quotes < MAX_QUOTES) {
        quotes++;
        lines.put(key, record.quote());
      } else {
        hasUntrackedRanks = true;
      }
    }
  }

  /** Keeps the first line of a host that shows a symptom, however full the log is. */
  void note(Symptom symptom, NcclRecord record) {
    host(record).symptoms.computeIfAbsent(symptom, unused -> record.quote());
  }

  NcclLog build() {
    List<Setting> variables = new ArrayList<>();
    settings.forEach(
        (set, line) -> variables.add(new Setting(set.getKey(), set.getValue(), line.toString())));
    int size = ranks.values().stream().mapToInt(RankBuilder::size).reduce(ringSize, Math::max);
    boolean usesNetwork =
        channels.keySet().stream().anyMatch(kind -> kind.transport() == Transport.NET);
    return new NcclLog(
        records == 0,
        version,
        hosts.entrySet().stream().map(host -> build(host.getKey(), host.getValue())).toList(),
        List.copyOf(variables),
        warnings.entrySet().stream()
            .map(
                each ->
                    new NcclLog.Warning(
                        each.getValue(), List.copyOf(hostsByWarning.get(each.getKey()))))
            .toList(),
        ImmutableMap.copyOf(channels),
        ImmutableMap.copyOf(duplicates),
        size > 0 && joinedRanks.size() >= size && !usesNetwork,
        launcher,
        List.copyOf(bindings),
        List.copyOf(tests.runs),
        tests.seen,
        usesNvls,
        hasUntrackedRanks,
        List.copyOf(truncatedFiles),
        List.copyOf(filesWithoutNccl));
  }

  private LoggedHost build(Optional<String> name, HostBuilder host) {
    return new LoggedHost(
        name,
        host.ranks.stream().map(rank -> rank.build(version, listsSeen)).toList(),
        ImmutableMap.copyOf(host.pairs),
        List.copyOf(host.hcas),
        ImmutableMap.copyOf(host.virtualNics),
        host.rdmaHardware,
        ImmutableMap.copyOf(host.tooFar),
        host.directEnabled,
        host.directSupported,
        ImmutableMap.copyOf(host.versions),
        ImmutableMap.copyOf(host.symptoms));
  }
}
