package io.topoplan.read.internal.text;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Lists;
import io.topoplan.read.internal.facts.PciIds;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** The columns of {@code nvidia-smi --query-gpu}, by nvidia-smi's names or common variants. */
final class QueryColumns {
  /** A column that topoplan uses. */
  enum Column {
    INDEX("index", "gpu", "gpuindex"),
    ADDRESS("pcibusid", "gpubusid", "busid"),
    UUID("uuid", "gpuuuid"),
    NAME("name", "gpuname"),
    CAPABILITY("computecap"),
    MEMORY("memorytotal", "memorytotal[mib]"),
    USED_MEMORY("memoryused", "memoryused[mib]"),
    LOAD("utilizationgpu", "utilizationgpu[%]"),
    DISPLAY("displayactive"),
    MIG("migmodecurrent"),
    VBIOS("vbiosversion"),
    PERSISTENCE("persistencemode"),
    MAX_GENERATION("pcielinkgenmax"),
    MAX_WIDTH("pcielinkwidthmax"),
    WIDTH("pcielinkwidthcurrent");

    private final ImmutableSet<String> spellings;

    Column(String... spellings) {
      this.spellings = ImmutableSet.copyOf(spellings);
    }
  }

  /** The other fields that nvidia-smi has: nearly all are in groups, such as {@code power.draw}. */
  private static final Pattern OTHER_FIELD =
      Pattern.compile(
          "(?i)(?:\\w+(?:\\.\\w+)+|timestamp|count|pstate|pid|(?:gpu_)?serial|\\w+_(?:version|mode|cap|active|attached|name|memory|action))(?:"
              + " \\[[^]]*])?");

  private static final Pattern HEADING = Pattern.compile("[\\p{L}\\w .#%/()\\[\\]-]{0,60}");
  private static final CharMatcher SEPARATOR = CharMatcher.anyOf(" ._-");

  private final List<String> headings;
  private final Map<Column, Integer> places = new EnumMap<>(Column.class);

  QueryColumns(List<String> headings) {
    this.headings = headings;
    for (int place = 0; place < headings.size(); place++) {
      String spelling = SEPARATOR.removeFrom(Ascii.toLowerCase(headings.get(place)));
      for (Column column : Column.values()) {
        if (column.spellings.contains(spelling)) {
          places.putIfAbsent(column, place);
        }
      }
    }
  }

  /**
   * Finds the columns from a row of values. With {@code noheader}, only the cells that can be told
   * by their shape are used.
   */
  static QueryColumns ofFirstRow(List<String> cells) {
    List<String> headings = Lists.newArrayList("index");
    for (String cell : cells.subList(1, cells.size())) {
      boolean address = PciIds.addressOrNull(cell) != null;
      headings.add(address ? "pci.bus_id" : cell.startsWith("GPU-") ? "uuid" : "");
    }
    return new QueryColumns(headings);
  }

  /** Returns whether these are the headings of a list of GPUs, and not of processes or prose. */
  boolean identifyGpus() {
    return (has(Column.ADDRESS) || (has(Column.INDEX) && (has(Column.UUID) || has(Column.NAME))))
        && headings.stream().noneMatch("pid"::equalsIgnoreCase)
        && headings.stream().allMatch(HEADING.asMatchPredicate());
  }

  /** Returns whether these are the headings of any query at all. */
  boolean isAnyQuery() {
    return headings.size() > 1
        && unknown().isEmpty()
        && headings.stream().anyMatch(each -> !each.isEmpty());
  }

  /** Returns the headings that nvidia-smi never prints. */
  List<String> unknown() {
    return IntStream.range(0, headings.size())
        .filter(place -> !places.containsValue(place))
        .mapToObj(headings::get)
        .filter(heading -> !heading.isEmpty() && !OTHER_FIELD.matcher(heading).matches())
        .toList();
  }

  List<String> headings() {
    return headings;
  }

  int size() {
    return headings.size();
  }

  boolean has(Column column) {
    return places.containsKey(column);
  }

  /** Returns a row's cell, or nothing if the table or the row lacks it. */
  String cell(List<String> row, Column column) {
    int place = places.getOrDefault(column, row.size());
    return place < row.size() ? row.get(place) : "";
  }
}
