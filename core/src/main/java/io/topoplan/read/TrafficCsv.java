package io.topoplan.read;

import com.google.common.base.Ascii;
import com.google.common.collect.Iterables;
import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.UsageException;
import io.topoplan.plan.Traffic;
import io.topoplan.read.internal.text.Csv;
import java.io.IOException;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;
import org.jspecify.annotations.Nullable;

/**
 * Reads a job's traffic from CSV with the columns {@code from}, {@code to} and {@code bytes}.
 *
 * <p>It takes what spreadsheets save: commas, semicolons or tabs; quotes; a title above the header;
 * other columns, in any order; and numbers such as {@code 1,048,576}, {@code 1.048.576} or {@code
 * 1,05E+06}, in one notation for each column. Rows for the same pair add up.
 */
public final class TrafficCsv {
  private static final List<String> COLUMNS = List.of("from", "to", "bytes");
  private static final int BYTES = COLUMNS.indexOf("bytes");

  /** Fractions of a byte are rounded up, which would change a smaller number by over 1%. */
  private static final int MIN_ROUNDED = 100;

  private static final int MAX_LINES_ABOVE = 100;

  /** The table from its header on, and what it takes to parse it. */
  private record Table(String text, int headerLine, char delimiter, List<String> names) {}

  /** Takes the cells of a row, in the order of {@link #COLUMNS}. */
  private interface RowVisitor {
    void visit(int line, List<String> cells) throws InputException;
  }

  private final Source source;
  private final int ranks;
  private final List<NumberColumn> columns;
  private boolean allPlain = true;

  private TrafficCsv(Source source, int ranks) {
    this.source = source;
    this.ranks = ranks;
    this.columns =
        COLUMNS.stream()
            .map(name -> new NumberColumn(source.name(), name, /* whole= */ !name.equals("bytes")))
            .toList();
  }

  /**
   * Reads traffic for a job of as many ranks as it names.
   *
   * @throws InputException if there is no header, or a rank or number makes no sense
   */
  public static Traffic read(Source source) throws InputException {
    return read(source, Integer.MAX_VALUE);
  }

  /**
   * Reads traffic for a job of so many ranks.
   *
   * @throws InputException as {@link #read(Source)} does, or if it names a rank beyond the job's
   */
  public static Traffic read(Source source, int ranks) throws InputException {
    return new TrafficCsv(source, ranks).read();
  }

  private Traffic read() throws InputException {
    Table table = findTable(source.text());
    // Plain whole numbers need no notation, and so no second pass.
    Traffic.Builder plain = Traffic.builder(source.name());
    forEachRow(
        table,
        (line, cells) -> {
          for (int i = 0; i < cells.size(); i++) {
            allPlain &= columns.get(i).see(line, cells.get(i));
          }
          if (allPlain) {
            add(plain, line, cells);
          }
        });
    if (allPlain) {
      return plain.build();
    }
    for (NumberColumn column : columns) {
      column.checkSettled();
    }
    Traffic.Builder traffic = Traffic.builder(source.name());
    forEachRow(table, (line, cells) -> add(traffic, line, cells));
    return traffic.build();
  }

  private Table findTable(String text) throws InputException {
    String rest = text;
    int firstRow = 0;
    for (int line = 1; line <= MAX_LINES_ABOVE && !rest.isEmpty(); line++) {
      for (char delimiter : Csv.DELIMITERS) {
        List<String> names = Csv.cells(rest, delimiter).stream().map(Ascii::toLowerCase).toList();
        if (names.containsAll(COLUMNS)) {
          if (COLUMNS.stream().anyMatch(name -> Collections.frequency(names, name) > 1)) {
            throw error(line, "the header names a column twice");
          }
          if (firstRow > 0) {
            throw error(firstRow, "is a row of numbers above the header, which is on line " + line);
          }
          return new Table(rest, line, delimiter, names);
        }
        boolean isRow =
            names.stream().filter(cell -> Longs.tryParse(cell) != null).count() >= COLUMNS.size();
        firstRow = firstRow == 0 && isRow ? line : firstRow;
      }
      rest = rest.indexOf('\n') < 0 ? "" : rest.substring(rest.indexOf('\n') + 1);
    }
    throw error(1, "has no header with the columns from, to and bytes");
  }

  private void forEachRow(Table table, RowVisitor visitor) throws InputException {
    int line = table.headerLine();
    boolean empty = true;
    try (CSVParser parser = Csv.parse(new StringReader(table.text()), table.delimiter())) {
      Iterator<CSVRecord> rows = parser.iterator();
      rows.next();
      while (true) {
        line = table.headerLine() + (int) parser.getCurrentLineNumber();
        if (!rows.hasNext()) {
          break;
        }
        List<String> cells = Csv.cells(rows.next());
        // A comment is "# ", since spreadsheet errors such as #N/A also start with #.
        if (!Iterables.all(cells, String::isEmpty) && !cells.get(0).startsWith("# ")) {
          visitor.visit(line, usedCells(table, line, cells));
          empty = false;
        }
      }
    } catch (IOException | UncheckedIOException e) {
      throw error(line, "a quoted cell is not closed, or has text after its quote");
    }
    if (empty) {
      throw error(table.headerLine(), "has a header but no rows");
    }
  }

  /** Returns the cells of {@link #COLUMNS}. Refuses a number that a delimiter has split. */
  private List<String> usedCells(Table table, int line, List<String> cells) throws InputException {
    int afterBytes = table.names().indexOf("bytes") + 1;
    boolean spills =
        afterBytes < Math.min(cells.size(), table.names().size())
            && table.names().get(afterBytes).isEmpty()
            && cells.get(afterBytes).matches("\\d+");
    if (spills
        || (cells.size() > table.names().size()
            && !cells.stream().skip(table.names().size()).allMatch(String::isEmpty))) {
      String hint = "a number with '" + table.delimiter() + "' in it needs quotes";
      throw error(line, "has more cells than the header; " + hint);
    }
    List<String> used = new ArrayList<>();
    for (String column : COLUMNS) {
      int place = table.names().indexOf(column);
      used.add(place < cells.size() ? cells.get(place) : "");
    }
    return used;
  }

  private void add(Traffic.Builder traffic, int line, List<String> cells) throws InputException {
    long[] values = new long[cells.size()];
    for (int i = 0; i < values.length; i++) {
      BigDecimal number = columns.get(i).value(cells.get(i));
      String fault = fault(number, /* isRank= */ i != BYTES);
      if (fault != null) {
        throw columns.get(i).error(line, cells.get(i), fault);
      }
      values[i] = number.setScale(0, RoundingMode.CEILING).longValue();
    }
    try {
      traffic.add(Ints.saturatedCast(values[0]), Ints.saturatedCast(values[1]), values[BYTES]);
    } catch (UsageException e) {
      throw error(line, String.valueOf(e.getMessage()));
    }
  }

  private @Nullable String fault(BigDecimal number, boolean isRank) {
    if (number.signum() < 0) {
      return "is negative";
    }
    if (number.compareTo(BigDecimal.valueOf(Long.MAX_VALUE)) > 0) {
      return "is too large";
    }
    if (NumberColumn.hasFraction(number) && number.longValue() < MIN_ROUNDED) {
      return "is not a whole number; give bytes, not a larger unit";
    }
    return isRank && ranks < Integer.MAX_VALUE && number.longValue() >= ranks
        ? "is beyond the job's ranks, which are 0 to " + (ranks - 1)
        : null;
  }

  private InputException error(int line, String problem) {
    return new InputException(source.name(), line, problem);
  }
}
