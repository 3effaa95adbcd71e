package io.topoplan.bench;

import static java.util.stream.Collectors.joining;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Arrays;

/** A Markdown table, with measured figures to three digits. */
final class Table {
  private final StringBuilder text = new StringBuilder();

  Table(String... headings) {
    add((Object[]) headings);
    text.append("|---".repeat(headings.length)).append("|\n");
  }

  void add(Object... cells) {
    text.append(Arrays.stream(cells).map(Table::cell).collect(joining(" | ", "| ", " |\n")));
  }

  private static String cell(Object value) {
    return value instanceof Double number
        ? BigDecimal.valueOf(number).round(new MathContext(3)).toPlainString()
        : value.toString();
  }

  @Override
  public String toString() {
    return text.toString();
  }
}
