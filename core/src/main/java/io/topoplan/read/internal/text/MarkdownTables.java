package io.topoplan.read.internal.text;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Rewrites the rows of Markdown tables as the plain lines that they were made from. */
final class MarkdownTables {
  private static final CharMatcher DECORATION = CharMatcher.anyOf("*`\\");
  private static final CharMatcher RULE = CharMatcher.anyOf("|-:+=`~ ");

  private MarkdownTables() {}

  /** Returns as many lines as it is given; rules and code fences become blank. */
  static List<Line> flatten(List<Line> lines) {
    List<Line> plain = new ArrayList<>(lines.size());
    int leadingAffinities = 0;
    for (Line line : lines) {
      if (RULE.matchesAllOf(line.text())) {
        plain.add(line.withText(""));
      } else if (line.text().indexOf('|') < 0) {
        leadingAffinities = 0;
        plain.add(line.withText(CharMatcher.is('`').trimFrom(line.text())));
      } else {
        List<String> cells = cells(line.text());
        int headings = (int) cells.stream().takeWhile(MarkdownTables::isAffinityHeading).count();
        leadingAffinities = headings > 0 ? headings : leadingAffinities;
        // Authors move the affinity columns to the front, where they are seen without scrolling.
        Collections.rotate(cells, -leadingAffinities);
        cells.removeIf(String::isEmpty);
        plain.add(line.withText(String.join(" ", cells)));
      }
    }
    return plain;
  }

  private static List<String> cells(String row) {
    String inner = DECORATION.removeFrom(row.startsWith("|") ? row.substring(1) : row);
    return new ArrayList<>(Splitter.on('|').trimResults().splitToList(inner));
  }

  private static boolean isAffinityHeading(String cell) {
    String heading = Ascii.toUpperCase(cell);
    return heading.endsWith("AFFINITY") || heading.endsWith("NUMA ID");
  }
}
