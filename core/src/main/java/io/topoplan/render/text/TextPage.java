package io.topoplan.render.text;

import com.google.common.base.Strings;
import com.google.common.primitives.Ints;
import io.topoplan.internal.SafeText;
import java.util.List;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Lays out headings, tables and wrapped lists of text, with or without colour. */
public final class TextPage implements Page {
  private static final int WIDTH = 100;
  private static final String BOLD = "1";
  private static final String GREEN = "32";
  private static final String YELLOW = "33";
  private static final Pattern PATH_LABEL =
      Pattern.compile("\\b(?:(NV\\d+|LINK\\d+|XGMI|HCCS|SIO)|SYS)\\b");

  /** A command in backticks counts as one word, so that it can be copied from one line. */
  private static final Pattern WORD = Pattern.compile("(?:`[^`]*+`|[^ ])++");

  private final StringBuilder text = new StringBuilder();
  private final boolean colour;

  public TextPage(boolean colour) {
    this.colour = colour;
  }

  @Override
  public void title(String title) {
    separate();
    line(paint(BOLD, SafeText.printable(title)));
  }

  @Override
  public void table(List<String> headings, List<List<String>> rows) {
    if (rows.isEmpty()) {
      return;
    }
    int[] widths = new int[headings.size()];
    for (int column = 0; column < widths.length; column++) {
      for (List<String> row : rows) {
        if (!row.get(column).isEmpty()) {
          widths[column] =
              Ints.max(widths[column], row.get(column).length(), headings.get(column).length());
        }
      }
    }
    separate();
    line(paint(BOLD, tableRow(headings, widths)));
    rows.forEach(row -> line(highlight(tableRow(row, widths))));
  }

  private static String tableRow(List<String> cells, int[] widths) {
    StringJoiner row = new StringJoiner("  ");
    for (int column = 0; column < widths.length; column++) {
      if (widths[column] > 0) {
        String cell = cells.get(column);
        row.add(Strings.padEnd(cell.isEmpty() ? "-" : cell, widths[column], ' '));
      }
    }
    return SafeText.printable(row.toString()).stripTrailing();
  }

  @Override
  public void section(String heading, List<String> items) {
    if (items.isEmpty()) {
      return;
    }
    title(heading);
    items.forEach(item -> wrap(item, "  -"));
  }

  @Override
  public void paragraph(String words) {
    wrap(words, " ");
  }

  @Override
  public void verbatim(String label, List<String> lines) {
    line("  " + label + ":");
    lines.forEach(each -> line("    " + SafeText.printable(each)));
  }

  private void wrap(String item, String bullet) {
    StringBuilder line = new StringBuilder(bullet);
    for (Matcher words = WORD.matcher(SafeText.printable(item)); words.find(); ) {
      String word = words.group();
      if (line.length() > bullet.length() && line.length() + 1 + word.length() > WIDTH) {
        line(highlight(line.toString()));
        line = new StringBuilder(" ".repeat(bullet.length()));
      }
      line.append(' ').append(word);
    }
    line(highlight(line.toString()));
  }

  private String highlight(String line) {
    return colour
        ? PATH_LABEL
            .matcher(line)
            .replaceAll(label -> paint(label.group(1) != null ? GREEN : YELLOW, label.group()))
        : line;
  }

  private String paint(String code, String words) {
    return colour ? "\033[" + code + "m" + words + "\033[0m" : words;
  }

  private void separate() {
    if (!text.isEmpty()) {
      text.append('\n');
    }
  }

  private void line(String line) {
    text.append(line).append('\n');
  }

  @Override
  public String toString() {
    return text.toString();
  }
}
