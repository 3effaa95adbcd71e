package io.topoplan.model.internal;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.primitives.Ints;
import io.topoplan.input.UsageException;
import io.topoplan.internal.SafeText;
import java.util.BitSet;
import java.util.StringJoiner;
import java.util.stream.IntStream;

/** Reads and writes numbers as Linux and Slurm list them. */
public final class RangeList {
  /** Every number is below this. */
  public static final int LIMIT = 65_536;

  private RangeList() {}

  /**
   * Returns the numbers of a list such as {@code 0-3,6}, or {@code 0-62:2} with a step. Blank text
   * has none.
   *
   * @throws UsageException if the text is no such list
   */
  public static BitSet parse(String list) {
    BitSet bits = new BitSet();
    if (!list.isBlank()) {
      for (String item : Splitter.on(',').trimResults().split(list)) {
        int dash = item.indexOf('-');
        int colon = dash < 0 ? -1 : item.indexOf(':', dash);
        int first = number(dash < 0 ? item : item.substring(0, dash), list);
        int last =
            dash < 0
                ? first
                : number(item.substring(dash + 1, colon < 0 ? item.length() : colon), list);
        int step = colon < 0 ? 1 : number(item.substring(colon + 1), list);
        checkUsage(first <= last, "the range '%s' runs backwards", item);
        checkUsage(step > 0, "the range '%s' has a step of 0", item);
        if (step == 1) {
          bits.set(first, last + 1);
        }
        for (int number = first; step > 1 && number <= last; number += step) {
          bits.set(number);
        }
      }
    }
    return bits;
  }

  private static int number(String digits, String list) {
    if (digits.isEmpty() || !CharMatcher.inRange('0', '9').matchesAllOf(digits)) {
      throw new UsageException(SafeText.quote(list) + " is not a list such as 0-3,8-11");
    }
    Integer number = Ints.tryParse(digits);
    if (number == null || number >= LIMIT) {
      throw new UsageException(
          Ascii.truncate(digits, 20, "...") + " is above the limit of " + (LIMIT - 1));
    }
    return number;
  }

  /** Returns the numbers in order, with runs folded, as in {@code 0-3,6}. */
  public static String of(IntStream numbers) {
    int[] sorted = numbers.sorted().distinct().toArray();
    StringJoiner ranges = new StringJoiner(",");
    for (int first = 0, last = 0; first < sorted.length; first = ++last) {
      while (last + 1 < sorted.length && sorted[last + 1] == sorted[last] + 1) {
        last++;
      }
      ranges.add(sorted[first] + (last == first ? "" : "-" + sorted[last]));
    }
    return ranges.toString();
  }
}
