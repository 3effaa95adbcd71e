package io.topoplan.plan.internal.bandwidth;

/** Rings that fit together, all at one rate. */
final class Packing {
  /** The rate of each ring, in MB/s. */
  final int rate;

  final int rings;

  /** What they leave of each arc's capacity. */
  final int[] spare;

  final Reach farthest;

  Packing(int rate, int rings, int[] spare, Reach farthest) {
    this.rate = rate;
    this.rings = rings;
    this.spare = spare;
    this.farthest = farthest;
  }

  /** Returns the bus bandwidth, in MB/s. */
  int total() {
    return rate * rings;
  }
}
