package io.topoplan.plan;

import io.topoplan.internal.RangeList;
import io.topoplan.model.DevicePath;
import java.util.List;

/** Phrases for reasons and refusals. */
final class Phrases {
  private Phrases() {}

  static String ranks(List<Integer> ranks) {
    return (ranks.size() == 1 ? "rank " : "ranks ")
        + RangeList.of(ranks.stream().mapToInt(Integer::intValue));
  }

  static String link(DevicePath path) {
    return path.label() + " (" + path.a() + "-" + path.b() + ")";
  }
}
