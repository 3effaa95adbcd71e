package io.topoplan.model.internal;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import com.google.common.primitives.Longs;
import io.topoplan.input.UsageException;
import io.topoplan.internal.SafeText;
import io.topoplan.model.CpuSet;
import java.util.List;
import java.util.stream.IntStream;

/** Reads the masks of the kernel and of hwloc: 32-bit hex words, highest first, between commas. */
public final class CpuMasks {
  private CpuMasks() {}

  /**
   * Returns the CPUs of a mask. hwloc may leave a zero word empty.
   *
   * @throws IllegalArgumentException if it is no mask
   */
  public static CpuSet parse(String mask) {
    checkUsage(
        CharMatcher.is(',').countIn(mask) < CpuSet.LIMIT / Integer.SIZE,
        "a mask has more than %s CPUs",
        CpuSet.LIMIT);
    List<String> words = Lists.reverse(Splitter.on(',').trimResults().splitToList(mask));
    IntStream.Builder cpus = IntStream.builder();
    for (int i = 0; i < words.size(); i++) {
      String digits = words.get(i).replace("0x", "");
      // hwloc's way to say "and all higher CPUs", none of which exist.
      if (!digits.isEmpty() && !digits.equals("f...f")) {
        Long word = digits.length() > 8 ? null : Longs.tryParse(digits, 16);
        if (word == null || word < 0) {
          throw new UsageException(SafeText.quote(mask) + " is not a CPU mask");
        }
        for (long bits = word; bits != 0; bits &= bits - 1) {
          cpus.add(i * Integer.SIZE + Long.numberOfTrailingZeros(bits));
        }
      }
    }
    return CpuSet.of(cpus.build().toArray());
  }
}
