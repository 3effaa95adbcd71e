package io.topoplan.read.internal.text;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import io.topoplan.input.InputException;
import io.topoplan.internal.SafeText;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads any part of {@code rocm-smi --showtopo}, with {@code --shownodesbw} and {@code --showbus},
 * and of {@code amd-smi topology}. The two print the same tables under other headings and labels.
 */
final class AmdSmiReader {
  private static final Pattern HEADING =
      Pattern.compile(
          "(?i)=+ (?:(Weight|Hops|Link Type|Link accessibility) between two GPUs|(Bandwidth))"
              + " =+.*|(ACCESS|WEIGHT|HOPS|LINK TYPE|NUMA BW) TABLE:.*");
  private static final Pattern PROPERTY =
      Pattern.compile("(?i)GPU[\\[ ](\\d+)]? ?: (?:\\(Topology\\) )?(Numa Node|PCI Bus): (\\S+)");
  private static final Pattern LABEL =
      Pattern.compile("(?i)GPU\\d\\S*|\\p{XDigit}{4}:\\p{XDigit}{2}:\\S+");
  private static final Splitter WORDS = Splitter.on(' ');

  private AmdSmiReader() {}

  static List<Facts> read(PastedText text) throws InputException {
    List<Line> lines = text.lines().stream().filter(line -> !line.text().isEmpty()).toList();
    // A report may have both tools' output, which number the GPUs each in its own way.
    Map<Boolean, AmdTables> byTool = new TreeMap<>();
    for (int i = 0; i < lines.size(); i++) {
      Line line = lines.get(i);
      Matcher heading = HEADING.matcher(line.text());
      // Other tools have a heading "Bandwidth" too.
      if (heading.matches() && (heading.group(2) == null || startsTable(lines, i + 1))) {
        AmdTables tables =
            byTool.computeIfAbsent(heading.group(3) != null, unused -> new AmdTables(line));
        readTable(withoutStrays(text, lines.subList(i, lines.size())), tables);
      }
    }
    for (Line line : lines) {
      Matcher property = PROPERTY.matcher(line.text());
      if (property.matches()) {
        readProperty(line, property, byTool.computeIfAbsent(false, unused -> new AmdTables(line)));
      }
    }
    List<Facts> found = new ArrayList<>();
    for (AmdTables tables : byTool.values()) {
      found.add(tables.finish());
    }
    return found;
  }

  private static AmdTables.Kind kind(String heading) {
    String words = Ascii.toLowerCase(heading.replaceFirst("(?i)(?: between|:| =).*", ""));
    if (words.contains("access")) {
      return AmdTables.Kind.ACCESS;
    }
    if (words.contains("link type")) {
      return AmdTables.Kind.LINK_TYPE;
    }
    return words.contains("weight")
        ? AmdTables.Kind.WEIGHT
        : words.contains("hops") ? AmdTables.Kind.HOPS : AmdTables.Kind.BANDWIDTH;
  }

  private static boolean startsTable(List<Line> lines, int from) {
    return lines.stream()
        .skip(from)
        .limit(StrayLines.MAX_IN_A_ROW)
        .anyMatch(line -> Ascii.toUpperCase(line.text()).startsWith("GPU0 "));
  }

  private static void readTable(List<Line> lines, AmdTables tables) throws InputException {
    List<String> labels =
        lines.size() < 2
            ? List.of("GPU0")
            : WORDS.splitToList(Ascii.toUpperCase(lines.get(1).text()));
    SortedMap<Integer, AmdTables.Row> rows = new TreeMap<>();
    for (int i = 0; i < labels.size(); i++) {
      Line line = lines.get(Math.min(i + 2, lines.size() - 1));
      List<String> words = WORDS.splitToList(Ascii.toUpperCase(line.text()));
      String label = labels.get(i);
      if (!LABEL.matcher(label).matches()
          || !words.get(0).equals(label)
          || words.size() != labels.size() + 1) {
        throw line.error(
            (i + 2 >= lines.size() - 1 ? "the text ends inside a table: " : "")
                + "expected the row of "
                + SafeText.quote(label)
                + " with "
                + labels.size()
                + " cells");
      }
      int index = label.startsWith("GPU") ? line.gpuIndex(label.substring("GPU".length())) : i;
      if (!rows.isEmpty() && index <= rows.lastKey()) {
        throw line.error(label + " is out of order");
      }
      rows.put(index, new AmdTables.Row(line, words.subList(1, words.size())));
    }
    tables.add(kind(lines.get(0).text()), lines.get(0), rows);
    for (int i = 0; i < labels.size() && !labels.get(i).startsWith("GPU"); i++) {
      tables.gpu(i, lines.get(1)).pci = lines.get(1).pciAddress(labels.get(i));
    }
  }

  /** Returns a section's heading and the lines of its table, which all start with a GPU. */
  private static List<Line> withoutStrays(PastedText text, List<Line> section) {
    List<Line> table = Lists.newArrayList(section.get(0));
    StrayLines strays =
        new StrayLines(
            text, section.get(0).text().startsWith("=") ? "rocm-smi's table" : "amd-smi's table");
    for (Line line : section.subList(1, section.size())) {
      if (line.text().startsWith("==")
          || HEADING.matcher(line.text()).matches()
          || (table.size() > 1
              && table.size() == WORDS.splitToList(table.get(1).text()).size() + 2)) {
        break;
      }
      if (LABEL.matcher(line.text()).lookingAt()) {
        strays.tableGoesOn();
        table.add(line);
      } else {
        strays.hold(line);
      }
    }
    return table;
  }

  private static void readProperty(Line line, Matcher property, AmdTables tables)
      throws InputException {
    int index = line.gpuIndex(property.group(1));
    if (!tables.isEmpty() && !tables.has(index)) {
      return;
    }
    DeviceFacts gpu = tables.gpu(index, line);
    String value = property.group(3);
    if (property.group(2).equalsIgnoreCase("PCI Bus")) {
      gpu.pci = line.pciAddress(value);
    } else if (Character.isDigit(value.charAt(0)) && !value.equals("4294967295")) {
      gpu.numaNode = line.numaId(value);
      gpu.origin.numaNode(gpu.numaNode).line = line.number();
    }
  }
}
