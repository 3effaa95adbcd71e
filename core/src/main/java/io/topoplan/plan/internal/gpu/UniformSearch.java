package io.topoplan.plan.internal.gpu;

import static java.util.Objects.requireNonNull;

import com.google.common.primitives.Ints;
import io.topoplan.plan.Goal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Chooses exactly among any number of GPUs whose paths all weigh the same, as behind NVSwitch.
 *
 * <p>There the ring, the pair sum and the leftovers tie, and each other criterion is a sum over
 * localities. Within a locality the criteria are convex, so the greedy order gives the best set of
 * each size. A knapsack over the localities then joins those sets, in O(n k) combinations.
 */
final class UniformSearch {
  private UniformSearch() {}

  static Objective.Candidate best(Objective objective) {
    Map<Integer, List<Integer>> localities = new TreeMap<>();
    for (int gpu : objective.free) {
      localities
          .computeIfAbsent(objective.gpus.locality[gpu], unused -> new ArrayList<>())
          .add(gpu);
    }
    Map<Integer, Objective.Candidate> bestOfSize =
        Map.of(0, new Objective.Candidate(new int[0], Objective.Score.ZERO));
    for (List<Integer> locality : localities.values()) {
      Map<Integer, Objective.Candidate> next = new TreeMap<>();
      for (Objective.Candidate part : bestOfEachSize(objective, locality)) {
        for (Objective.Candidate before : bestOfSize.values()) {
          int[] members = Ints.concat(before.members, part.members);
          Arrays.sort(members);
          if (members.length <= objective.count) {
            next.merge(
                members.length,
                new Objective.Candidate(members, before.score.plus(part.score)),
                Objective.Candidate::orBetter);
          }
        }
      }
      bestOfSize = next;
    }
    return requireNonNull(bestOfSize.get(objective.count));
  }

  private static List<Objective.Candidate> bestOfEachSize(
      Objective objective, List<Integer> locality) {
    List<Objective.Candidate> parts = new ArrayList<>();
    int[] members =
        locality.stream().filter(objective::isRequired).mapToInt(Integer::intValue).toArray();
    parts.add(separable(objective, members));
    while (members.length < Math.min(locality.size(), objective.count)) {
      Objective.Candidate best = null;
      for (int gpu : locality) {
        if (!Ints.contains(members, gpu)) {
          best = separable(objective, Ints.concat(members, new int[] {gpu})).orBetter(best);
        }
      }
      parts.add(requireNonNull(best));
      members = best.members;
    }
    return parts;
  }

  /** Drops the criteria that tie over whole sets but do not add up over their parts. */
  private static Objective.Candidate separable(Objective objective, int[] members) {
    Objective.Candidate whole = objective.candidate(members);
    Objective.Score score = whole.score;
    long affinity = objective.goal == Goal.HOST_BANDWIDTH ? score.affinity() : 0;
    return new Objective.Candidate(
        whole.members,
        new Objective.Score(
            affinity,
            score.coreSupply(),
            score.nicsFirst(),
            score.compactness(),
            score.nicsLater(),
            0));
  }
}
