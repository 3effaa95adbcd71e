package io.topoplan.audit.internal.nccl;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.primitives.Ints;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * One record of NCCL's, {@code host:pid:tid [dev] NCCL INFO text}, wherever on a line it stands.
 *
 * @param host empty where the frame was stripped or redacted
 * @param device the CUDA ordinal, or -1
 * @param origin for a warning, the source file and line in NCCL
 */
record NcclRecord(
    String host,
    String pid,
    int device,
    boolean warning,
    String origin,
    String text,
    String file,
    long line) {
  private static final int MAX_QUOTE_LENGTH = 200;
  private static final int MARKER_LENGTH = "NCCL INFO ".length();
  private static final CharMatcher NAME =
      CharMatcher.inRange('a', 'z')
          .or(CharMatcher.inRange('A', 'Z'))
          .or(CharMatcher.inRange('0', '9'))
          .or(CharMatcher.anyOf("._-"))
          .precomputed();

  /** Returns the records of a line. Ranks that write at once can put several on one. */
  static List<NcclRecord> on(String text, String file, long line, Set<String> knownHosts) {
    List<NcclRecord> records = new ArrayList<>(1);
    for (int marker = marker(text, 0), from = 0; marker >= 0; marker = marker(text, from)) {
      Frame frame = new Frame(text, from, marker, records.isEmpty() ? Set.of() : knownHosts);
      if (!records.isEmpty()) {
        NcclRecord last = records.remove(records.size() - 1);
        records.add(
            new NcclRecord(
                last.host,
                last.pid,
                last.device,
                last.warning,
                last.origin,
                text.substring(from, frame.start).strip(),
                file,
                line));
      }
      from = marker + MARKER_LENGTH;
      boolean last = marker(text, from) < 0;
      records.add(
          new NcclRecord(
              frame.host,
              frame.pid,
              frame.device,
              text.startsWith("NCCL WARN", marker),
              frame.origin,
              last ? text.substring(from).strip() : "",
              file,
              line));
    }
    return records;
  }

  private static int marker(String text, int from) {
    int at = text.indexOf("NCCL ", from);
    while (at >= 0 && !text.startsWith("NCCL INFO ", at) && !text.startsWith("NCCL WARN ", at)) {
      at = text.indexOf("NCCL ", at + 1);
    }
    return at;
  }

  String quote() {
    return file
        + ":"
        + line
        + ": "
        + (host.isEmpty() ? "" : host + " ")
        + Ascii.truncate(text, MAX_QUOTE_LENGTH, "...");
  }

  /** Is read backwards from the marker, since launchers put anything in front. */
  private static final class Frame {
    String host = "";
    String pid = "";
    String origin = "";
    int device = -1;
    int start;

    Frame(String text, int from, int marker, Set<String> knownHosts) {
      start = marker;
      int close = text.lastIndexOf("] ", marker);
      int open = close < from ? -1 : text.lastIndexOf('[', close);
      if (text.startsWith("NCCL WARN", marker)) {
        origin = text.substring(Math.max(from, close < 0 ? 0 : close + 2), marker);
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
        // With no line end before it, the host's name runs on from the last record's text.
        host = knownHosts.isEmpty() ? written : knownEnding(written, knownHosts);
        start = process - 1 - host.length();
        host = Ascii.truncate(host, 64, "");
        pid = Ascii.truncate(text.substring(process, thread - 1), 10, "");
        device = ordinal;
      }
    }

    private static String knownEnding(String written, Set<String> knownHosts) {
      return IntStream.range(Math.max(0, written.length() - MAX_QUOTE_LENGTH), written.length())
          .mapToObj(written::substring)
          .filter(knownHosts::contains)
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
