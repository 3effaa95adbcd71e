package io.topoplan.read.internal.text;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.common.primitives.Ints;
import io.topoplan.input.InputException;
import io.topoplan.internal.SafeText;
import io.topoplan.model.Vendor;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.PairFact;
import io.topoplan.read.internal.facts.XgmiCell;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The square tables of rocm-smi and amd-smi, any of which may be missing, and what they add up to.
 */
final class AmdTables {
  /** What a table holds for each pair of GPUs. */
  enum Kind {
    LINK_TYPE,
    WEIGHT,
    HOPS,
    BANDWIDTH,
    ACCESS
  }

  private static final Pattern BANDWIDTH = Pattern.compile("(\\d{1,9})-(\\d{1,9})");
  private static final String UNKNOWN = "N/A";

  /** A table's row, with its cells in upper case. */
  record Row(Line line, List<String> cells) {}

  private final Map<Kind, SortedMap<Integer, Row>> tables = new EnumMap<>(Kind.class);
  private final Facts facts;
  private final SortedMap<Integer, DeviceFacts> gpus = new TreeMap<>();

  AmdTables(Line first) {
    facts = first.startFacts(Format.MATRIX);
  }

  /** Takes a table's rows, by their GPUs' indexes. */
  void add(Kind kind, Line heading, SortedMap<Integer, Row> rows) throws InputException {
    if (tables.values().stream().anyMatch(other -> !other.keySet().equals(rows.keySet()))) {
      throw heading.error("this table has other GPUs than the one before it");
    }
    if (tables.put(kind, rows) != null) {
      throw heading.error("this table appears a second time");
    }
    for (Map.Entry<Integer, Row> row : rows.entrySet()) {
      gpu(row.getKey(), row.getValue().line);
    }
  }

  boolean has(int index) {
    return gpus.containsKey(index);
  }

  boolean isEmpty() {
    return tables.isEmpty();
  }

  DeviceFacts gpu(int index, Line line) throws InputException {
    if (!gpus.containsKey(index)) {
      gpus.put(index, facts.addGpu(Vendor.AMD, line.number()));
    }
    DeviceFacts gpu = requireNonNull(gpus.get(index));
    gpu.index = index;
    return gpu;
  }

  Facts finish() throws InputException {
    facts.showsFabric =
        !Collections.disjoint(tables.keySet(), List.of(Kind.LINK_TYPE, Kind.WEIGHT, Kind.HOPS));
    List<Integer> indexes = isEmpty() ? List.of() : List.copyOf(gpus.keySet());
    for (int i = 0; i < indexes.size(); i++) {
      for (int j = 0; j < i; j++) {
        readPair(indexes, i, j);
      }
    }
    return facts;
  }

  /** PCIe's class is not given; the merge takes that from the tree or the NUMA nodes. */
  private void readPair(List<Integer> indexes, int i, int j) throws InputException {
    Map<Kind, String> cells = new EnumMap<>(Kind.class);
    for (Kind kind : tables.keySet()) {
      cells.put(kind, cell(kind, indexes, i, j));
    }
    DeviceFacts one = requireNonNull(gpus.get(indexes.get(j)));
    DeviceFacts other = requireNonNull(gpus.get(indexes.get(i)));
    String type = cells.getOrDefault(Kind.LINK_TYPE, UNKNOWN);
    if (!Set.of("XGMI", "PCIE", UNKNOWN, "XXXX").contains(type)) {
      throw row(Kind.LINK_TYPE, indexes.get(i))
          .line
          .error("unknown link type " + SafeText.quote(type));
    }
    int weight = requireNonNullElse(Ints.tryParse(cells.getOrDefault(Kind.WEIGHT, "")), 0);
    XgmiCell link = new XgmiCell(one, other).weight(weight);
    String bandwidth = cells.getOrDefault(Kind.BANDWIDTH, UNKNOWN);
    Matcher range = BANDWIDTH.matcher(bandwidth);
    if (range.matches()) {
      facts.showsFabric = true;
      link.bandwidth(Integer.parseInt(range.group(1)), Integer.parseInt(range.group(2)));
    } else if (!bandwidth.equals(UNKNOWN)) {
      throw row(Kind.BANDWIDTH, indexes.get(i))
          .line
          .error(SafeText.quote(bandwidth) + " is not a bandwidth such as 50000-200000");
    }
    if (isXgmi(cells, weight)) {
      link.addTo(facts);
    }
    String access = cells.getOrDefault(Kind.ACCESS, UNKNOWN);
    if (!access.equals(UNKNOWN)) {
      facts.pairs.add(new PairFact(one, other, null, 0, access.matches("ENABLED|TRUE")));
    }
  }

  /** Goes by the most telling table. PCIe takes at least two hops, which weigh 20 each. */
  private static boolean isXgmi(Map<Kind, String> cells, int weight) {
    if (cells.containsKey(Kind.LINK_TYPE)) {
      return "XGMI".equals(cells.get(Kind.LINK_TYPE));
    }
    if (cells.containsKey(Kind.HOPS)) {
      return "1".equals(cells.get(Kind.HOPS));
    }
    return cells.containsKey(Kind.WEIGHT)
        ? XgmiCell.isXgmiWeight(weight)
        : cells.getOrDefault(Kind.BANDWIDTH, "").matches("[1-9].*");
  }

  private Row row(Kind kind, int index) {
    return requireNonNull(requireNonNull(tables.get(kind)).get(index));
  }

  /** Returns a cell, after checking it against its mirror image. Access may be one-way. */
  private String cell(Kind kind, List<Integer> indexes, int i, int j) throws InputException {
    Row row = row(kind, indexes.get(i));
    Row mirror = row(kind, indexes.get(j));
    String cell = row.cells.get(j);
    String back = mirror.cells.get(i);
    if (kind == Kind.ACCESS) {
      return cell.matches("ENABLED|TRUE") ? back : cell;
    }
    if (!cell.equals(back)) {
      throw row.line.error(
          "the table is asymmetric: %s here, but %s on line %s"
              .formatted(SafeText.quote(cell), SafeText.quote(back), mirror.line.number()));
    }
    return cell;
  }
}
