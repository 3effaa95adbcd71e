package io.topoplan.plan.internal.gpu;

import com.google.common.math.IntMath;
import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import java.util.Arrays;
import java.util.List;
import java.util.PriorityQueue;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Finds the best set of GPUs by some costly {@linkplain Criterion criteria} in order, and then by
 * the {@link Objective}'s score.
 *
 * <p>Each set waits in a queue under the bounds of its criteria. The set at the head has one bound
 * replaced by its value, and queues again. The first to reach the head with only values is the
 * best. With up to 16 free GPUs, or as many sets as those have, all sets compete. With more, it
 * swaps one GPU at a time from a given start for as long as that gains, within the step budget.
 */
final class BestFirstSearch {
  /** The number of ways to choose 8 of 16. */
  private static final int MAX_SETS = 12_870;

  /** What one value costs, in steps. */
  private static final int STEPS_PER_VALUE = 2_000;

  /** A set with its values, of which all but the first few are still bounds. */
  private static final class Entry implements Comparable<Entry> {
    final Objective.Candidate set;
    final long[] values;
    int exact;

    Entry(Objective.Candidate set, long[] values) {
      this.set = set;
      this.values = values;
    }

    @Override
    public int compareTo(Entry other) {
      int byValues = Arrays.compare(other.values, values);
      return byValues != 0 ? byValues : other.set.compareTo(set);
    }
  }

  private final Objective objective;
  private final List<Criterion> criteria;
  private final Predicate<int[]> mayWin;
  private final int[] optional;
  private final Budget budget;
  private final PriorityQueue<Entry> queue = new PriorityQueue<>();

  /** Prepares a search among the sets that pass a quick test. */
  BestFirstSearch(
      Objective objective, List<Criterion> criteria, Predicate<int[]> mayWin, long steps) {
    this.objective = objective;
    this.criteria = criteria;
    this.mayWin = mayWin;
    this.optional = objective.optional();
    this.budget = triesAllSets() ? Budget.unlimited() : new Budget(steps);
  }

  boolean triesAllSets() {
    return IntMath.binomial(optional.length, objective.count - objective.required.length)
        <= MAX_SETS;
  }

  /** Returns the best set, which may be {@code start}, or null if the criteria reject all. */
  Objective.@Nullable Candidate best(int[] start) {
    add(start);
    if (triesAllSets()) {
      addAll(Arrays.copyOf(objective.required, objective.count), objective.required.length, 0);
      return head();
    }
    Objective.Candidate best = head();
    for (int[] from = start; ; ) {
      addSwaps(from);
      Objective.Candidate next = head();
      if (next == null || (best != null && Arrays.equals(next.members, best.members))) {
        return best;
      }
      best = next;
      from = next.members;
    }
  }

  private void addAll(int[] set, int size, int from) {
    if (size == set.length) {
      addIfItMayWin(set.clone());
      return;
    }
    for (int place = from; place <= optional.length - (set.length - size); place++) {
      set[size] = optional[place];
      addAll(set, size + 1, place + 1);
    }
  }

  private void addSwaps(int[] set) {
    for (int out = 0; out < set.length; out++) {
      for (int in : optional) {
        if (!objective.isRequired(set[out])
            && !Ints.contains(set, in)
            && budget.spend(set.length)) {
          int[] swapped = set.clone();
          swapped[out] = in;
          addIfItMayWin(swapped);
        }
      }
    }
  }

  private void addIfItMayWin(int[] set) {
    Arrays.sort(set);
    if (mayWin.test(set)) {
      add(set);
    }
  }

  private void add(int[] set) {
    long[] bounds = new long[criteria.size()];
    for (int i = 0; i < bounds.length; i++) {
      bounds[i] = criteria.get(i).bound(set);
    }
    if (!Longs.contains(bounds, Criterion.REJECTED)) {
      queue.add(new Entry(objective.candidate(set), bounds));
    }
  }

  /** Refines the queue until its head has only values, and returns that set. It stays queued. */
  private Objective.@Nullable Candidate head() {
    for (Entry entry = queue.peek(); entry != null; entry = queue.peek()) {
      if (entry.exact == criteria.size()) {
        return entry.set;
      }
      queue.remove();
      // A set that has been begun is finished, and so is the last, even if the budget is spent.
      if (entry.exact > 0 || budget.spend(STEPS_PER_VALUE) || queue.isEmpty()) {
        long value = criteria.get(entry.exact).value(entry.set.members);
        entry.values[entry.exact++] = value;
        if (value != Criterion.REJECTED) {
          queue.add(entry);
        }
      }
    }
    return null;
  }
}
