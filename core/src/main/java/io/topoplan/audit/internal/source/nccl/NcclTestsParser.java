package io.topoplan.audit.internal.source.nccl;

import io.topoplan.audit.internal.facts.TestRun;
import io.topoplan.input.internal.SourceLine;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads the output of nccl-tests and rccl-tests, one line at a time, and keeps the all-reduces. */
final class NcclTestsParser {
  /** The most ranks that are kept, of all runs together. */
  private static final int MAX_RANKS = 200_000;

  /** Latency is a tenth of this at most, on each host that a ring passes. */
  private static final double MICROSECONDS_PER_HOST = 1_000;

  private static final long BYTES_PER_HOST = 8 << 20;

  private static final Pattern RANK =
      Pattern.compile(
          "Rank ++(\\d{1,7}) ++(?:Group ++(\\d{1,7}) ++)?Pid ++\\d++ on ++(\\S{1,64}) ++device"
              + " ++(\\d{1,4}) \\[(?:0x)?((?:\\p{XDigit}{4,8}:)?\\p{XDigit}{2})[^]]{0,8}]"
              + " ?(.{0,80})");

  /** The size, the count, the type, then the operation and the root where a version has them. */
  private static final Pattern ROW =
      Pattern.compile(
          "(?:^|[\\s:>\\]])(\\d{1,15}) ++\\d{1,15} ++[a-z]\\w{1,12} ++(?:([a-z]{2,8})"
              + " ++)?(?:(-?\\d{1,7}) ++)?(\\d[\\d.e+]{0,14}) ++(\\d{1,6}\\.\\d\\d)"
              + " ++(\\d{1,6}\\.\\d\\d)\\b");

  final List<TestRun> runs = new ArrayList<>();

  /** How many runs were seen, of any collective. */
  int seen;

  private Map<String, List<TestRun.Device>> gpus = new LinkedHashMap<>();
  private @Nullable TestRun best;
  private boolean hasHeading;
  private boolean hasRows;
  private boolean isComparable = true;
  private boolean fillsLinks;
  private int ranks;
  private int keptRanks;

  /** Returns whether a run has begun, so that a line without a {@code #} may be one of its rows. */
  boolean isInRun() {
    return ranks > 0 || hasHeading;
  }

  void line(String text, String file, long number) {
    Matcher rank = RANK.matcher(text);
    if (text.contains(" Pid ") && rank.find()) {
      if (hasRows) {
        endRun();
      }
      // With NCCL_TESTS_SPLIT, several groups run side by side, and the figure is one group's.
      isComparable &= rank.group(2) == null || Integer.parseInt(rank.group(2)) == 0;
      if (ranks++ < MAX_RANKS) {
        gpus.computeIfAbsent(rank.group(3), host -> new ArrayList<>())
            .add(
                new TestRun.Device(
                    Integer.parseInt(rank.group(4)),
                    rank.group(5).intern(),
                    rank.group(6).strip().intern()));
      }
    } else if (text.contains("Avg bus bandwidth") || text.contains(" nThread ")) {
      endRun();
    } else if (text.contains("busbw")) {
      hasHeading = true;
    } else if (isInRun()) {
      Matcher row = ROW.matcher(text.replace('\t', ' '));
      if (row.find()) {
        row(row, file, number);
      }
    }
  }

  private void row(Matcher row, String file, long number) {
    hasRows = true;
    long bytes = Long.parseLong(row.group(1));
    double algorithm = Double.parseDouble(row.group(5));
    double bus = Double.parseDouble(row.group(6));
    // Older versions do not name the collective. Only all-reduce has an operation, no root, and
    // this ratio of the two bandwidths.
    isComparable &=
        row.group(2) != null
            && !row.group(2).equals("none")
            && (row.group(3) == null || row.group(3).equals("-1"))
            && Math.abs(bus - algorithm * 2 * (ranks - 1) / ranks) <= 0.02 + bus / 100;
    double microseconds = bytes / (1e3 * Math.max(algorithm, 0.005));
    fillsLinks |=
        bytes >= BYTES_PER_HOST * gpus.size()
            && microseconds >= MICROSECONDS_PER_HOST * gpus.size();
    // Bandwidth that collapses for larger messages is a fault too, and the peak would hide it.
    if (best == null
        || bus >= best.busGigabytesPerSecond()
        || (bytes > best.bytes() && 2 * bus < best.busGigabytesPerSecond() && fillsLinks)) {
      String quote =
          "all-reduce of " + (bytes >> 20) + " MiB on " + ranks + " GPUs: busbw " + row.group(6);
      best = new TestRun(gpus, bytes, bus, false, new SourceLine(file, number, quote));
    }
  }

  void endRun() {
    seen += hasRows ? 1 : 0;
    if (best != null && isComparable && ranks > 1 && keptRanks + ranks <= MAX_RANKS) {
      keptRanks += ranks;
      runs.add(
          new TestRun(gpus, best.bytes(), best.busGigabytesPerSecond(), fillsLinks, best.line()));
    }
    gpus = new LinkedHashMap<>();
    best = null;
    hasHeading = false;
    hasRows = false;
    isComparable = true;
    fillsLinks = false;
    ranks = 0;
  }
}
