package io.topoplan.plan.internal.hosts;

import com.google.common.collect.ComparisonChain;
import org.jspecify.annotations.Nullable;

/**
 * How well a host suits some ranks: the one statement of the order of the criteria. Lower is
 * better.
 *
 * <p>What would slow the job comes first, then what keeps room for large jobs, and only then the
 * rest of the bandwidth. With bandwidth first, small jobs break up every idle host of the best
 * kind.
 *
 * @param missingCores how many cores the ranks would lack near their GPUs
 * @param breaksBlock whether the host is in an idle NVLink domain
 */
record HostScore(OfGpus gpus, long missingCores, boolean breaksBlock, int freeUnderSwitch, int host)
    implements Comparable<HostScore> {
  /**
   * The criteria that depend only on which GPUs are free.
   *
   * @param poorLinks whether the GPUs are much slower than an idle host of the kind would give
   * @param breaksHost whether the host is idle, and the ranks do not fill it
   */
  record OfGpus(
      long trafficCost,
      boolean poorLinks,
      boolean breaksHost,
      int quality,
      long weightSum,
      int free) {}

  /** Returns a score that no host with such GPUs can beat. */
  static HostScore bound(OfGpus gpus) {
    return new HostScore(gpus, 0, false, 0, 0);
  }

  @Override
  public int compareTo(HostScore other) {
    return ComparisonChain.start()
        .compare(gpus.trafficCost, other.gpus.trafficCost)
        .compareFalseFirst(gpus.poorLinks, other.gpus.poorLinks)
        .compare(missingCores, other.missingCores)
        .compareFalseFirst(breaksBlock, other.breaksBlock)
        .compareFalseFirst(gpus.breaksHost, other.gpus.breaksHost)
        .compare(other.gpus.quality, gpus.quality)
        .compare(other.gpus.weightSum, gpus.weightSum)
        .compare(gpus.free, other.gpus.free)
        .compare(freeUnderSwitch, other.freeUnderSwitch)
        .compare(host, other.host)
        .result();
  }

  boolean beats(@Nullable HostScore other) {
    return other == null || compareTo(other) < 0;
  }
}
