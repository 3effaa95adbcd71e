package io.topoplan.plan.internal.gpu;

import com.google.common.primitives.ImmutableIntArray;
import io.topoplan.model.PathClass;
import io.topoplan.plan.Goal;
import io.topoplan.plan.internal.mapping.HostTraffic;
import java.util.BitSet;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * All that a choice of GPUs depends on, and so the key under which it is remembered. GPUs are
 * positions in a {@link GpuTable}. The sets must not be changed.
 *
 * @param freeCores the free cores of each {@linkplain GpuTable#locality locality}
 * @param acrossHosts whether the job's traffic also leaves the host through its NICs
 * @param traffic what the host's ranks send each other, if the GPUs are to serve that
 */
public record GpuQuery(
    int count,
    Goal goal,
    Optional<PathClass> floor,
    BitSet free,
    BitSet required,
    ImmutableIntArray freeCores,
    int coresPerGpu,
    boolean acrossHosts,
    Optional<HostTraffic> traffic) {
  /** Returns how many local cores these GPUs lack for {@link #coresPerGpu} each. */
  public long coreShortage(GpuTable gpus, int[] members) {
    long[] wanted = new long[gpus.size];
    for (int gpu : members) {
      wanted[gpus.locality[gpu]] += coresPerGpu;
    }
    long shortage = 0;
    for (int locality = 0; locality < wanted.length; locality++) {
      shortage += Math.max(0, wanted[locality] - freeCores.get(locality));
    }
    return shortage;
  }

  GpuQuery narrowedTo(BitSet among, BitSet including) {
    return new GpuQuery(
        count, goal, floor, among, including, freeCores, coresPerGpu, acrossHosts, traffic);
  }

  // Written out: linking a record's own would add to the start-up of every plan.
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof GpuQuery that
        && count == that.count
        && goal == that.goal
        && coresPerGpu == that.coresPerGpu
        && acrossHosts == that.acrossHosts
        && free.equals(that.free)
        && required.equals(that.required)
        && floor.equals(that.floor)
        && freeCores.equals(that.freeCores)
        && traffic.equals(that.traffic);
  }

  @Override
  public int hashCode() {
    int hash =
        ((free.hashCode() * 31 + required.hashCode()) * 31 + count) * 31 + goal.name().hashCode();
    return (hash * 31 + freeCores.hashCode()) * 31 + traffic.hashCode();
  }
}
