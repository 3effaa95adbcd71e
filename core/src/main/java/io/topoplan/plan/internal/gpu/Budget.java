package io.topoplan.plan.internal.gpu;

/** Counts a search's steps. Steps, unlike time, make the same input give the same answer. */
final class Budget {
  private long left;
  private boolean exhausted;

  Budget(long steps) {
    left = steps;
  }

  static Budget unlimited() {
    return new Budget(Long.MAX_VALUE);
  }

  /** Takes steps, and returns false if there were not that many. */
  boolean spend(int steps) {
    exhausted |= left < steps;
    left = Math.max(0, left - steps);
    return !exhausted;
  }

  /** Returns whether some work was refused, so that the search proved nothing. */
  boolean exhausted() {
    return exhausted;
  }

  long left() {
    return left;
  }
}
