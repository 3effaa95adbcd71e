package io.topoplan.plan.internal.gpu;

import com.google.auto.value.AutoValue;
import com.google.common.primitives.ImmutableIntArray;
import io.topoplan.model.PathClass;
import io.topoplan.plan.Goal;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * All that a choice of GPUs depends on, and so the key under which it is remembered. GPUs are
 * positions in a {@link GpuTable}. The sets must not be changed.
 */
@AutoValue
public abstract class GpuQuery {
  public static GpuQuery of(
      int count,
      Goal goal,
      @Nullable PathClass floor,
      BitSet free,
      BitSet required,
      ImmutableIntArray freeCores,
      int coresPerGpu) {
    return new AutoValue_GpuQuery(
        count, goal, Optional.ofNullable(floor), free, required, freeCores, coresPerGpu);
  }

  abstract int count();

  abstract Goal goal();

  abstract Optional<PathClass> floor();

  abstract BitSet free();

  abstract BitSet required();

  /** Returns the free cores of each {@linkplain GpuTable#locality locality}. */
  abstract ImmutableIntArray freeCores();

  abstract int coresPerGpu();

  /** Returns how many local cores these GPUs lack for {@link #coresPerGpu} each. */
  public final long coreShortage(GpuTable gpus, int[] members) {
    long[] wanted = new long[gpus.size];
    Arrays.stream(members).forEach(gpu -> wanted[gpus.locality[gpu]] += coresPerGpu());
    long shortage = 0;
    for (int locality = 0; locality < wanted.length; locality++) {
      shortage += Math.max(0, wanted[locality] - freeCores().get(locality));
    }
    return shortage;
  }
}
