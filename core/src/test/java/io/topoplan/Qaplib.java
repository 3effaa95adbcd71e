package io.topoplan;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import io.topoplan.plan.internal.mapping.QuadraticAssignment;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;

/** An instance from QAPLIB with its proven optimum, which counts each pair from both ends. */
public record Qaplib(String name, int size, long optimum, QuadraticAssignment problem) {
  public static List<Qaplib> all() {
    return Fixtures.text(Fixtures.corpus("qaplib/SOURCES.tsv"))
        .lines()
        .skip(1)
        .map(line -> read(Splitter.on('\t').splitToList(line)))
        .toList();
  }

  private static Qaplib read(List<String> row) {
    Iterator<Integer> numbers =
        Splitter.on(CharMatcher.whitespace())
            .omitEmptyStrings()
            .splitToStream(Fixtures.text(Fixtures.corpus("qaplib/" + row.get(0))))
            .map(Integer::valueOf)
            .iterator();
    int size = numbers.next();
    long[][] flow = new long[size][size];
    int[][] cost = new int[size][size];
    Arrays.stream(flow).forEach(line -> Arrays.setAll(line, unused -> numbers.next()));
    Arrays.stream(cost).forEach(line -> Arrays.setAll(line, unused -> numbers.next()));
    return new Qaplib(
        row.get(0), size, Long.parseLong(row.get(2)), new QuadraticAssignment(flow, cost));
  }

  /** Solves it just as the ranks of a one-host job are mapped. */
  public QuadraticAssignment.Solution solve() {
    return problem.solve(IntStream.range(0, size).toArray(), 1);
  }

  @Override
  public String toString() {
    return name;
  }
}
