package io.topoplan.render.text;

import java.util.List;

/** A report being written, as text or HTML. {@code toString} returns the result. */
public interface Page {
  void title(String title);

  /** Adds a table, unless it has no rows. A column whose cells are all empty is left out. */
  void table(List<String> headings, List<List<String>> rows);

  void paragraph(String text);

  /** Adds lines that must not be wrapped, since people copy them. */
  void verbatim(String label, List<String> lines);

  /** Adds a heading and its items, unless there are none. */
  void section(String heading, List<String> items);
}
