package io.topoplan.read.internal.text;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import com.google.common.primitives.Ints;
import io.topoplan.input.InputException;
import io.topoplan.internal.SafeText;
import io.topoplan.model.CpuSet;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.NumaFacts;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads {@code lscpu -p} and {@code lscpu -e}, which have one row for each CPU. */
final class LscpuTableReader {
  private static final String DEFAULT_HEADER = "CPU,CORE,SOCKET,NODE,,L1D,L1I,L2,L3";
  private static final Pattern DEFAULT_ROW = Pattern.compile("\\d+,\\d+,\\d+,\\d*,(,\\d*){4}");
  private static final Pattern HEADING =
      Pattern.compile(
          "|CPU|CORE|SOCKET|CLUSTER|NODE|BOOK|DRAWER|CACHE|L\\d[DI]?|ONLINE|(MAX|MIN|SCAL)?MHZ%?"
              + "|BOGOMIPS|POLARIZATION|ADDRESS|CONFIGURED");

  private static final Pattern ROW =
      Pattern.compile(
          "(?i)\\d++(?:[\\d"
              + " ,:.%-]++|yes|no|[YNU]\\b|horizontal|vert-\\w++|[HV][HML]?\\b|unknown)*+");

  private final Facts facts;
  private final List<String> headings;
  private final Splitter cells;
  private final Map<String, CpuSet> cores = new LinkedHashMap<>();
  private final Map<String, CpuSet> packages = new LinkedHashMap<>();
  private final Map<String, CpuSet> l3Caches = new LinkedHashMap<>();
  private final StrayLines strays;

  private LscpuTableReader(PastedText text, Line first, String header) {
    strays = new StrayLines(text, "lscpu's table");
    facts = first.startFacts(Format.LSCPU_TABLE);
    cells = splitterFor(header);
    headings = cells.splitToList(header);
  }

  /** Returns the splitter of cells. It also splits at colons, which join the caches' columns. */
  private static Splitter splitterFor(String header) {
    return Splitter.on(CharMatcher.anyOf(header.contains(",") ? ",:" : " :"));
  }

  static List<Facts> read(PastedText text) throws InputException {
    List<Facts> found = new ArrayList<>();
    LscpuTableReader table = null;
    for (Line line : text.lines()) {
      String header = Ascii.toUpperCase(CharMatcher.anyOf("# ").trimLeadingFrom(line.text()));
      boolean row = table != null && table.isRow(line);
      // People strip the comments with grep, and the header is one of them.
      boolean headless = !row && DEFAULT_ROW.matcher(line.text()).matches();
      if (headless || isHeader(header)) {
        if (table != null) {
          found.add(table.finish());
        }
        table = new LscpuTableReader(text, line, headless ? DEFAULT_HEADER : header);
        row = headless;
      } else if (table != null && !row) {
        table.skip(line);
      }
      if (table != null && row) {
        table.strays.tableGoesOn();
        table.readRow(line, table.cells.splitToList(line.text()), text.stopsInside(line));
      }
    }
    if (table != null) {
      found.add(table.finish());
    }
    return found;
  }

  /** Reads rows that are already split into cells, under headings in upper case. */
  static Facts readRows(PastedText text, Line place, List<String> headings, List<List<String>> rows)
      throws InputException {
    LscpuTableReader table = new LscpuTableReader(text, place, String.join(",", headings));
    for (List<String> row : rows) {
      table.readRow(place, row, false);
    }
    return table.finish();
  }

  static boolean isHeader(String text) {
    if (!text.contains("CPU")) {
      return false;
    }
    List<String> words = splitterFor(text).splitToList(text);
    return words.contains("CPU")
        && !Collections.disjoint(words, List.of("CORE", "SOCKET", "NODE"))
        && words.stream().allMatch(HEADING.asMatchPredicate());
  }

