package io.topoplan.plan.internal.bandwidth;

/** Rings that fit together, all at one rate. */
final class Packing {
  /** The rate of each ring, in MB/s. */
  final int rate;

  final int rings;

  /** What they leave of each arc's capacity. */
  final int[] spare;

  final Reach farthest;
  private final int total;

  Packing(int rate, int rings, int[] spare, Reach farthest) {
    this(rate, rings, spare, farthest, rate * rings);
  }

  private Packing(int rate, int rings, int[] spare, Reach farthest, int total) {
    this.total = total;
    this.rate = rate;
    this.rings = rings;
    this.spare = spare;
    this.farthest = farthest;
  }

  /** Returns the same rings at the rate that fills their fullest arc. */
  Packing filling(int[] capacities) {
    double fullest = 0;
    for (int arc = 0; arc < spare.length; arc++) {
      fullest = Math.max(fullest, 1 - (double) spare[arc] / capacities[arc]);
    }
    // Rounded, so that equal limits give equal figures.
    return new Packing(
        rate, rings, spare, farthest, 10 * (int) (rate * rings / fullest / 10 + 1e-6));
  }

  /** Returns the bus bandwidth, in MB/s. */
  int total() {
    return total;
  }
}
