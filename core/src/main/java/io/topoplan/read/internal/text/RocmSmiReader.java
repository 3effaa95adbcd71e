package io.topoplan.read.internal.text;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import io.topoplan.input.InputException;
import io.topoplan.internal.SafeText;
import io.topoplan.model.Vendor;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.XgmiCell;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads {@code rocm-smi --showtopo} and {@code --shownodesbw}, and the addresses that {@code
 * --showbus} adds.
 */
final class RocmSmiReader {
  private static final Pattern SECTION =
      Pattern.compile("(?i)=+ (?:(Weight|Hops|Link Type) between two GPUs|(Bandwidth)) =+");
  private static final Pattern PROPERTY =
      Pattern.compile("(?i)GPU[\\[ ](\\d+)]? ?: (?:\\(Topology\\) )?(Numa Node|PCI Bus): (\\S+)");
  private static final Pattern TABLE_LINE = Pattern.compile("(?i)GPU\\d");
  private static final Pattern BANDWIDTH = Pattern.compile("(\\d{1,9})-(\\d{1,9})");
  private static final Splitter WORDS = Splitter.on(' ');

  /** A table's rows, each a line that holds its cells, by GPU index. */
  private final SortedMap<Integer, Line> linkTypes = new TreeMap<>();

  private final SortedMap<Integer, Line> weights = new TreeMap<>();
  private final SortedMap<Integer, Line> bandwidths = new TreeMap<>();

  private RocmSmiReader() {}

  static List<Facts> read(PastedText text) throws InputException {
    RocmSmiReader reader = new RocmSmiReader();
    List<Line> lines = text.lines().stream().filter(line -> !line.text().isEmpty()).toList();
    Line first = null;
    for (int i = 0; i < lines.size(); i++) {
      Matcher section = SECTION.matcher(lines.get(i).text());
      // Other tools have a heading "Bandwidth" too.
      if (section.matches() && (section.group(2) == null || startsTable(lines, i + 1))) {
        first = first == null ? lines.get(i) : first;
        SortedMap<Integer, Line> table =
            switch (Ascii.toLowerCase(requireNonNullElse(section.group(1), ""))) {
              case "weight" -> reader.weights;
              case "link type" -> reader.linkTypes;
              case "hops" -> new TreeMap<>();
              default -> reader.bandwidths;
            };
        readTable(text, lines.subList(i, lines.size()), table);
      }
    }
    if (first == null) {
      return List.of();
    }
    if (reader.linkTypes.isEmpty() && reader.bandwidths.isEmpty()) {
      throw first.error("rocm-smi's table of link types is missing; the text is cut short");
    }
    return List.of(reader.facts(first, lines));
  }

  private static boolean startsTable(List<Line> lines, int from) {
    return lines.stream()
        .skip(from)
        .limit(StrayLines.MAX_IN_A_ROW)
        .anyMatch(line -> Ascii.toUpperCase(line.text()).startsWith("GPU0 "));
  }

  private static void readTable(PastedText text, List<Line> section, SortedMap<Integer, Line> rows)
      throws InputException {
    if (!rows.isEmpty()) {
      throw section.get(0).error("rocm-smi's table appears a second time");
    }
    List<Line> lines = withoutStrays(text, section);
    List<String> labels =
        lines.size() < 2
            ? List.of("GPU0")
            : WORDS.splitToList(Ascii.toUpperCase(lines.get(1).text()));
    for (int i = 0; i < labels.size(); i++) {
      Line line = lines.get(Math.min(i + 2, lines.size() - 1));
      String row = Ascii.toUpperCase(line.text());
      String label = labels.get(i);
      if (!label.startsWith("GPU")
          || !row.startsWith(label + " ")
          || WORDS.splitToList(row).size() != labels.size() + 1) {
        throw line.error(
            "expected the row of " + SafeText.quote(label) + " with " + labels.size() + " cells");
      }
      int index = line.gpuIndex(label.substring(3));
      if (!rows.isEmpty() && index <= rows.lastKey()) {
        throw line.error(label + " is out of order");
      }
      rows.put(index, line.withText(row.substring(label.length() + 1)));
    }
  }

