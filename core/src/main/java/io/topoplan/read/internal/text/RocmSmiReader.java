package io.topoplan.read.internal.text;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import io.topoplan.input.InputException;
import io.topoplan.internal.SafeText;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.PathClass;
import io.topoplan.model.Vendor;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.PairFact;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads {@code rocm-smi --showtopo}, and the addresses that {@code --showbus} adds. */
final class RocmSmiReader {
  private static final Pattern SECTION =
      Pattern.compile("(?i)=+ (Hops|Link Type) between two GPUs =+");
  private static final Pattern PROPERTY =
      Pattern.compile("(?i)GPU[\\[ ](\\d+)]? ?: (?:\\(Topology\\) )?(Numa Node|PCI Bus): (\\S+)");
  private static final Pattern TABLE_LINE = Pattern.compile("(?i)GPU\\d");
  private static final Splitter WORDS = Splitter.on(' ');

  /** A table's rows, each a line that holds its cells, by GPU index. */
  private final SortedMap<Integer, Line> linkTypes = new TreeMap<>();

  private final SortedMap<Integer, Line> hops = new TreeMap<>();

  private RocmSmiReader() {}

  static List<Facts> read(PastedText text) throws InputException {
    RocmSmiReader reader = new RocmSmiReader();
    List<Line> lines = text.lines().stream().filter(line -> !line.text().isEmpty()).toList();
    Line first = null;
    for (int i = 0; i < lines.size(); i++) {
      Matcher section = SECTION.matcher(lines.get(i).text());
      if (section.matches()) {
        first = first == null ? lines.get(i) : first;
        boolean hops = section.group(1).equalsIgnoreCase("Hops");
        readTable(text, lines.subList(i, lines.size()), hops ? reader.hops : reader.linkTypes);
      }
    }
    if (first == null) {
      return List.of();
    }
    if (reader.linkTypes.isEmpty()) {
      throw first.error("rocm-smi's table of link types is missing; the text is cut short");
    }
    return List.of(reader.facts(first, lines));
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
    facts.showsFabric = true;
    Map<Integer, DeviceFacts> gpus = new TreeMap<>();
    for (Map.Entry<Integer, Line> row : linkTypes.entrySet()) {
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
    readLinks(facts);
    return facts;
  }

  /**
   * Reads the table of link types. A PCIE cell does not say which class; the merge takes that from
   * the tree or the NUMA nodes.
   */
  private void readLinks(Facts facts) throws InputException {
    List<Line> rows = List.copyOf(linkTypes.values());
    List<List<String>> types = cells(linkTypes);
    List<List<String>> distances =
        hops.keySet().equals(linkTypes.keySet()) ? cells(hops) : List.of();
    for (int i = 0; i < rows.size(); i++) {
      for (int j = 0; j < i; j++) {
        String type = types.get(i).get(j);
        String back = types.get(j).get(i);
        Line row = rows.get(i);
        if (!type.equals(back)) {
          throw row.error(
              "the table is asymmetric: %s here, but %s on line %s"
                  .formatted(SafeText.quote(type), SafeText.quote(back), rows.get(j).number()));
        }
        if (type.equals("XGMI")) {
          facts.pairs.add(PairFact.path(facts.gpus.get(j), facts.gpus.get(i), PathClass.XGMI, 1));
          if (!distances.isEmpty() && !distances.get(i).get(j).equals("1")) {
            facts.report(
                Diagnostic.Kind.NOTE,
                "Some XGMI paths take several hops; they count as direct links.");
          }
        } else if (!Set.of("PCIE", "N/A", "XXXX").contains(type)) {
          throw row.error("unknown link type " + SafeText.quote(type));
        }
      }
    }
  }

  private static List<List<String>> cells(SortedMap<Integer, Line> table) {
    return table.values().stream().map(row -> WORDS.splitToList(row.text())).toList();
  }
}
