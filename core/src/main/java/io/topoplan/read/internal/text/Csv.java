package io.topoplan.read.internal.text;

import com.google.common.base.CharMatcher;
import com.google.common.collect.ImmutableList;
import java.io.IOException;
import java.io.Reader;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;

/** CSV as spreadsheets save it, through Commons CSV. */
public final class Csv {
  /** Readers try these in order, and use the first that splits their header. */
  public static final ImmutableList<Character> DELIMITERS = ImmutableList.of(',', ';', '\t', '|');

  private static final CharMatcher BLANK = CharMatcher.whitespace();

  private Csv() {}

  public static CSVParser parse(Reader text, char delimiter) throws IOException {
    return CSVFormat.RFC4180
        .builder()
        .setDelimiter(delimiter)
        .setIgnoreSurroundingSpaces(true)
        .get()
        .parse(text);
  }

  /** Returns a record's cells, with each run of white space as one blank, and none at the ends. */
  public static List<String> cells(CSVRecord record) {
    String[] cells = new String[record.size()];
    Arrays.setAll(cells, column -> BLANK.trimAndCollapseFrom(record.get(column), ' '));
    return List.of(cells);
  }

  /** Returns the cells of the text's first record; none if its quotes do not match. */
  public static List<String> cells(String text, char delimiter) {
    try (CSVParser records = parse(new StringReader(text), delimiter)) {
      return records.stream().findFirst().map(Csv::cells).orElse(List.of());
    } catch (IOException | UncheckedIOException notCsv) {
      return List.of();
    }
  }
}
