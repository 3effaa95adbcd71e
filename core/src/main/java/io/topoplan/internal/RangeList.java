package io.topoplan.internal;

import java.util.StringJoiner;
import java.util.stream.IntStream;

/** Writes numbers as Linux and Slurm list them. */
public final class RangeList {
  private RangeList() {}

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
