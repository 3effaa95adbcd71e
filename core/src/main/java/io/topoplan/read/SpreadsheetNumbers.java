package io.topoplan.read;

import static java.util.Objects.requireNonNullElse;

import java.math.BigDecimal;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Numbers as spreadsheets of any locale write them. */
final class SpreadsheetNumbers {
  private static final int LONGEST = 40;

  /** Bytes and ranks are whole, so a mark before three digits parts thousands, whichever it is. */
  private static final Pattern GROUPED =
      Pattern.compile(
          "([+-]?[1-9]\\d{0,2}([,.'\u2019"
              + " \u00a0\u202f])\\d{3}(?:\\2\\d{3})*)(?:(?!\\2)[.,](\\d+))?");

  private static final Pattern PLAIN =
      Pattern.compile("[+-]?\\d+(?:[.,]\\d*)?(?:[eE][+-]?\\d{1,2})?");

  private SpreadsheetNumbers() {}

  static @Nullable BigDecimal parse(String cell) {
    if (cell.length() > LONGEST) {
      return null;
    }
    Matcher grouped = GROUPED.matcher(cell);
    if (grouped.matches()) {
      return new BigDecimal(
          grouped.group(1).replace(grouped.group(2), "")
              + "."
              + requireNonNullElse(grouped.group(3), "0"));
    }
    return PLAIN.matcher(cell).matches() ? new BigDecimal(cell.replace(',', '.')) : null;
  }
}
