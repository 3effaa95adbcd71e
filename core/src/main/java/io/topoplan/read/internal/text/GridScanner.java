package io.topoplan.read.internal.text;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import io.topoplan.input.InputException;
import io.topoplan.internal.Limits;
import io.topoplan.internal.SafeText;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Finds the square tables in a text.
 *
 * <p>Neither tabs nor character positions survive pasting, so this trusts neither. It finds a table
 * by its first row, whose first cell is the diagonal's X, and reads cells by their vocabulary. The
 * header is compared with the rows' labels with all blanks removed, which reads glued and wrapped
 * headers alike.
 */
final class GridScanner {
  /** The label of a GPU or NPU; its group is the index. */
  static final String ACCELERATOR = "(?i:GPU|NPU|Phy-ID)(\\d{1,6})";

  private static final String CELL =
      "(?i:NV\\d{1,3}+|LINK\\d{1,3}+|PIX|PXB|PHB|PSB|NODE|SYS|SOC|QPI|HCCS_SW|HCCS|SIO|XGMI|NA"
          + "|OK|CNS|GNS|TNS|NS|DR|U|X)";
  private static final String VALUE = "(?i:N/A)|[\\d,-]++";

  private static final Pattern FIRST_ROW =
      Pattern.compile("(?<![\\w-])(" + ACCELERATOR + ") ?[Xx](?= |$|" + CELL + ")");
  private static final Pattern ROW_START =
      Pattern.compile(
          "(?<![\\w.-])([A-Za-z][\\w.-]{0,63}?)(?: |(?<=\\d)(?=[A-Z]))(?=" + CELL + ")");
  private static final Pattern NEXT_CELL = Pattern.compile(" ?(" + CELL + ")");
  private static final Pattern TABLE_CONTENT =
      Pattern.compile("(?: |" + CELL + "|" + VALUE + ")++");
  private static final Pattern HEADER =
      Pattern.compile(ACCELERATOR + "(?: ?(?i:GPU|NPU|NIC)\\d.*| .*|)(?i:CPU ?Affinity)");
  private static final Pattern DEVICE_LABEL =
      Pattern.compile("(?i:GPU|NPU|Phy-ID|NIC|mlx\\d_(?:bond_)?)\\d+");

  /** A piece of a wrapped header has no punctuation, and no two lower-case words in a row. */
  private static final Pattern PROSE =
      Pattern.compile(
          "[^\\w .-]|\\b(?!(?i:cpu|numa|gpu) )[A-Za-z]{2,} (?!(?i:cpu|numa|gpu)\\b)[a-z]{2,}\\b");

  private static final CharMatcher LIST_SEPARATOR = CharMatcher.anyOf(",-");

  /** How far above the first row a header may start, with wrapping and blank lines. */
  private static final int HEADER_REACH = 40;

  private static final String OUTPUT = "the matrix";

  private final PastedText text;
  private final List<Line> lines;
  private int next;

  private GridScanner(PastedText text, List<Line> lines) {
    this.text = text;
    this.lines = MarkdownTables.flatten(lines);
  }

  static List<Grid> scan(PastedText text, List<Line> lines) throws InputException {
    GridScanner scanner = new GridScanner(text, lines);
    List<Grid> grids = new ArrayList<>();
    int floor = 0;
    int end = scanner.lines.size();
    for (int row = scanner.firstRowFrom(0); row < end; row = scanner.firstRowFrom(floor)) {
      grids.add(scanner.readGrid(floor, row));
      floor = scanner.next;
    }
    if (grids.isEmpty()) {
      scanner.refuseHeaderWithoutRows();
    }
    return grids;
  }

  /** Returns the position of the next table's first row, or the end of the text. */
  private int firstRowFrom(int start) {
    for (int i = start; i < lines.size(); i++) {
      Matcher row = FIRST_ROW.matcher(lines.get(i).text());
      if (row.find()) {
        // Prose can say "GPU0 x 2"; a row goes on with cells, or stands under a header.
        boolean tabular = isTableContent(lines.get(i).text().substring(row.end(1)));
        boolean alone = lines.get(i).text().length() > row.end() && row.start() == 0;
        if (headerStart(start, i, row.group(1)) != null ? tabular || alone : tabular && alone) {
          return i;
        }
      }
    }
    return lines.size();
  }

