package io.topoplan.plan;

import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import java.util.List;
import java.util.StringJoiner;

/** Phrases for reasons and refusals. */
final class Words {
  private Words() {}

  static String count(long number, String noun) {
    return number + " " + noun + (number == 1 ? "" : "s");
  }

  static String isAre(long number) {
    return number == 1 ? "is" : "are";
  }

  /** Returns the indexes as {@code --free-gpus} takes them. */
  static String list(List<GpuId> gpus) {
    return ranges(gpus.stream().map(GpuId::index).toList());
  }

  static String gpus(List<GpuId> gpus) {
    return (gpus.size() == 1 ? "GPU " : "GPUs ") + list(gpus);
  }

  static String ranks(List<Integer> ranks) {
    return (ranks.size() == 1 ? "rank " : "ranks ") + ranges(ranks);
  }

  static String link(DevicePath path) {
    return path.label() + " (" + path.a() + "-" + path.b() + ")";
  }

  private static String ranges(List<Integer> numbers) {
    // Not a CpuSet, whose numbers end far below a large job's ranks.
    int[] sorted = numbers.stream().mapToInt(Integer::intValue).sorted().distinct().toArray();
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
