package io.topoplan.audit.internal.source.nccl;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.primitives.Ints;
import io.topoplan.input.internal.SourceLine;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * One NCCL message, {@code host:pid:tid [device] NCCL INFO text}, from anywhere in a line.
 *
 * @param host empty if the prefix was stripped or redacted
 * @param device the CUDA ordinal
 * @param origin for a warning, the place in NCCL's source code
 */
record NcclRecord(
    Optional<String> host,
    Optional<String> pid,
    Optional<Integer> device,
    boolean warning,
    Optional<String> origin,
    String text,
    String file,
    long line) {
  private static final int MAX_QUOTE_LENGTH = 200;

  /** What Ray adds to a line that stands for several. */
  private static final String RAY_REPEATS = "[repeated ";

  private static final int MARKER_LENGTH = "NCCL INFO ".length();
  private static final CharMatcher NAME =
      CharMatcher.inRange('a', 'z')
          .or(CharMatcher.inRange('A', 'Z'))
          .or(CharMatcher.inRange('0', '9'))
          .or(CharMatcher.anyOf("._-"))
          .precomputed();

  /** Returns the records of a line. Ranks that write at once can put several on one. */
  static List<NcclRecord> on(
      String text, String file, long line, Set<Optional<String>> knownHosts) {
    List<NcclRecord> records = new ArrayList<>(1);
    int first = marker(text, 0);
    Prefix prefix = first < 0 ? null : new Prefix(text, 0, first, Set.of());
    while (prefix != null) {
      int from = prefix.marker + MARKER_LENGTH;
      int marker = marker(text, from);
      Prefix next = marker < 0 ? null : new Prefix(text, from, marker, knownHosts);
      String body = text.substring(from, next == null ? text.length() : next.start).strip();
      int repeats = body.endsWith("]") || body.endsWith(")") ? body.indexOf(RAY_REPEATS) : -1;
      body = repeats < 0 ? body : body.substring(0, repeats).strip();
      boolean warning = text.startsWith("NCCL WARN", prefix.marker);
      records.add(
          new NcclRecord(
              prefix.host, prefix.pid, prefix.device, warning, prefix.origin, body, file, line));
      prefix = next;
    }
    return records;
  }

  /** Returns a warning that another program passed on, without its prefix. */
  static NcclRecord relayed(String text, String file, long line) {
    return new NcclRecord(
        Optional.empty(),
        Optional.empty(),
        Optional.empty(),
        true,
        Optional.empty(),
        text,
        file,
        line);
  }

  private static int marker(String text, int from) {
    int at = text.indexOf("NCCL ", from);
    while (at >= 0 && !text.startsWith("NCCL INFO ", at) && !text.startsWith("NCCL WARN ", at)) {
      at = text.indexOf("NCCL ", at + 1);
    }
    return at;
  }

  SourceLine quote() {
    String prefix = host.map(name -> name + " ").orElse("");
    return new SourceLine(file, line, prefix + Ascii.truncate(text, MAX_QUOTE_LENGTH, "..."));
  }

  /** The part before "NCCL INFO". It is read backwards, as launchers put anything in front. */
  private static final class Prefix {
    final int marker;
    Optional<String> host = Optional.empty();
    Optional<String> pid = Optional.empty();
    Optional<String> origin = Optional.empty();
    Optional<Integer> device = Optional.empty();
    int start;

    Prefix(String text, int from, int marker, Set<Optional<String>> knownHosts) {
      this.marker = marker;
      start = marker;
      int close = text.lastIndexOf("] ", marker);
      int open = close < from ? -1 : text.lastIndexOf('[', close);
      if (text.startsWith("NCCL WARN", marker)) {
        origin = Optional.of(text.substring(Math.max(from, close < 0 ? 0 : close + 2), marker));
      }
      Integer ordinal = open < from + 1 ? null : Ints.tryParse(text.substring(open + 1, close));
      if (ordinal == null) {
        return;
      }
      int thread = nameStart(text, from, open - 1);
      int process = nameStart(text, from, thread - 1);
      int name = nameStart(text, from, process - 1);
      if (name < process - 1 && text.charAt(thread - 1) == ':' && text.charAt(process - 1) == ':') {
        String written = text.substring(name, process - 1);
        // If two records share a line, the first one's text runs into this host name.
        String own = knownHosts.isEmpty() ? written : knownEnding(written, knownHosts);
        start = process - 1 - own.length();
        host = Optional.of(Ascii.truncate(own, 64, ""));
        pid =
            Optional.of(Ascii.truncate(text.substring(process, thread - 1), 10, ""))
                .filter(id -> !id.isEmpty());
        device = Optional.of(ordinal).filter(number -> number >= 0);
      }
    }

    private static String knownEnding(String written, Set<Optional<String>> knownHosts) {
      return IntStream.range(Math.max(0, written.length() - MAX_QUOTE_LENGTH), written.length())
          .mapToObj(written::substring)
          .filter(ending -> knownHosts.contains(Optional.of(ending)))
          .findFirst()
          .orElse(written);
    }

    private static int nameStart(String text, int from, int end) {
      int start = Math.max(from, end);
      while (start > from && NAME.matches(text.charAt(start - 1))) {
        start--;
      }
      return start;
    }
  }
}
