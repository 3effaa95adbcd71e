package io.topoplan.audit.internal.nccl;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Finds the host and rank that a record is of, and caps what is kept, whatever a log holds. */
final class Ledger {
  static final int MAX_RANKS = 16_384;
  static final int MAX_OF_A_KIND = 32;
  static final int MAX_PAIRS = 600;

  /** So many quotes take some 40 MB. */
  private static final int MAX_QUOTES = 120_000;

  private record Key(String host, String pid, int restarts, int device) {}

  private final NcclLog log;
  private final Map<Key, LoggedRank> ranks = new HashMap<>();

  /** How often each host and pid has started, as those of a restarted container do. */
  private final Multiset<List<String>> starts = HashMultiset.create();

  private int quotes;

  Ledger(NcclLog log) {
    this.log = log;
  }

  void countStart(NcclRecord record) {
    if (!record.pid().isEmpty() && starts.elementSet().size() < MAX_RANKS) {
      starts.add(List.of(record.host(), record.pid()));
    }
  }

  void countChannel(String transport) {
    if (log.channels.size() < MAX_OF_A_KIND || log.channels.containsKey(transport)) {
      log.channels.merge(transport, 1L, Long::sum);
    }
  }

  void withHost(NcclRecord record, Consumer<LoggedHost> action) {
    if (log.hosts.size() < MAX_RANKS || log.hosts.containsKey(record.host())) {
      action.accept(log.hosts.computeIfAbsent(record.host(), LoggedHost::new));
    }
  }

  void withRank(NcclRecord record, int deviceIfUnframed, Consumer<LoggedRank> action) {
    Key key =
        new Key(
            record.host(),
            record.pid(),
            Math.max(1, starts.count(List.of(record.host(), record.pid()))),
            record.device() >= 0 ? record.device() : deviceIfUnframed);
    LoggedRank known = ranks.get(key);
    if (known != null) {
      action.accept(known);
    } else if (ranks.size() == MAX_RANKS) {
      log.hasUntrackedRanks = true;
    } else {
      withHost(
          record,
          host -> {
            LoggedRank rank = new LoggedRank(host, key.pid(), key.restarts());
            ranks.put(key, rank);
            host.ranks.add(rank);
            action.accept(rank);
          });
    }
  }

  <K> void keep(Map<K, String> quoted, K key, NcclRecord record, int most) {
    if (quoted.size() < most && !quoted.containsKey(key)) {
      if (quotes < MAX_QUOTES) {
        quotes++;
        quoted.put(key, record.quote());
      } else {
        log.hasUntrackedRanks = true;
      }
    }
  }
}