  private void refuseHeaderWithoutRows() throws InputException {
    for (Line line : lines) {
      if (Ascii.toUpperCase(line.text()).contains("AFFINITY")
          && HEADER.matcher(line.text()).lookingAt()) {
        throw line.error(
            "the header of a matrix is not followed by its first row, with an X first");
      }
    }
  }

  /** Returns the nearest line above with the label, preferring one that is not prose. */
  private @Nullable Integer headerStart(int floor, int firstRow, String firstLabel) {
    Integer prose = null;
    for (int i = firstRow - 1; i >= Math.max(floor, firstRow - HEADER_REACH); i--) {
      int label = labelPosition(lines.get(i), firstLabel);
      String rest = label < 0 ? "" : lines.get(i).text().substring(label + firstLabel.length());
      if (label >= 0 && !PROSE.matcher(rest).find() && !rest.matches("\\d.*")) {
        return i;
      }
      if (prose == null && label >= 0) {
        prose = i;
      }
    }
    return prose;
  }

  private static int labelPosition(Line line, String label) {
    return Ascii.toUpperCase(line.text()).lastIndexOf(Ascii.toUpperCase(label));
  }

  private Grid readGrid(int floor, int firstRow) throws InputException {
    Matcher first = FIRST_ROW.matcher(lines.get(firstRow).text());
    checkState(first.find());
    Integer start = headerStart(floor, firstRow, first.group(1));
    if (start == null) {
      throw lines.get(firstRow).error("the matrix has no header line above its first row");
    }
    Line header = lines.get(start);
    StringBuilder joined = new StringBuilder(header.text().substring(firstLabel(header, first)));
    for (Line line : lines.subList(start + 1, firstRow)) {
      if (PROSE.matcher(line.text()).find()) {
        text.noticeStray(line, OUTPUT);
      } else {
        joined.append(line.text());
      }
    }
    String headings = joined.toString().replace(" ", "");

    List<Grid.Row> rows = new ArrayList<>();
    next = firstRow;
    do {
      Grid.Row row = readRow(headings, rows);
      rows.add(row);
      headings = headings.substring(row.label().length());
    } while (!headings.isEmpty()
        && columnAt(headings) == null
        && (rows.size() != rows.get(0).cells().size()
            || DEVICE_LABEL.matcher(headings).lookingAt()
            || nextIsRow()));
    List<Grid.Column> columns = columns(header, headings, rows);
    refuseExtraRow(rows.size());
    for (Grid.Row row : rows) {
      if (row.cells().size() != rows.size()) {
        throw row.error(
            "%s has %s cells, but the header names %s devices"
                .formatted(row.label(), row.cells().size(), rows.size()));
      }
    }
    return new Grid(header, columns, rows, lines.subList(next, firstRowFrom(next)));
  }

  /** Finds GPU1 in a header that also has GPU10, and may have a prompt in front. */
  private static int firstLabel(Line header, Matcher firstRow) {
    Matcher label = Pattern.compile("(?i)" + firstRow.group(1) + "(?!\\d)").matcher(header.text());
    return label.find() ? label.start() : labelPosition(header, firstRow.group(1));
  }

  private Grid.Row readRow(String headings, List<Grid.Row> above) throws InputException {
    Matcher expected = DEVICE_LABEL.matcher(headings);
    String name = expected.lookingAt() ? expected.group() : Ascii.truncate(headings, 20, "");
    skipBlankLines();
    if (next == lines.size()) {
      throw above
          .get(above.size() - 1)
          .error("the text ends here, but the header goes on to " + name + "; it is cut short");
    }
    Line first = lines.get(next);
    if (above.size() == Limits.GPUS + Limits.NICS) {
      throw first.error("the matrix has more than the limit of " + above.size() + " rows");
    }
    StrayLines strays = new StrayLines(text, OUTPUT);
    for (int end = Math.min(lines.size(), next + StrayLines.MAX_IN_A_ROW); next < end; ) {
      Line line = lines.get(next++);
      for (Matcher start = ROW_START.matcher(line.text()); start.find(); ) {
        if (startsWithLabel(headings, start.group(1))) {
          strays.tableGoesOn();
          return split(line, start.group(1), withContinuations(line.text().substring(start.end())));
        }
      }
      // Another row, or the rest of a wrapped one, must not be skipped.
      if (isTableContent(line.text()) || isRow(line)) {
        break;
      }
      strays.hold(line);
    }
    throw first.error(
        "the header has %s next, but this is not its row: %s"
            .formatted(name, SafeText.quote(first.text())));
  }

