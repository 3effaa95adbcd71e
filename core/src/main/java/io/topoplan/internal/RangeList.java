package io.topoplan.internal;

import com.google.common.base.Splitter;
import com.google.common.collect.DiscreteDomain;
import com.google.common.collect.ImmutableRangeSet;
import com.google.common.collect.Range;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Reads and writes numbers as Linux and Slurm list them. */
public final class RangeList {
  private static final Pattern ITEM = Pattern.compile("(\\d{1,5})(?:-(\\d{1,5}))?");

  private RangeList() {}

  /**
   * Returns the numbers of a list such as {@code 0-3,6} in order, or nothing if the text is no such
   * list. The set stores only the ranges, so a wide one costs no memory.
   */
  public static Optional<Set<Integer>> parse(String list) {
    List<Range<Integer>> ranges = new ArrayList<>();
    for (String item : Splitter.on(',').split(list)) {
      Matcher range = ITEM.matcher(item);
      if (!range.matches()) {
        return Optional.empty();
      }
      int first = Integer.parseInt(range.group(1));
      int last = range.group(2) == null ? first : Integer.parseInt(range.group(2));
      if (last < first) {
        return Optional.empty();
      }
      ranges.add(Range.closed(first, last));
    }
    return Optional.of(ImmutableRangeSet.unionOf(ranges).asSet(DiscreteDomain.integers()));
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
