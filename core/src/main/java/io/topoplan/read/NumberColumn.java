package io.topoplan.read;

import static com.google.common.base.Strings.nullToEmpty;
import static java.util.Objects.requireNonNull;

import com.google.common.primitives.Longs;
import io.topoplan.input.InputException;
import io.topoplan.internal.SafeText;
import java.math.BigDecimal;
import java.util.Collections;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads a column of numbers as a spreadsheet of any locale writes them.
 *
 * <p>{@code 1.500} is one and a half or fifteen hundred, so no cell is read alone. Every cell is
 * first {@linkplain #see seen}, and rules out the notations that cannot have produced it.
 */
final class NumberColumn {
  private static final int MAX_LENGTH = 40;

  /** A decimal mark. Thousands may be separated by the other mark, a blank or an apostrophe. */
  private enum Notation {
    POINT('.', ','),
    COMMA(',', '.');

    private final Pattern form;

    Notation(char decimal, char thousands) {
      String integer =
          "[+-]?(?:[1-9]\\d{0,2}([" + thousands + " '\u2019])\\d{3}(?:\\2\\d{3})*|\\d+)";
      form = Pattern.compile("(" + integer + ")(?:[" + decimal + "](\\d*))?([eE][+-]?\\d{1,2})?");
    }

    @Nullable BigDecimal parse(String cell) {
      Matcher number = form.matcher(cell);
      if (cell.length() > MAX_LENGTH || !number.matches()) {
        return null;
      }
      String integer = number.group(1).replace(nullToEmpty(number.group(2)), "");
      return new BigDecimal(
          integer + "." + nullToEmpty(number.group(3)) + nullToEmpty(number.group(4)));
    }
  }

  private record Cell(int line, String text) {}

  private final String source;
  private final String name;
  private final boolean whole;
  private final Set<Notation> possible = EnumSet.allOf(Notation.class);

  /** The cell that settled the notation. */
  private @Nullable Cell deciding;

  /** The first cell whose value depends on the notation. */
  private @Nullable Cell ambiguous;

  /** Starts a column. {@code whole} says that the column can hold no fractions. */
  NumberColumn(String source, String name, boolean whole) {
    this.source = source;
    this.name = name;
    this.whole = whole;
  }

  /**
   * Checks a cell, and rules out the notations that cannot have produced it. Returns whether it is
   * just digits.
   */
  boolean see(int line, String cell) throws InputException {
    if (cell.isEmpty()) {
      throw new InputException(source, line, "the column " + name + " is empty");
    }
    if (isPlain(cell)) {
      return true;
    }
    Map<Notation, BigDecimal> readings = new EnumMap<>(Notation.class);
    for (Notation notation : Notation.values()) {
      Optional.ofNullable(notation.parse(cell)).ifPresent(value -> readings.put(notation, value));
    }
    if (readings.isEmpty()) {
      throw error(line, cell, "is not a number");
    }
    readings.values().removeIf(value -> whole && hasFraction(value));
    if (readings.isEmpty()) {
      throw error(line, cell, "is not a whole number");
    }
    if (deciding != null && Collections.disjoint(possible, readings.keySet())) {
      String other = SafeText.quote(deciding.text()) + " on line " + deciding.line();
      throw error(line, cell, "has another decimal mark than " + other);
    }
    if (possible.retainAll(readings.keySet())) {
      deciding = new Cell(line, cell);
    }
    if (ambiguous == null && new TreeSet<>(readings.values()).size() > 1) {
      ambiguous = new Cell(line, cell);
    }
    return false;
  }

  /** Checks, once all cells have been seen, that each has only one value. */
  void checkSettled() throws InputException {
    if (possible.size() > 1 && ambiguous != null) {
      throw error(
          ambiguous.line(),
          ambiguous.text(),
          "is ambiguous: its mark may be a decimal or a thousands separator, and no other cell"
              + " tells; save plain whole numbers");
    }
  }

  /** Returns the value of a cell that was seen. */
  BigDecimal value(String cell) {
    return isPlain(cell)
        ? new BigDecimal(cell)
        : requireNonNull(possible.iterator().next().parse(cell));
  }

  private static boolean isPlain(String cell) {
    return Longs.tryParse(cell) != null;
  }

  static boolean hasFraction(BigDecimal number) {
    return number.stripTrailingZeros().scale() > 0;
  }

  InputException error(int line, String cell, String fault) {
    return new InputException(
        source, line, SafeText.quote(cell) + " in the column " + name + " " + fault);
  }
}
