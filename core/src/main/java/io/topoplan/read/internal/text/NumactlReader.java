package io.topoplan.read.internal.text;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import io.topoplan.input.InputException;
import io.topoplan.model.NumaId;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.NumaFacts;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads {@code numactl -H}: each NUMA node's CPUs, memory and distances. */
final class NumactlReader {
  private static final Pattern AVAILABLE = Pattern.compile("(?i)available: (\\d+) nodes.*");
  private static final Pattern CPUS = Pattern.compile("(?i)node (\\d+) cpus:(.*)");
  private static final Pattern SIZE = Pattern.compile("(?i)node (\\d+) size: (.*) MB");
  private static final Pattern DISTANCE_HEADER = Pattern.compile("(?i)node (\\d[\\d ]*)");
  private static final Pattern DISTANCE_ROW = Pattern.compile("(\\d+): ?(\\d[\\d ]*)");
  private static final Pattern UNUSED = Pattern.compile("(?i)node (?:\\d+ free: .*|distances:)");
  private static final String OUTPUT = "numactl's output";

  private static final CharMatcher NUMBERS = CharMatcher.anyOf("0123456789 ");
  private static final Splitter WORDS = Splitter.on(' ').omitEmptyStrings();

  private final Facts facts;
  private final StrayLines strays;
  private @Nullable Integer available;
  private List<String> distanceColumns = List.of();
  private int distanceRows;
  private @Nullable Line distanceHeader;
  private Line last;

  private NumactlReader(PastedText text, Line first) {
    strays = new StrayLines(text, OUTPUT);
    facts = first.startFacts(Format.NUMACTL);
    last = first;
  }

  static List<Facts> read(PastedText text) throws InputException {
    List<NumactlReader> readers = new ArrayList<>();
    for (Line line : unwrapped(text)) {
      if (AVAILABLE.matcher(line.text()).matches()
          || (readers.isEmpty() && CPUS.matcher(line.text()).matches())) {
        readers.add(new NumactlReader(text, line));
      }
      if (!readers.isEmpty()) {
        readers.get(readers.size() - 1).readLine(line);
      }
    }
    List<Facts> found = new ArrayList<>();
    for (NumactlReader reader : readers) {
      found.add(reader.finish(text));
    }
    return found;
  }

  /** Joins the lists of CPUs that a terminal or a mail wrapped onto lines of bare numbers. */
  private static List<Line> unwrapped(PastedText pasted) {
    List<Line> lines = pasted.lines();
    List<Line> joined = new ArrayList<>();
    for (int next = 0; next < lines.size(); ) {
      Line line = lines.get(next++);
      StringBuilder text = new StringBuilder(line.text());
      boolean list = CPUS.matcher(line.text()).matches();
      for (int at = next;
          list && at < Math.min(lines.size(), next + StrayLines.MAX_IN_A_ROW);
          at++) {
        String more = lines.get(at).text();
        if (more.regionMatches(true, 0, "node ", 0, "node ".length())) {
          break;
        }
        if (!more.isEmpty() && NUMBERS.matchesAllOf(more) && mayContinue(text.toString(), more)) {
          lines.subList(next, at).stream()
              .filter(stray -> !stray.text().isEmpty())
              .forEach(stray -> pasted.noticeStray(stray, OUTPUT));
          text.append(' ').append(more);
          next = at + 1;
        }
      }
      joined.add(line.withText(text.toString().strip()));
    }
    return joined;
  }

  /**
   * Returns whether a line continues a list of CPUs. A number alone on a line may be anything, so
   * it must keep the step of the list.
   */
  private static boolean mayContinue(String list, String more) {
    List<String> words = Lists.reverse(WORDS.splitToList(list));
    Integer last = Ints.tryParse(words.get(0));
    Integer before = Ints.tryParse(words.get(1));
    return more.contains(" ")
        || last == null
        || before == null
        || more.equals(String.valueOf(2 * last - before));
  }

  private void readLine(Line line) throws InputException {
    Matcher match = AVAILABLE.matcher(line.text());
    if (match.matches()) {
      available = line.wholeNumber("available", match.group(1));
    } else if (match.usePattern(CPUS).matches()) {
      NumaFacts node = facts.numaNode(line.numaId(match.group(1)));
      if (node.cpus != null) {
        throw line.error("node " + match.group(1) + " has two CPU lists");
      }
      node.line = line.number();
      // With --cpu-compress it lists ranges, and then their count in brackets.
      List<String> items =
          WORDS.splitToList(match.group(2).replaceFirst("\\(\\d+\\)$", "").replace(',', ' '));
      node.cpus = line.cpuList("cpus", String.join(",", items));
      if (node.cpus.intersects(facts.cpus.online)
          || (node.cpus.size() != items.size() && !match.group(2).contains("-"))) {
        throw line.error("a CPU is listed twice; was a number broken where the line wrapped?");
      }
      facts.cpus.online = facts.cpus.online.union(node.cpus);
      last = line;
    } else if (match.usePattern(SIZE).matches()) {
      long mebibytes = line.wholeNumber("size", match.group(2));
      facts.numaNode(line.numaId(match.group(1))).memoryBytes = mebibytes << 20;
      last = line;
    } else if (match.usePattern(DISTANCE_HEADER).matches()) {
      distanceColumns = WORDS.splitToList(match.group(1));
      distanceHeader = line;
      distanceRows = 0;
    } else if (distanceRows < distanceColumns.size() && match.usePattern(DISTANCE_ROW).matches()) {
      readDistances(line, line.numaId(match.group(1)), WORDS.splitToList(match.group(2)));
      distanceRows++;
    } else if (!match.usePattern(UNUSED).matches()) {
      strays.hold(line);
      return;
    }
    strays.tableGoesOn();
  }

  private void readDistances(Line line, NumaId from, List<String> values) throws InputException {
    if (values.size() != distanceColumns.size()) {
      throw line.error(
          "the row has " + values.size() + " distances for " + distanceColumns.size() + " nodes");
    }
    for (int i = 0; i < values.size(); i++) {
      int distance = line.wholeNumber("distance", values.get(i));
      facts.numaNode(from).distances.put(line.numaId(distanceColumns.get(i)), distance);
    }
  }

  private Facts finish(PastedText text) throws InputException {
    long listed = facts.numaNodes.values().stream().filter(node -> node.cpus != null).count();
    if (available != null && listed != available) {
      throw last.error("numactl counts " + available + " nodes, but lists the CPUs of " + listed);
    }
    if (text.stopsInside(last) && CPUS.matcher(last.text()).matches()) {
      throw last.error("the text ends inside a CPU list; it is cut short");
    }
    if (distanceHeader != null && distanceRows < distanceColumns.size()) {
      text.notice(
          distanceHeader,
          "the table of distances has only %s of its %s rows"
              .formatted(distanceRows, distanceColumns.size()));
    }
    facts.cpus.complete = !facts.cpus.online.isEmpty();
    return facts;
  }
}
