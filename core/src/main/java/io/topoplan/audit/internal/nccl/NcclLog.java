package io.topoplan.audit.internal.nccl;

import static java.util.stream.Collectors.groupingBy;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.input.internal.CleanLines;
import io.topoplan.input.internal.Decompression;
import io.topoplan.model.CpuSet;
import io.topoplan.read.internal.facts.CpuMasks;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * What {@code NCCL_DEBUG=INFO} logs say, summed up as they stream by. Its size depends on the
 * number of ranks, which is capped, and not on the length of the logs.
 */
public final class NcclLog {
  private static final int FIRST_WITH_LISTS = 27;
  private static final int MAX_LINE = 1 << 16;

  /** A variable that the environment set. */
  public record Setting(String name, String value) {}

  public final Map<String, LoggedHost> hosts = new LinkedHashMap<>();
  public final Map<Setting, String> settings = new LinkedHashMap<>();

  /** Each kind of warning, by its text without the numbers. */
  public final Map<String, String> warnings = new LinkedHashMap<>();

  /** The ranks that share a GPU. */
  public final SortedMap<Integer, String> duplicates = new TreeMap<>();

  /** Channel lines by transport, such as P2P or NET/IB/GDRDMA. */
  public final SortedMap<String, Long> channels = new TreeMap<>();

  public String version = "";
  public String stubDriver = "";
  public String hiddenPeer = "";
  public boolean usesNvls;
  public boolean hasUntrackedRanks;

  /** The files that end in the middle of their compressed data, as a killed job leaves them. */
  public final List<String> cutShort = new ArrayList<>();

  /** The files that have no line of NCCL's, as those of most ranks may not. */
  public final List<String> silent = new ArrayList<>();

  /** Whether some affinity could only be a list, which settles what a lone number is. */
  boolean listsSeen;

  private final NcclParser parser = new NcclParser(this);

  /** Adds one log, and leaves the stream open. */
  public void read(String name, InputStream stream) throws InputException {
    long before = parser.records;
    try {
      CleanLines.forEach(
          Decompression.open(stream), MAX_LINE, (text, line) -> parser.read(text, name, line));
    } catch (IOException e) {
      if (parser.records == before || !endsEarly(e)) {
        throw new InputException(name, e);
      }
      cutShort.add(name);
    }
    if (parser.records == before) {
      silent.add(name);
    }
  }

  /** The reader of bzip2 says so only in words. */
  private static boolean endsEarly(IOException failure) {
    return failure instanceof EOFException
        || Ascii.toLowerCase(String.valueOf(failure.getMessage())).contains("unexpected end");
  }

  public boolean isEmpty() {
    return parser.records == 0;
  }

  public Stream<LoggedRank> ranks() {
    return hosts.values().stream().flatMap(host -> host.ranks.stream());
  }

  /** Returns the size of the largest communicator, or -1. */
  public int statedRanks() {
    return ranks().mapToInt(rank -> rank.ranks).max().orElse(-1);
  }

  /** Returns how many of that communicator's ranks have a line. */
  public long ranksSeen() {
    int stated = statedRanks();
    return ranks()
        .filter(rank -> rank.rank >= 0 && rank.ranks == stated)
        .map(rank -> rank.rank)
        .distinct()
        .count();
  }

  /** Returns the ranks of each communicator that has an id, counting each rank's largest only. */
  public Map<String, List<LoggedRank>> communicators() {
    return ranks()
        .filter(rank -> !rank.communicator.isEmpty())
        .collect(groupingBy(rank -> rank.communicator));
  }

  /**
   * Returns whether a rank's job is on several hosts, if it or the rest of its communicator tell.
   */
  public static Optional<Boolean> spansHosts(LoggedRank rank, List<LoggedRank> communicator) {
    boolean several = communicator.stream().anyMatch(other -> !other.host.equals(rank.host));
    if (rank.nodes == 1 || (!several && communicator.size() == rank.ranks)) {
      return Optional.of(false);
    }
    return several || rank.nodes > 1 ? Optional.of(true) : Optional.empty();
  }

  /** Returns whether anything in the log is on several hosts, if it tells. */
  public Optional<Boolean> spansHosts() {
    long named = hosts.keySet().stream().filter(host -> !host.isEmpty()).count();
    int nodes = ranks().mapToInt(rank -> rank.nodes).max().orElse(-1);
    if (nodes == 1 || (named == 1 && ranksSeen() == statedRanks())) {
      return Optional.of(false);
    }
    return named > 1 || nodes > 1 ? Optional.of(true) : Optional.empty();
  }

  /** Returns the CPUs logged for a rank: a hex mask before NCCL 2.27, and a list from then on. */
  public Optional<CpuSet> cpus(LoggedRank rank) {
    String text = rank.affinity;
    if (rank.affinityIsList || isMask(text) || isList(text)) {
      return cpus(text, rank.affinityIsList || !isMask(text));
    }
    String release = rank.version.isEmpty() ? version : rank.version;
    if (release.isEmpty()) {
      return listsSeen ? cpus(text, true) : Optional.empty();
    }
    return cpus(
        text, Integer.parseInt(Splitter.on('.').splitToList(release).get(1)) >= FIRST_WITH_LISTS);
  }

  /** A mask has whole bytes, and words of eight digits after the first. */
  private static boolean isMask(String text) {
    return text.matches(
        "\\p{XDigit}{1,8}(,\\p{XDigit}{8})++|0\\d++|\\d*+[a-f]\\p{XDigit}*+|\\d{6,8}");
  }

  static boolean isList(String text) {
    return !isMask(text) && (text.contains("-") || text.contains(",") || text.length() % 2 == 1);
  }

  static Optional<CpuSet> cpus(String text, boolean isList) {
    try {
      return Optional.of(isList ? CpuSet.parse(text) : CpuMasks.parse(text))
          .filter(cpus -> !cpus.isEmpty());
    } catch (UsageException garbled) {
      return Optional.empty();
    }
  }
}