  /** Appends the lines onto which a row was wrapped. */
  private String withContinuations(String start) {
    StringBuilder content = new StringBuilder(start);
    while (next < lines.size() && isTableContent(lines.get(next).text())) {
      String more = lines.get(next++).text();
      // A hard wrap can fall inside a CPU list.
      boolean inList =
          LIST_SEPARATOR.matches(content.charAt(content.length() - 1))
              || LIST_SEPARATOR.matches(more.charAt(0));
      content.append(inList ? "" : " ").append(more);
    }
    return content.toString();
  }

  private static boolean isRow(Line line) {
    Matcher start = ROW_START.matcher(line.text());
    return start.find() && isTableContent(line.text().substring(start.end()));
  }

  private static boolean startsWithLabel(String headings, String label) {
    return headings.regionMatches(true, 0, label, 0, label.length())
        && (headings.length() == label.length()
            || !Character.isDigit(headings.charAt(label.length())));
  }

  private static boolean isTableContent(String text) {
    return TABLE_CONTENT.matcher(text).matches();
  }

  private static Grid.Row split(Line line, String label, String content) throws InputException {
    List<String> cells = new ArrayList<>();
    Matcher cell = NEXT_CELL.matcher(content);
    while (cell.lookingAt()) {
      cells.add(Ascii.toUpperCase(cell.group(1)));
      cell.region(cell.end(), content.length());
    }
    String rest = content.substring(cell.regionStart()).replace(", ", ",");
    List<String> values = Splitter.on(' ').omitEmptyStrings().splitToList(rest);
    // People who trim a matrix for a report write "NUMA 0" in place of its last columns.
    if (values.size() == 2 && values.get(0).equalsIgnoreCase("NUMA")) {
      return new Grid.Row(line, label, cells, List.of(AffinityCells.NUMA_REMARK + values.get(1)));
    }
    for (String value : values) {
      if (!value.equalsIgnoreCase("N/A") && Character.isLetter(value.charAt(0))) {
        throw line.error(
            "%s has the unknown cell %s after %s valid cells"
                .formatted(label, SafeText.quote(value), cells.size()));
      }
    }
    return new Grid.Row(line, label, cells, values);
  }

  private static Grid.@Nullable Column columnAt(String headings) {
    for (Grid.Column column : Grid.Column.values()) {
      if (startsWithLabel(headings, column.heading.replace(" ", ""))) {
        return column;
      }
    }
    return null;
  }

  private List<Grid.Column> columns(Line header, String headings, List<Grid.Row> rows)
      throws InputException {
    List<Grid.Column> columns = new ArrayList<>();
    for (String rest = headings; !rest.isEmpty(); ) {
      Grid.Column column = columnAt(rest);
      if (column == null || columns.contains(column)) {
        if (rows.stream().anyMatch(row -> row.values().size() > columns.size())) {
          throw header.error("the header ends in an unknown column: " + SafeText.quote(rest));
        }
        text.notice(
            header,
            "skipped " + SafeText.quote(rest) + " in the header, which no row has a value for");
        break;
      }
      columns.add(column);
      rest = rest.substring(column.heading.replace(" ", "").length());
    }
    return columns;
  }

  private void refuseExtraRow(int devices) throws InputException {
    if (nextIsRow()) {
      Line line = lines.get(next);
      String label = ROW_START.matcher(line.text()).results().findFirst().orElseThrow().group(1);
      throw line.error(
          label + " has a row but no column: the header names " + devices + " devices");
    }
  }

  private boolean nextIsRow() {
    skipBlankLines();
    return next < lines.size() && isRow(lines.get(next));
  }

  private void skipBlankLines() {
    while (next < lines.size() && lines.get(next).text().isEmpty()) {
      next++;
    }
  }
}
