package io.topoplan.model;

import static com.google.common.base.Preconditions.checkArgument;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A GPU's position in nvidia-smi order, which need not match its CUDA ordinal or device minor.
 *
 * @param index the number in {@code GPU0}
 */
public record GpuId(int index) implements DeviceId {
  /** Checks that the index is not negative. */
  public GpuId {
    checkArgument(index >= 0, "GPU index must not be negative: %s", index);
  }

  /** Returns the GPUs with these indexes, in the order given. */
  public static List<GpuId> listOf(int... indexes) {
    return Arrays.stream(indexes).mapToObj(GpuId::new).toList();
  }

  // Written out, since linking a record's own costs a short-lived process tens of milliseconds.
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof GpuId that && index == that.index;
  }

  @Override
  public int hashCode() {
    return index;
  }

  @Override
  public String toString() {
    return "GPU" + index;
  }
}
