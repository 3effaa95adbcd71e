package io.topoplan.plan.internal.hosts;

import static java.util.Objects.requireNonNull;

import com.google.common.math.LongMath;
import io.topoplan.plan.PlanRequest;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SortedSet;
import org.jspecify.annotations.Nullable;

/**
 * Finds the host with the best {@link HostScore} that has room for a whole job. It scores each
 * group of the index once, and looks at hosts only while they could beat the best so far.
 */
public final class OneHostSearch {
  private final FreeHosts free;
  private final int ranks;
  private final long cores;
  private final long memoryBytes;
  private @Nullable HostScore best;
  private @Nullable Capacities ofBest;
  private @Nullable Capacities ofItsGpus;

  public OneHostSearch(FreeHosts free, PlanRequest request, int ranks) {
    this.cores = (long) ranks * request.coresPerRank().orElse(0);
    this.memoryBytes = LongMath.saturatedMultiply(ranks, request.memoryBytesPerRank().orElse(0L));
    this.free = free;
    this.ranks = ranks;
  }

  /**
   * Searches the hosts for one type of GPU. The second capacities are for the job without its cores
   * and memory.
   */
  public void search(Capacities capacities, Capacities ofGpusAlone) {
    HostScore before = best;
    long gpus = capacities.job.wantsMig() ? 1 : capacities.job.gpusFor(ranks);
    List<Map.Entry<HostScore, FreeHosts.Group>> fitting = new ArrayList<>();
    for (FreeHosts.Group group : free.groups()) {
      HostScore.OfGpus score =
          group.gpus.freeGpus() < gpus ? null : ofGpusAlone.of(group.gpus).score(ranks);
      if (score != null) {
        fitting.add(Map.entry(HostScore.bound(score), group));
        // The likeliest goes first, so that it rules out most others.
        if (HostScore.bound(score).beats(fitting.get(0).getKey())) {
          Collections.swap(fitting, 0, fitting.size() - 1);
        }
      }
    }
    for (Map.Entry<HostScore, FreeHosts.Group> each : fitting) {
      if (each.getKey().beats(best)) {
        each.getValue()
            .hostsByBranch
            .forEach((branch, hosts) -> search(capacities, each.getKey().gpus(), branch, hosts));
      }
    }
    ofItsGpus = Objects.equals(best, before) ? ofItsGpus : ofGpusAlone;
  }

  private void search(
      Capacities capacities, HostScore.OfGpus gpus, int branch, SortedSet<Integer> hosts) {
    boolean breaksBlock = free.wouldBreakBlock(branch, capacities.job.gpusFor(ranks));
    int under = free.freeGpusUnder(branch);
    if (!new HostScore(gpus, 0, breaksBlock, under, 0).beats(best)) {
      return;
    }
    for (int host : hosts) {
      if (!new HostScore(gpus, 0, breaksBlock, under, host).beats(best)) {
        return;
      }
      Offer offer = free.offers().get(host);
      HostCapacity capacity = offer.lacks(cores, memoryBytes) ? null : capacities.of(offer);
      if (capacity != null && capacity.reaches(ranks, 0)) {
        HostScore score =
            new HostScore(gpus, capacity.coreShortage(ranks), breaksBlock, under, host);
        if (score.beats(best)) {
          best = score;
          ofBest = capacities;
        }
      }
    }
  }

  public Optional<HostAllocation> found() {
    return Optional.ofNullable(best)
        .map(
            score ->
                new HostAllocation(
                    score.host(),
                    requireNonNull(ofBest).of(free.offers().get(score.host())),
                    ranks));
  }

  /** Returns whether the free GPUs would give more bandwidth if the job were spread over hosts. */
  public boolean isFasterSpreadOut(HostAllocation found) {
    Capacities capacities = requireNonNull(ofItsGpus);
    if (ranks == 1
        || capacities.job.traffic().isPresent()
        || !found.capacity().isPredictable(ranks)) {
      return false;
    }
    int quality = found.capacity().quality(ranks);
    return capacities.hasFasterPart(quality, free.kinds)
        && free.groups().stream()
                .mapToLong(
                    group -> (long) group.size * capacities.of(group.gpus).fasterPart(quality))
                .sum()
            >= ranks;
  }
}
