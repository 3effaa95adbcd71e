package io.topoplan.read.internal.merge;

import static java.util.Comparator.comparing;

import io.topoplan.read.internal.facts.Facts;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Orders sources by trust, and picks a fact from the most trusted one that has it. */
final class Trust {
  /** Most trusted first, and the same whatever order the sources were given in. */
  static final Comparator<Facts> ORDER =
      comparing((Facts facts) -> facts.format)
          .thenComparing(facts -> facts.label)
          .thenComparing(facts -> facts.source)
          .thenComparingInt(facts -> facts.line);

  private Trust() {}

  /** Returns the fact from the first of the items that has it. */
  static <S, T> @Nullable T first(List<S> items, Function<S, @Nullable T> fact) {
    for (S item : items) {
      T value = fact.apply(item);
      if (value != null) {
        return value;
      }
    }
    return null;
  }

  /** Returns the first of the items that passes the test, or null. */
  static <S> @Nullable S firstWhere(List<S> items, Predicate<S> test) {
    return first(items, item -> test.test(item) ? item : null);
  }
}
