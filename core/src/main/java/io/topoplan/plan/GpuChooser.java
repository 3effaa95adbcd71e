package io.topoplan.plan;

import static io.topoplan.input.UsageException.checkUsage;

import io.topoplan.internal.Plurals;
import io.topoplan.model.internal.DeviceNumbers;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Answers a request for GPUs with the search that suits it. */
final class GpuChooser {
  /** What a search came to. {@code best} is null if no set reached the floor. */
  private record Outcome(Objective.@Nullable Candidate best, boolean proved) {}

  private final GpuTable gpus;
  private final CoreMap cores;
  private final long steps;
  private final @Nullable QuickChooser quick;

  GpuChooser(GpuTable gpus, CoreMap cores, long steps) {
    this.gpus = gpus;
    this.cores = cores;
    this.steps = steps;
    this.quick = gpus.size <= SmallNode.MAX_GPUS ? new QuickChooser(gpus, cores) : null;
  }

  Selection choose(GpuRequest request) {
    GpuChoice choice = quick == null ? null : quick.choose(request);
    return choice != null ? choice : chooseOnAnyNode(request);
  }

  private Selection chooseOnAnyNode(GpuRequest request) {
    int count = request.count();
    int[] free = gpus.free(request.freeGpus());
    int[] required = gpus.positions(request.requiredGpus());
    checkUsage(
        required.length <= count,
        "%s GPUs must be included, but the job has only %s",
        required.length,
        count);
    int[] freeCores = cores.freeCoresByLocality(request.freeCpus());
    if (free.length < count) {
      return tooFewGpus(count, free.length);
    }
    int[] busy =
        Arrays.stream(required).filter(gpu -> Arrays.binarySearch(free, gpu) < 0).toArray();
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
    Objective objective = new Objective(gpus, request, free, required, freeCores);
    Outcome outcome = search(objective);
    if (outcome.best() == null) {
      return Refusal.of(
          Refusal.Cause.BELOW_FLOOR,
          count,
          free.length,
          "no "
              + count
              + " of the "
              + free.length
              + " free GPUs "
              + (required.length == 0
                  ? ""
                  : "that include " + DeviceNumbers.gpus(gpus.ids(required)) + " ")
              + (outcome.proved() ? "have " : "were found, within the step budget, to have ")
              + (request.goal() == Goal.PAIRWISE ? "all their paths" : "a ring")
              + " on "
              + request.floor().orElseThrow()
              + " or better");
    }
    return describe(objective.ringWeight, outcome.best().members, outcome.proved());
  }

  Refusal tooFewGpus(long count, int free) {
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

  /** Returns the choice that takes exactly these GPUs. */
  GpuChoice describe(int[][] weight, int[] members, boolean optimal) {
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

  /** The first level, from the top, at which some set has a ring decides the first criterion. */
  private static Outcome exact(Objective objective, int[] levels) {
    Objective.Candidate best = null;
    for (int i = levels.length - 1;
        best == null && i >= 0 && levels[i] != Objective.FORBIDDEN;
        i--) {
      best = SubsetSearch.best(objective, levels[i], Budget.unlimited(), null);
    }
    return new Outcome(best, true);
  }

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
