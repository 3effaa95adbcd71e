package io.topoplan.plan.internal.gpu;

import io.topoplan.model.PathClass;
import io.topoplan.plan.Goal;
import io.topoplan.plan.internal.bandwidth.BandwidthModel;
import io.topoplan.plan.internal.bandwidth.RingModel;
import io.topoplan.plan.internal.mapping.HostTraffic;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Answers one query. It first finds the best set by path weights alone, which takes microseconds.
 * For the collective goal, it then looks for one that serves the traffic better, or has more
 * bandwidth.
 */
final class SetSearch {
  /** A branch of a search for a mapping takes about as long as this many steps. */
  private static final int STEPS_PER_BRANCH = 5;

  /** The result of a search. {@code best} is null if no set reached the floor. */
  record Outcome(Objective.@Nullable Candidate best, boolean proved) {}

  private final Objective objective;
  private final GpuQuery query;
  private final @Nullable BandwidthModel bandwidth;
  private final long steps;

  SetSearch(Objective objective, GpuQuery query, @Nullable BandwidthModel bandwidth, long steps) {
    this.objective = objective;
    this.query = query;
    this.bandwidth = bandwidth;
    this.steps = steps;
  }

  Outcome run() {
    Outcome byWeights = byWeights();
    boolean hasChoice = objective.free.length > objective.count;
    if (byWeights.best() == null
        || objective.goal != Goal.COLLECTIVE
        || (!hasChoice && (query.traffic().isEmpty() || query.floor().isEmpty()))) {
      return byWeights;
    }
    RingModel model =
        bandwidth == null || !hasChoice
            ? null
            : bandwidth.forChoosing(objective.count, objective.free, query.acrossHosts());
    List<Criterion> criteria = new ArrayList<>();
    if (model != null) {
      criteria.add(new Criterion.Bandwidth(model));
    }
    if (objective.count > 1) {
      criteria.add(new Criterion.WeakestLink(objective, steps));
    }
    int[] start = byWeights.best().members;
    if (query.traffic().isPresent()) {
      return byTraffic(query.traffic().get(), criteria, start);
    }
    if (model == null || model.staysOnSwitch(objective.free)) {
      return byWeights;
    }
    // The start wins every tie in bandwidth, so only a set that may be faster need compete.
    int toBeat = model.rate(start);
    BestFirstSearch search =
        new BestFirstSearch(
            objective, criteria, set -> model.mayBeat(set, toBeat) || !byWeights.proved(), steps);
    return new Outcome(search.best(start), search.triesAllSets());
  }

  private Outcome byTraffic(HostTraffic traffic, List<Criterion> criteria, int[] start) {
    PathClass floor = query.floor().orElse(null);
    TrafficCriterion cost =
        new TrafficCriterion(objective.gpus, traffic, floor, steps / STEPS_PER_BRANCH);
    criteria.add(0, cost);
    if (traffic.ranks() < objective.count) {
      criteria.add(0, new Criterion.OwnGpus(objective.gpus, traffic.ranks(), floor));
    }
    BestFirstSearch search = new BestFirstSearch(objective, criteria, set -> true, steps);
    return new Outcome(search.best(start), search.triesAllSets() && cost.proved());
  }

  private Outcome byWeights() {
    if (objective.free.length == objective.count && !objective.hasFloor) {
      return new Outcome(objective.candidate(objective.free), true);
    }
    int[] levels = Rings.levels(objective.ringWeight, objective.free);
    if (levels.length == 1 && levels[0] != Objective.FORBIDDEN) {
      return new Outcome(UniformSearch.best(objective), true);
    }
    GpuQuery narrowed =
        levels.length == 0 || levels[0] == Objective.FORBIDDEN ? null : toEqualGpus();
    if (narrowed != null) {
      return new Outcome(UniformSearch.best(new Objective(objective.gpus, narrowed)), true);
    }
    if (objective.goal != Goal.COLLECTIVE || objective.count == 1) {
      levels = new int[] {0};
    }
    return objective.free.length <= Rings.MAX_EXACT ? exact(levels) : budgeted(levels);
  }

  /**
   * Narrows a query whose paths each weigh as much as their weaker end, as behind NVSwitch when
   * some GPUs have lost links. The GPUs with most links are then certain, and the choice is among
   * equals.
   *
   * @return null if the paths are not like that, or the goal does not go by them
   */
  private @Nullable GpuQuery toEqualGpus() {
    if (objective.goal == Goal.HOST_BANDWIDTH
        || objective.required.length > 0
        || objective.count == 1) {
      return null;
    }
    int[][] weight = objective.gpus.weight;
    int[] own = new int[weight.length];
    for (int a : objective.free) {
      for (int b : objective.free) {
        own[a] = Math.max(own[a], weight[a][b]);
      }
    }
    for (int a : objective.free) {
      for (int b : objective.free) {
        if (a != b && weight[a][b] != Math.min(own[a], own[b])) {
          return null;
        }
      }
    }

    int[] ascending = Arrays.stream(objective.free).map(gpu -> own[gpu]).sorted().toArray();
    int least = ascending[ascending.length - objective.count];
    BitSet free = new BitSet();
    BitSet certain = new BitSet();
    for (int gpu : objective.free) {
      free.set(gpu, own[gpu] >= least);
      certain.set(gpu, own[gpu] > least);
    }
    return query.narrowedTo(free, certain);
  }

  /** Tries each weight of weakest link from the top. The first at which a set has a ring wins. */
  private Outcome exact(int[] levels) {
    Objective.Candidate best = null;
    for (int i = levels.length - 1;
        best == null && i >= 0 && levels[i] != Objective.FORBIDDEN;
        i--) {
      best = SubsetSearch.best(objective, levels[i], Budget.unlimited(), null);
    }
    return new Outcome(best, true);
  }

  /** Does the same within the step budget, starting from a greedy answer. */
  private Outcome budgeted(int[] levels) {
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
