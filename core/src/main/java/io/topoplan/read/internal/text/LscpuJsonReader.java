package io.topoplan.read.internal.text;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.collect.Streams;
import io.topoplan.input.InputException;
import io.topoplan.read.internal.facts.Facts;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reads {@code lscpu -J} and {@code lscpu -J -e} with the readers of their text forms. */
public final class LscpuJsonReader {
  private LscpuJsonReader() {}

  /** Returns the facts, or nothing if the document is not lscpu's. */
  public static List<Facts> read(String source, String text, JsonNode document)
      throws InputException {
    List<Map.Entry<String, Line>> fields = new ArrayList<>();
    addFields(document.path("lscpu"), source, text.lines().toList(), fields);
    PastedText pasted =
        new PastedText(source, fields.stream().map(Map.Entry::getValue).toList(), List.of(), false);
    List<Facts> found =
        fields.isEmpty()
            ? readTable(pasted, new Line(source, 0, ""), document.path("cpus"))
            : LscpuReader.readFields(pasted, fields);
    pasted.reportTo(found);
    return found;
  }

  /** Adds each field with the line that it is on. From util-linux 2.37, fields have children. */
  private static void addFields(
      JsonNode array, String source, List<String> lines, List<Map.Entry<String, Line>> fields) {
    for (JsonNode field : array) {
      String name = field.path("field").asText();
      int from = fields.isEmpty() ? 0 : fields.get(fields.size() - 1).getValue().number() - 1;
      int index =
          IntStream.range(from, lines.size())
              .filter(i -> lines.get(i).contains('"' + name + '"'))
              .findFirst()
              .orElse(from);
      fields.add(
          Map.entry(name, new Line(source, index + 1, field.path("data").asText("").strip())));
      addFields(field.path("children"), source, lines, fields);
    }
  }

  private static List<Facts> readTable(PastedText text, Line place, JsonNode rows)
      throws InputException {
    List<String> headings =
        Streams.stream(rows.path(0).fieldNames()).map(Ascii::toUpperCase).toList();
    if (!LscpuTableReader.isHeader(String.join(",", headings))) {
      return List.of();
    }
    List<List<String>> cells =
        rows.valueStream()
            .map(row -> row.valueStream().flatMap(LscpuJsonReader::cells).toList())
            .toList();
    return List.of(LscpuTableReader.readRows(text, place, headings, cells));
  }

  /** Returns a value's cells. The caches share one value, with colons between them. */
  private static Stream<String> cells(JsonNode value) {
    return value.isBoolean()
        ? Stream.of(value.asBoolean() ? "yes" : "no")
        : Splitter.on(':').splitToStream(value.asText("-"));
  }
}
