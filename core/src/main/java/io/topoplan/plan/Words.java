package io.topoplan.plan;

import com.google.common.primitives.Ints;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import java.util.List;

/** Phrases for reasons and refusals. */
final class Words {
  private Words() {}

  static String count(long number, String noun) {
    return number + " " + noun + (number == 1 ? "" : "s");
  }

  static String isAre(int number) {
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
    return CpuSet.of(Ints.toArray(numbers)).toString();
  }
}