  /** Returns a section's heading and the lines of its table, which all start with a GPU. */
  private static List<Line> withoutStrays(PastedText text, List<Line> section) {
    List<Line> table = Lists.newArrayList(section.get(0));
    StrayLines strays = new StrayLines(text, "rocm-smi's table");
    for (Line line : section.subList(1, section.size())) {
      if (line.text().startsWith("==")
          || (table.size() > 1
              && table.size() == WORDS.splitToList(table.get(1).text()).size() + 2)) {
        break;
      }
      if (TABLE_LINE.matcher(line.text()).lookingAt()) {
        strays.tableGoesOn();
        table.add(line);
      } else {
        strays.hold(line);
      }
    }
    return table;
  }

  private Facts facts(Line first, List<Line> lines) throws InputException {
    Facts facts = first.startFacts(Format.MATRIX);
    facts.showsFabric = !linkTypes.isEmpty();
    SortedMap<Integer, Line> rows = linkTypes.isEmpty() ? bandwidths : linkTypes;
    for (SortedMap<Integer, Line> table : List.of(weights, bandwidths)) {
      if (!table.isEmpty() && !table.keySet().equals(rows.keySet())) {
        throw table
            .values()
            .iterator()
            .next()
            .error("this table has other GPUs than rocm-smi's table of links");
      }
    }
    Map<Integer, DeviceFacts> gpus = new TreeMap<>();
    for (Map.Entry<Integer, Line> row : rows.entrySet()) {
      DeviceFacts gpu = facts.addGpu(Vendor.AMD, row.getValue().number());
      gpu.index = row.getKey();
      gpus.put(gpu.index, gpu);
    }
    for (Line line : lines) {
      Matcher property = PROPERTY.matcher(line.text());
      DeviceFacts gpu = property.matches() ? gpus.get(line.gpuIndex(property.group(1))) : null;
      if (gpu != null && property.group(2).equalsIgnoreCase("PCI Bus")) {
        gpu.pci = line.pciAddress(property.group(3));
      } else if (gpu != null
          && Character.isDigit(property.group(3).charAt(0))
          && !property.group(3).equals("4294967295")) {
        gpu.numaNode = line.numaId(property.group(3));
        facts.numaNode(gpu.numaNode).line = line.number();
      }
    }
    readLinks(facts, List.copyOf(rows.values()));
    return facts;
  }

  /**
   * Reads the table of link types. A PCIE cell does not say which class; the merge takes that from
   * the tree or the NUMA nodes.
   */
  private void readLinks(Facts facts, List<Line> rows) throws InputException {
    for (int i = 0; i < rows.size(); i++) {
      for (int j = 0; j < i; j++) {
        String type = cell(linkTypes, i, j);
        String bandwidth = cell(bandwidths, i, j);
        if (!Set.of("XGMI", "PCIE", "N/A", "XXXX").contains(type)) {
          throw rows.get(i).error("unknown link type " + SafeText.quote(type));
        }
        XgmiCell link =
            new XgmiCell(facts.gpus.get(j), facts.gpus.get(i))
                .weight(
                    type.equals("XGMI")
                        ? requireNonNullElse(Ints.tryParse(cell(weights, i, j)), 0)
                        : 0);
        Matcher range = BANDWIDTH.matcher(bandwidth);
        if (range.matches()) {
          facts.showsFabric = true;
          link.bandwidth(Integer.parseInt(range.group(1)), Integer.parseInt(range.group(2)));
        } else if (!bandwidth.equals("N/A")) {
          throw List.copyOf(bandwidths.values())
              .get(i)
              .error(SafeText.quote(bandwidth) + " is not a bandwidth such as 50000-200000");
        }
        if (type.equals("XGMI")
            || (linkTypes.isEmpty() && range.matches() && !bandwidth.equals("0-0"))) {
          link.addTo(facts);
        }
      }
    }
  }

  /** Returns a cell, after checking it against its mirror image; N/A if there is no such table. */
  private static String cell(SortedMap<Integer, Line> table, int row, int column)
      throws InputException {
    if (table.isEmpty()) {
      return "N/A";
    }
    List<Line> rows = List.copyOf(table.values());
    Line line = rows.get(row);
    Line mirror = rows.get(column);
    String cell = WORDS.splitToList(line.text()).get(column);
    String back = WORDS.splitToList(mirror.text()).get(row);
    if (!cell.equals(back)) {
      throw line.error(
          "the table is asymmetric: %s here, but %s on line %s"
              .formatted(SafeText.quote(cell), SafeText.quote(back), mirror.number()));
    }
    return cell;
  }
}
