package io.topoplan.plan.internal.mapping;

import org.jspecify.annotations.Nullable;

/**
 * Decides into how many slabs to cut a box of a {@link Lattice} along each axis, to get some parts.
 */
final class GridSplit {
  /**
   * A cut that does not fall between two planes has a step in it, and costs about this much more.
   */
  private static final double STEP_PENALTY = 1.1;

  private final Lattice.Axis[] axes;
  private final double[] extent;
  private final int[] tile;
  private final int[] trial;
  private int @Nullable [] best;
  private double bestLoss = Double.MAX_VALUE;

  GridSplit(Lattice.Axis[] axes, double[] extent, int[] tile) {
    this.axes = axes;
    this.extent = extent;
    this.tile = tile;
    this.trial = new int[axes.length];
  }

  private double loss(int axis, int slabs) {
    return axes[axis].keptIn(extent[axis]) - axes[axis].keptIn(extent[axis] / slabs);
  }

  private int most(int axis) {
    return (int) Math.ceil(extent[axis] / tile[axis] - 0.01);
  }

  /** Returns the best counts whose product is the number of parts, if the box has room for any. */
  int @Nullable [] exact(int parts) {
    factorise(0, parts, 0);
    return best;
  }

  private void factorise(int axis, int parts, double loss) {
    if (loss >= bestLoss) {
      return;
    }
    if (axis == axes.length) {
      best = trial.clone();
      bestLoss = loss;
      return;
    }
    int planes = most(axis);
    for (int slabs = axis == axes.length - 1 ? parts : 1;
        slabs <= Math.min(parts, planes);
        slabs++) {
      if (parts % slabs == 0) {
        trial[axis] = slabs;
        factorise(
            axis + 1,
            parts / slabs,
            loss + loss(axis, slabs) * (planes % slabs == 0 ? 1 : STEP_PENALTY));
      }
    }
  }

  /**
   * Returns counts that give parts near the ideal shape, and at least so many where there is room.
   */
  int[] rounded(int parts) {
    int[] slabs = Bisector.ones(axes.length);
    for (long product = 1; product < parts; ) {
      int cheapest = -1;
      double lowest = Double.MAX_VALUE;
      for (int axis = 0; axis < axes.length; axis++) {
        int now = slabs[axis];
        double price = (loss(axis, now + 1) - loss(axis, now)) * (now + 0.5);
        if (now < most(axis) && price < lowest) {
          cheapest = axis;
          lowest = price;
        }
      }
      if (cheapest < 0) {
        break;
      }
      product = product / slabs[cheapest] * (slabs[cheapest] + 1);
      slabs[cheapest]++;
    }
    return slabs;
  }
}
