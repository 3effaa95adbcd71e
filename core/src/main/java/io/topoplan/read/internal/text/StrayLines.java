package io.topoplan.read.internal.text;

import java.util.ArrayList;
import java.util.List;

/**
 * Holds the lines that a reader did not understand. If the table then continues, they were inside
 * it and are reported. If not, they are just the text that follows it.
 */
final class StrayLines {
  /** How far a reader looks for a line that must come next. */
  static final int MAX_IN_A_ROW = 10;

  private final PastedText text;
  private final String output;
  private final List<Line> held = new ArrayList<>();

  /** Starts watching a table. {@code output} names the table in notices, as in "lscpu's table". */
  StrayLines(PastedText text, String output) {
    this.text = text;
    this.output = output;
  }

  /** Holds a line, unless it is blank. */
  void hold(Line line) {
    if (!line.text().isEmpty()) {
      held.add(line);
    }
  }

  /** Returns whether anything has come since the table's last line. */
  boolean any() {
    return !held.isEmpty();
  }

  /** Reports the lines that are held, since another line of the table has come. */
  void tableGoesOn() {
    held.forEach(line -> text.noticeStray(line, output));
    held.clear();
  }
}
