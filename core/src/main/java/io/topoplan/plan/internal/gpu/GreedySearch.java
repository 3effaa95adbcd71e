package io.topoplan.plan.internal.gpu;

import io.topoplan.plan.Goal;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Grows a set from each GPU in turn, so that a search cut short by its budget has a good answer.
 */
final class GreedySearch {
  private static final long STEPS_PER_RING = 2_000;

  private final Objective objective;
  private Objective.@Nullable Candidate best;
  private int level;

  GreedySearch(Objective objective) {
    this.objective = objective;
    if (objective.required.length > 0) {
      consider(objective.required);
    } else {
      Arrays.stream(objective.free).forEach(seed -> consider(new int[] {seed}));
    }
  }

  /** Returns the best set, or null if none reached the floor. */
  Objective.@Nullable Candidate best() {
    return best;
  }

  /** Returns the weakest link of a ring through that set, where the goal ranks by it; else 0. */
  int level() {
    return level;
  }

  private void consider(int[] seed) {
    int[] members = grow(seed);
    if (members == null) {
      return;
    }
    Objective.Candidate candidate = objective.candidate(members);
    int[][] weight = objective.ringWeight;
    int weakest =
        objective.needsRing()
            ? Rings.weakest(weight, Rings.best(weight, candidate.members, STEPS_PER_RING))
            : 0;
    if (weakest == Objective.FORBIDDEN) {
      return;
    }
    int reached = objective.goal == Goal.COLLECTIVE ? weakest : 0;
    if (best == null || reached > level || (reached == level && candidate.compareTo(best) > 0)) {
      best = candidate;
      level = reached;
    }
  }

  private int @Nullable [] grow(int[] seed) {
    int[] members = Arrays.copyOf(seed, objective.count);
    long[] gain = new long[objective.gpus.size];
    boolean[] barred = new boolean[objective.gpus.size];
    for (int size = 0; size < members.length; size++) {
      int next = size < seed.length ? seed[size] : mostAttached(gain, barred);
      if (next < 0 || barred[next]) {
        return null;
      }
      members[size] = next;
      for (int other : objective.free) {
        gain[other] += objective.affinity(next, other);
        barred[other] |= other == next || !objective.compatible(next, other);
      }
    }
    return members;
  }

  private int mostAttached(long[] gain, boolean[] barred) {
    int next = -1;
    for (int gpu : objective.free) {
      if (!barred[gpu] && (next < 0 || gain[gpu] > gain[next])) {
        next = gpu;
      }
    }
    return next;
  }
}
