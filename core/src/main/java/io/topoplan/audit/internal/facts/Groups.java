package io.topoplan.audit.internal.facts;

import static java.util.stream.Collectors.groupingBy;

import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Groups items in the order in which they come, so that findings have a stable order. */
public final class Groups {
  private Groups() {}

  public static <T> Collection<List<T>> by(Stream<T> items, Function<T, ?> key) {
    return items.collect(groupingBy(key, LinkedHashMap::new, Collectors.toList())).values();
  }
}
