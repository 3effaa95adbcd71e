package io.topoplan.plan.internal.gpu;

import io.topoplan.model.PathClass;
import io.topoplan.plan.internal.bandwidth.RingModel;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A measure of a set of GPUs that takes long to find, with a bound that does not. Higher is better.
 * Sets are ascending positions.
 */
interface Criterion {
  /** The value of a set that cannot be chosen. */
  long REJECTED = Long.MIN_VALUE;

  /** Returns a value that the set cannot exceed. */
  long bound(int[] set);

  long value(int[] set);

  /** The predicted bandwidth. */
  record Bandwidth(RingModel model) implements Criterion {
    @Override
    public long bound(int[] set) {
      return model.bound(set);
    }

    @Override
    public long value(int[] set) {
      return model.rate(set);
    }
  }

  /** The weakest link of the best ring. It rejects a set that has no ring above the floor. */
  record WeakestLink(Objective objective, long steps) implements Criterion {
    /** A ring takes two links of each GPU, so it is no better than anyone's second best. */
    @Override
    public long bound(int[] set) {
      int least = Integer.MAX_VALUE;
      for (int gpu : set) {
        int best = Objective.FORBIDDEN;
        int second = Objective.FORBIDDEN;
        for (int other : set) {
          int weight = other == gpu ? Objective.FORBIDDEN : objective.ringWeight[gpu][other];
          second = Math.max(second, Math.min(best, weight));
          best = Math.max(best, weight);
        }
        least = Math.min(least, set.length == 2 ? best : second);
      }
      return orRejected(least);
    }

    @Override
    public long value(int[] set) {
      return orRejected(
          Rings.weakest(objective.ringWeight, Rings.best(objective.ringWeight, set, steps)));
    }

    private static long orRejected(int weight) {
      return weight == Objective.FORBIDDEN ? REJECTED : weight;
    }
  }

  /**
   * How well the GPUs of the worst-off rank are joined. It rejects a rank with no ring above the
   * floor.
   */
  record OwnGpus(GpuTable gpus, int ranks, @Nullable PathClass floor) implements Criterion {
    @Override
    public long bound(int[] set) {
      return Long.MAX_VALUE;
    }

    @Override
    public long value(int[] set) {
      List<int[]> groups = Slots.divide(gpus, set, ranks);
      int[][] allowed = Objective.aboveFloor(gpus, floor);
      return groups.stream()
              .anyMatch(own -> Rings.find(allowed, own, 0, Budget.unlimited()) == null)
          ? REJECTED
          : RankGroups.leastWeight(gpus, groups);
    }
  }
}
