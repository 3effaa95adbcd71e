package io.topoplan.plan.internal.bandwidth;

import com.google.common.primitives.Ints;
import io.topoplan.model.GpuGeneration;

/** The rates at which NCCL and RCCL run a ring, in MB/s. All the rings of a job run at one. */
final class RingRates {
  private static final int[] BEFORE_HOPPER = of(40, 30, 20, 18, 15, 12, 10, 9, 7, 6, 5, 4, 3);
  private static final int[] HOPPER = of(60, 50, 40, 30, 24, 20, 15, 12, 11, 6, 3);

  /** NCCL 2.27 stops at 18, and still runs where that does not fit. Hopper's rates fill in. */
  private static final int[] BLACKWELL =
      of(90, 80, 70, 60, 50, 40, 30, 24, 20, 19, 18, 15, 12, 11, 6, 3);

  private static final int[] AMD = of(48, 24, 20, 18, 15, 12, 10, 9, 7, 6, 5, 4, 3);
  private static final int[] CDNA4 = Ints.concat(new int[] {57_600}, AMD);
  private static final int[] BEFORE_HOPPER_ACROSS_HOSTS =
      of(48, 30, 28, 24, 20, 18, 15, 12, 10, 9, 7, 6, 5, 4, 3);
  private static final int[] HOPPER_ACROSS_HOSTS =
      of(48, 45, 42, 40, 30, 24, 22, 20, 17.5, 15, 12, 6, 3);
  private static final int[] BLACKWELL_ACROSS_HOSTS =
      Ints.concat(new int[] {96_000}, HOPPER_ACROSS_HOSTS);

  private RingRates() {}

  /** Returns the rates for a job whose oldest GPU is of this generation, fastest first. */
  static int[] of(GpuGeneration oldest, boolean acrossHosts) {
    return switch (oldest) {
      case HOPPER -> acrossHosts ? HOPPER_ACROSS_HOSTS : HOPPER;
      case BLACKWELL -> acrossHosts ? BLACKWELL_ACROSS_HOSTS : BLACKWELL;
      case CDNA1, CDNA2, CDNA3 -> AMD;
      case CDNA4 -> CDNA4;
      default -> acrossHosts ? BEFORE_HOPPER_ACROSS_HOSTS : BEFORE_HOPPER;
    };
  }

  /** Converts from GB/s, and goes on down for slow NICs and narrow risers. */
  private static int[] of(double... gigabytesPerSecond) {
    int[] rates = new int[gigabytesPerSecond.length];
    for (int i = 0; i < rates.length; i++) {
      rates[i] = (int) (1_000 * gigabytesPerSecond[i]);
    }
    return Ints.concat(rates, new int[] {2_400, 1_200, 600, 240, 120, 60, 24, 12, 6, 1});
  }
}