  /**
   * Returns whether a line belongs to this table. After other text it might be another tool's
   * numbers, so it must then have this table's shape and a CPU that has no row yet.
   */
  private boolean isRow(Line line) {
    if (line.text().isEmpty() || !Character.isDigit(line.text().charAt(0))) {
      return false;
    }
    List<String> values = cells.splitToList(line.text());
    Integer cpu = Ints.tryParse(Strings.nullToEmpty(value(values, "CPU")));
    if (!strays.any()) {
      return ROW.matcher(line.text()).matches()
          || (cpu != null && values.size() == headings.size() && line.text().contains(","));
    }
    return ROW.matcher(line.text()).matches()
        && (line.text().contains(",") ? values.size() > 1 : values.size() == headings.size())
        && cpu != null
        && !facts.cpus.online.contains(cpu)
        && !facts.cpus.offline.contains(cpu);
  }

  /** Skips a line, but refuses a row whose first cell was overwritten, as by other output. */
  private void skip(Line line) throws InputException {
    List<String> values = cells.splitToList(line.text().replace(": ", " "));
    if (!strays.any()
        && values.size() == headings.size()
        && values.size() > 2
        && ROW.matcher("0," + String.join(",", values.subList(1, values.size()))).matches()) {
      throw line.error(
          "the row starts with " + SafeText.quote(values.get(0)) + ", which is not a number");
    }
    strays.hold(line);
  }

  private void readRow(Line line, List<String> values, boolean mayBeCut) throws InputException {
    String number = Strings.nullToEmpty(value(values, "CPU"));
    CpuSet cpu = line.cpuList("CPU", Integer.toString(line.wholeNumber("CPU", number)));
    if (facts.cpus.online.intersects(cpu) || facts.cpus.offline.intersects(cpu)) {
      throw line.error("CPU " + number + " has two rows");
    }
    boolean blank =
        values.size() > 3
            && value(values, "CORE") == null
            && value(values, "SOCKET") == null
            && value(values, "NODE") == null;
    if (blank || values.contains("no") || values.contains("N")) {
      facts.cpus.offline = facts.cpus.offline.union(cpu);
      return;
    }
    // lscpu leaves out the caches that a CPU lacks, and then nothing tells which are which.
    int beforeCaches = headings.indexOf("") + 1;
    if (!mayBeCut
        && beforeCaches > 0
        && values.size() > beforeCaches
        && values.size() < headings.size()) {
      values = values.subList(0, beforeCaches);
    } else if (values.size() != headings.size()) {
      throw line.error(
          "the row has " + values.size() + " values, but the header has " + headings.size());
    }
    facts.cpus.online = facts.cpus.online.union(cpu);
    Integer socket = id(line, values, "SOCKET");
    add(packages, "machine", socket, cpu);
    // Core ids start again on each socket with --physical, and on Arm for each kind of core. Only
    // the L2, which a core's threads always share, then tells two cores apart.
    add(cores, socket + "/" + value(values, "L2"), id(line, values, "CORE"), cpu);
    add(l3Caches, String.valueOf(socket), id(line, values, "L3"), cpu);
    String nodeId = value(values, "NODE");
    if (nodeId != null) {
      NumaFacts node = facts.numaNode(line.numaId(nodeId));
      node.cpus = node.cpus == null ? cpu : node.cpus.union(cpu);
    }
  }

  private @Nullable Integer id(Line line, List<String> values, String heading)
      throws InputException {
    String value = value(values, heading);
    return value == null ? null : line.wholeNumber(heading, value);
  }

  /** Returns a cell, or null if it is absent, blank or a dash. */
  private @Nullable String value(List<String> values, String heading) {
    int column = headings.indexOf(heading);
    return column < 0 || column >= values.size() || values.get(column).equals("-")
        ? null
        : Strings.emptyToNull(values.get(column));
  }

  /** Adds a CPU to the group with this id, which is unique only within its parent. */
  private static void add(
      Map<String, CpuSet> groups, String parent, @Nullable Integer id, CpuSet cpu) {
    if (id != null) {
      groups.merge(parent + "/" + id, cpu, CpuSet::union);
    }
  }

  private Facts finish() throws InputException {
    if (facts.cpus.online.isEmpty()) {
      throw facts.error(facts.line, "the header of an lscpu table has no rows under it");
    }
    facts.cpus.complete = true;
    facts.cpus.packages.addAll(packages.values());
    facts.cpus.cores.addAll(cores.values());
    facts.cpus.l3Caches.addAll(l3Caches.values());
    return facts;
  }
}
