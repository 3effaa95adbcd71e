package io.topoplan.plan.internal.gpu;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Finds the best-scoring set of GPUs among those that have a ring of a given weight, by branch and
 * bound over the subsets in index order. It is exact unless the budget runs out.
 *
 * <p>A branch is cut when its affinity cannot reach the best so far, when a member can no longer
 * get two ring neighbours, and when it takes a GPU while leaving out an earlier twin.
 */
final class SubsetSearch {
  private final Objective objective;
  private final int level;
  private final Budget budget;
  private final int[] optional;
  private final int[] chosen;
  private final boolean[] isChosen;

  /** For each GPU, its affinity to all that are chosen. */
  private final long[] gain;

  /** For each GPU, the last places in {@link #optional} with a ring neighbour of it, or -1. */
  private final int[] lastNeighbour;

  private final int[] lastButOneNeighbour;
  private long bestPair = Long.MIN_VALUE;
  private Objective.@Nullable Candidate best;

  private SubsetSearch(
      Objective objective, int level, Budget budget, Objective.@Nullable Candidate start) {
    this.objective = objective;
    this.level = level;
    this.budget = budget;
    this.best = start;
    int size = objective.gpus.size;
    optional = objective.optional();
    chosen = new int[objective.count];
    isChosen = new boolean[size];
    gain = new long[size];
    lastNeighbour = new int[size];
    lastButOneNeighbour = new int[size];
    for (int gpu : objective.free) {
      lastNeighbour[gpu] = -1;
      lastButOneNeighbour[gpu] = -1;
      for (int place = 0; place < optional.length; place++) {
        if (optional[place] != gpu) {
          bestPair = Math.max(bestPair, objective.affinity(gpu, optional[place]));
          if (areNeighbours(gpu, optional[place])) {
            lastButOneNeighbour[gpu] = lastNeighbour[gpu];
            lastNeighbour[gpu] = place;
          }
        }
      }
    }
  }

  /** Returns the best set, or {@code start} if none beats it. */
  static Objective.@Nullable Candidate best(
      Objective objective, int level, Budget budget, Objective.@Nullable Candidate start) {
    SubsetSearch search = new SubsetSearch(objective, level, budget, start);
    long affinity = 0;
    int size = 0;
    for (int gpu : objective.required) {
      if (!search.fits(gpu, size)) {
        return start;
      }
      affinity += search.gain[gpu];
      search.add(gpu, size++);
    }
    search.extend(size, 0, affinity);
    return search.best;
  }

  private void extend(int size, int from, long affinity) {
    if (size == chosen.length) {
      consider(affinity);
      return;
    }
    if (best != null && affinity + mostToGain(chosen.length - size, from) < best.score.affinity()) {
      return;
    }
    int end = optional.length - (chosen.length - size);
    for (int place = from; place <= end && canCloseRing(size, place) && budget.spend(1); place++) {
      int gpu = optional[place];
      if (fits(gpu, size) && !skipsTwin(gpu)) {
        long extended = affinity + gain[gpu];
        add(gpu, size);
        extend(size + 1, place + 1, extended);
        remove(gpu);
      }
    }
  }

  private void consider(long affinity) {
    if (best != null && affinity < best.score.affinity()) {
      return;
    }
    // Scoring a set costs about as much as one step for each member.
    if (!budget.spend(chosen.length) || !canCloseRing(chosen.length, optional.length)) {
      return;
    }
    Objective.Candidate candidate = objective.candidate(chosen);
    if ((best == null || candidate.compareTo(best) > 0)
        && (!objective.needsRing()
            || Rings.find(objective.ringWeight, candidate.members, level, budget) != null)) {
      best = candidate;
    }
  }

  private long mostToGain(int missing, int from) {
    long bestGain = Long.MIN_VALUE;
    for (int place = from; place < optional.length; place++) {
      bestGain = Math.max(bestGain, gain[optional[place]]);
    }
    return missing * bestGain + (missing == 1 ? 0 : (long) missing * (missing - 1) / 2 * bestPair);
  }

  /**
   * Returns whether each member has enough neighbours among the members and from {@code from} on.
   */
  private boolean canCloseRing(int size, int from) {
    if (!objective.needsRing()) {
      return true;
    }
    int needed = Math.min(2, chosen.length - 1);
    for (int i = 0; i < size; i++) {
      int gpu = chosen[i];
      int neighbours =
          (lastNeighbour[gpu] >= from ? 1 : 0) + (lastButOneNeighbour[gpu] >= from ? 1 : 0);
      for (int j = 0; j < size && neighbours < needed; j++) {
        neighbours += j != i && areNeighbours(gpu, chosen[j]) ? 1 : 0;
      }
      if (neighbours < needed) {
        return false;
      }
    }
    return true;
  }

  private boolean areNeighbours(int a, int b) {
    return objective.ringWeight[a][b] >= level;
  }

  private boolean fits(int gpu, int size) {
    for (int i = 0; objective.hasFloor && i < size; i++) {
      if (!objective.compatible(gpu, chosen[i])) {
        return false;
      }
    }
    return true;
  }

  /**
   * Returns whether this GPU has an earlier twin that was left out. Swapping in the earlier twin
   * would give the same score with lower indexes.
   */
  private boolean skipsTwin(int gpu) {
    int[] earlierTwin = objective.gpus.earlierTwin;
    for (int twin = earlierTwin[gpu]; twin >= 0; twin = earlierTwin[twin]) {
      if (Arrays.binarySearch(optional, twin) >= 0) {
        return !isChosen[twin];
      }
    }
    return false;
  }

  private void add(int gpu, int slot) {
    chosen[slot] = gpu;
    isChosen[gpu] = true;
    for (int other : objective.free) {
      gain[other] += objective.affinity(gpu, other);
    }
  }

  private void remove(int gpu) {
    isChosen[gpu] = false;
    for (int other : objective.free) {
      gain[other] -= objective.affinity(gpu, other);
    }
  }
}
