package io.topoplan.plan.internal.gpu;

import static io.topoplan.input.UsageException.checkUsage;

import io.topoplan.internal.Plurals;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.plan.Goal;
import io.topoplan.plan.GpuChoice;
import io.topoplan.plan.Refusal;
import io.topoplan.plan.Selection;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Finds the best set of GPUs on one kind of node, and remembers recent answers. Thread-safe. */
public final class GpuChooser {
  /** Enough for every count of every set of free GPUs on a node of eight, for two goals. */
  private static final int MAX_REMEMBERED = 4_096;

  /** The result of a search. {@code best} is null if no set reached the floor. */
  private record Outcome(Objective.@Nullable Candidate best, boolean proved) {}

  private final GpuTable gpus;
  private final long steps;
  private final Map<GpuQuery, Selection> memo = new ConcurrentHashMap<>();

  public GpuChooser(GpuTable gpus, long steps) {
    this.gpus = gpus;
    this.steps = steps;
  }

  public Selection choose(GpuQuery query) {
    Selection selection = memo.get(query);
    if (selection == null) {
      selection = answer(query);
      // Starting afresh keeps lookups free of the bookkeeping that eviction would need.
      if (memo.size() >= MAX_REMEMBERED) {
        memo.clear();
      }
      memo.put(query, selection);
    }
    return selection;
  }

  private Selection answer(GpuQuery query) {
    int count = query.count();
    int[] free = query.free().stream().toArray();
    int[] required = query.required().stream().toArray();
    checkIncludes(count, required.length);
    if (free.length < count) {
      return tooFewGpus(count, free.length);
    }
    int[] busy = Arrays.stream(required).filter(gpu -> !query.free().get(gpu)).toArray();
    if (busy.length > 0) {
      return Refusal.of(
          Refusal.Cause.REQUIRED_GPU_BUSY,
          required.length,
          required.length - busy.length,
          DeviceNumbers.gpus(gpus.ids(busy))
              + " must be included, but "
              + Plurals.isAre(busy.length)
              + " not free");
    }
    Objective objective = new Objective(gpus, query);
    Outcome outcome = search(objective);
    if (outcome.best() == null) {
      String message =
          "no %s of the %s free GPUs %s%s %s on %s or better"
              .formatted(
                  count,
                  free.length,
                  required.length == 0
                      ? ""
                      : "that include " + DeviceNumbers.gpus(gpus.ids(required)) + " ",
                  outcome.proved() ? "have" : "were found, within the step budget, to have",
                  query.goal() == Goal.PAIRWISE ? "all their paths" : "a ring",
                  query.floor().orElseThrow());
      return Refusal.of(Refusal.Cause.BELOW_FLOOR, count, free.length, message);
    }
    return describe(objective.ringWeight, outcome.best().members, outcome.proved());
  }

  /** Checks that a job of so many GPUs can include those that it requires. */
  public static void checkIncludes(long count, int required) {
    checkUsage(
        required <= count, "%s GPUs must be included, but the job has only %s", required, count);
  }

  public Refusal tooFewGpus(long count, int free) {
    String supply =
        gpus.size == 0
            ? "the sources show none"
            : free + " of the node's " + gpus.size + " " + Plurals.isAre(free) + " free";
    return Refusal.of(
        Refusal.Cause.TOO_FEW_GPUS,
        count,
        free,
        "the job needs " + Plurals.count(count, "GPU") + ", but " + supply);
  }

  /** Returns the choice that just takes the first free GPUs, which plans are compared with. */
  public GpuChoice first(BitSet free, int count) {
    return describe(gpus.weight, free.stream().limit(count).toArray(), false);
  }

  private GpuChoice describe(int[][] weight, int[] members, boolean optimal) {
    return gpus.choice(
        members, Rings.best(weight, members, steps), gpus.weightSum(members), optimal);
  }

  private Outcome search(Objective objective) {
    if (objective.free.length == objective.count && !objective.hasFloor) {
      return new Outcome(objective.candidate(objective.free), true);
    }
    int[] levels = Rings.levels(objective.ringWeight, objective.free);
    if (levels.length == 1 && levels[0] != Objective.FORBIDDEN) {
      return new Outcome(UniformSearch.best(objective), true);
    }
    if (objective.goal != Goal.COLLECTIVE || objective.count == 1) {
      levels = new int[] {0};
    }
    return objective.free.length <= Rings.MAX_EXACT
        ? exact(objective, levels)
        : budgeted(objective, levels);
  }

  /** Tries each weight of weakest link from the top. The first at which a set has a ring wins. */
  private static Outcome exact(Objective objective, int[] levels) {
    Objective.Candidate best = null;
    for (int i = levels.length - 1;
        best == null && i >= 0 && levels[i] != Objective.FORBIDDEN;
        i--) {
      best = SubsetSearch.best(objective, levels[i], Budget.unlimited(), null);
    }
    return new Outcome(best, true);
  }

  /** Does the same within the step budget, starting from a greedy answer. */
  private Outcome budgeted(Objective objective, int[] levels) {
    GreedySearch greedy = new GreedySearch(objective);
    long left = steps;
    boolean proved = true;
    for (int i = levels.length - 1; i >= 0 && levels[i] >= greedy.level(); i--) {
      // A level that has no ring can eat any budget, so each leaves half for those below.
      boolean last = levels[i] == greedy.level() || i == 0;
      long share = last ? left : left / 2;
      Budget budget = new Budget(share);
      Objective.Candidate best =
          SubsetSearch.best(
              objective, levels[i], budget, levels[i] == greedy.level() ? greedy.best() : null);
      left -= share - budget.left();
      proved &= !budget.exhausted();
      if (best != null) {
        return new Outcome(best, proved);
      }
    }
    return new Outcome(greedy.best(), proved);
  }
}
