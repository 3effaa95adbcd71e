package io.topoplan.plan.internal.state;

import com.google.common.collect.Comparators;
import com.google.common.collect.ImmutableSortedSet;
import com.google.common.collect.Sets;
import com.google.common.math.IntMath;
import io.topoplan.model.GpuId;
import io.topoplan.plan.internal.bandwidth.JobExtent;
import io.topoplan.plan.internal.node.NodeModel;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * Divides a host's free GPUs among independent jobs, by branch and bound. The best division has the
 * most bandwidth for its slowest job, then for the next and so on. Ties go to fewer shared PCIe
 * uplinks, then fewer shared NUMA nodes, and then jobs that span fewer of those.
 */
final class GpuDivision {
  private static final int MAX_STEPS = 300_000;

  /** Working out a set's bandwidth takes as long as so many other steps. */
  private static final int STEPS_OF_A_PREDICTION = 100;

  /**
   * What a job needs.
   *
   * @param alone its best set if it had all the free GPUs
   * @param fits whether it can run on a set
   * @param kind equal for jobs that can change places
   */
  record Need(List<GpuId> alone, Predicate<List<GpuId>> fits, Object kind) {}

  /** The bandwidths from the lowest, and then the ties' counts, negated. Larger is better. */
  private static final Comparator<Iterable<Long>> BY_SCORE =
      Comparators.lexicographical(Comparator.<Long>naturalOrder());

  private final NodeModel node;
  private final List<Need> needs;
  private final Map<List<GpuId>, Long> bandwidths = new HashMap<>();
  private final Map<List<Object>, Boolean> fitting = new HashMap<>();
  private List<List<GpuId>> best;
  private List<Long> bestScore;
  private int steps;

  /** Takes the jobs with the smallest first, and a division to beat, which may be empty. */
  GpuDivision(NodeModel node, List<GpuId> free, List<Need> needs, List<List<GpuId>> start) {
    this.node = node;
    this.needs = needs;
    this.best = start;
    this.bestScore = start.isEmpty() ? List.of() : score(start);
    extend(new ArrayList<>(), ImmutableSortedSet.copyOf(free));
  }

  /** Returns each job's GPUs; nothing if no division was found. */
  List<List<GpuId>> best() {
    return best;
  }

  boolean isProved() {
    return steps <= MAX_STEPS;
  }

  private void extend(List<List<GpuId>> chosen, Set<GpuId> free) {
    int job = chosen.size();
    if (job == needs.size()) {
      if (IntStream.range(0, job).allMatch(each -> fits(each, chosen.get(each)))) {
        best = List.copyOf(chosen);
        bestScore = score(chosen);
      }
      return;
    }
    Need need = needs.get(job);
    boolean isTwin = job > 0 && need.kind.equals(needs.get(job - 1).kind);
    for (Set<GpuId> set : Sets.combinations(free, need.alone.size())) {
      List<GpuId> gpus = List.copyOf(set);
      if (++steps > MAX_STEPS) {
        return;
      }
      if ((isTwin && gpus.get(0).compareTo(chosen.get(job - 1).get(0)) < 0)
          || !fitting.getOrDefault(List.of(need.kind, gpus), true)) {
        continue;
      }
      chosen.add(gpus);
      if (BY_SCORE.compare(score(chosen), bestScore) > 0) {
        extend(chosen, ImmutableSortedSet.copyOf(Sets.difference(free, set)));
      }
      chosen.remove(job);
    }
  }

  private boolean fits(int job, List<GpuId> gpus) {
    return fitting.computeIfAbsent(
        List.of(needs.get(job).kind, gpus), unused -> needs.get(job).fits.test(gpus));
  }

  /** Returns the score of a division or, of its start, one that no way of finishing it can beat. */
  private List<Long> score(List<List<GpuId>> chosen) {
    List<Long> score = new ArrayList<>();
    for (int job = 0; job < needs.size(); job++) {
      score.add(bandwidth(job < chosen.size() ? chosen.get(job) : needs.get(job).alone));
    }
    Collections.sort(score);
    long spanned = count(chosen, node.gpus.locality);
    List<List<GpuId>> together = List.of(chosen.stream().flatMap(List::stream).toList());
    score.add(count(together, node.gpus.uplink) - count(chosen, node.gpus.uplink));
    score.add(count(together, node.gpus.locality) - spanned);
    score.add(-spanned - (needs.size() - chosen.size()));
    return score;
  }

  /** Returns how many groups the sets touch, counting a group once for each set. */
  private long count(List<List<GpuId>> sets, int[] groupOf) {
    long count = 0;
    for (List<GpuId> set : sets) {
      BitSet groups = new BitSet();
      set.forEach(gpu -> groups.set(groupOf[node.gpus.position(gpu)]));
      count += groups.cardinality();
    }
    return count;
  }

  /**
   * Returns a set's all-reduce bandwidth in MB/s or, where that cannot be predicted, its mean path
   * weight. One GPU needs none.
   */
  private long bandwidth(List<GpuId> gpus) {
    return gpus.size() == 1
        ? Long.MAX_VALUE
        : bandwidths.computeIfAbsent(
            gpus,
            unused -> {
              steps += STEPS_OF_A_PREDICTION;
              int[] members = node.gpus.members(gpus);
              OptionalDouble figure = node.bandwidth.figure(members, new JobExtent(1, 1));
              return figure.isPresent()
                  ? Math.round(1000 * figure.getAsDouble())
                  : node.gpus.weightSum(members) / IntMath.binomial(members.length, 2);
            });
  }
}
