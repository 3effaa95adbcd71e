package io.topoplan.read.internal.text;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import io.topoplan.input.InputException;
import io.topoplan.read.internal.facts.Facts;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Reads {@code lscpu -J} and {@code lscpu -J -e}, by spelling them as the text they stand for. */
public final class LscpuJsonReader {
  private LscpuJsonReader() {}

  /** Returns the facts, or nothing if the document is not lscpu's. */
  public static List<Facts> read(String source, String text, JsonNode document)
      throws InputException {
    List<String> rawLines = text.lines().toList();
    List<Line> lines = new ArrayList<>();
    if (document.path("lscpu").isArray()) {
      // Fields nest under "children" from util-linux 2.37 on.
      spellFields(document.path("lscpu"), source, rawLines, lines);
      return readAs(LscpuReader::read, source, lines);
    }
    JsonNode rows = document.path("cpus");
    if (!rows.isArray() || rows.isEmpty()) {
      return List.of();
    }
    lines.add(new Line(source, 0, String.join(",", (Iterable<String>) rows.get(0)::fieldNames)));
    for (JsonNode row : rows) {
      lines.add(
          new Line(source, 0, row.valueStream().map(LscpuJsonReader::cell).collect(joining(","))));
    }
    return readAs(LscpuTableReader::read, source, lines);
  }

  private static List<Facts> readAs(TextReader reader, String source, List<Line> lines)
      throws InputException {
    PastedText text = new PastedText(source, lines, List.of(), false);
    List<Facts> found = reader.read(text);
    text.reportTo(found);
    return found;
  }

  private static void spellFields(
      JsonNode fields, String source, List<String> rawLines, List<Line> lines) {
    for (JsonNode field : fields) {
      String name = field.path("field").asText();
      int from = lines.isEmpty() ? 0 : lines.get(lines.size() - 1).number() - 1;
      int index =
          IntStream.range(from, rawLines.size())
              .filter(i -> rawLines.get(i).contains('"' + name + '"'))
              .findFirst()
              .orElse(from);
      lines.add(new Line(source, index + 1, name + " " + field.path("data").asText("")));
      spellFields(field.path("children"), source, rawLines, lines);
    }
  }

  private static String cell(JsonNode value) {
    return value.isBoolean() ? (value.asBoolean() ? "yes" : "no") : value.asText("-");
  }
}
