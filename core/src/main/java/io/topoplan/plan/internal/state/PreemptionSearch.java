package io.topoplan.plan.internal.state;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.collect.Lists;
import com.google.common.collect.MapDifference;
import com.google.common.collect.Maps;
import com.google.common.math.LongMath;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Preemption;
import io.topoplan.plan.Rank;
import io.topoplan.plan.internal.JobPlanner;
import io.topoplan.plan.internal.node.Job;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Finds the cheapest jobs whose end lets another fit. Two greedy orders give a first answer, and
 * branch and bound improves on it, with the planner as the judge of what fits.
 */
public final class PreemptionSearch {
  private static final int MAX_JOBS_ALWAYS_EXACT = 12;

  /**
   * Beyond that, the search stops after so many steps. Trying a set takes one for each host, and
   * some.
   */
  private static final long MAX_STEPS = 500_000;

  private static final int STEPS_OF_A_TRIAL = 50;
  private static final int MAX_DEPTH = 500;

  private record Victim(String job, long cost, long gpus, Set<Integer> hosts) {
    double costPerGpu() {
      return (double) cost / gpus;
    }
  }

  private final Books books;
  private final JobPlanner planner;
  private final List<Victim> cheapestFirst;

  /** How many more GPUs than are free the job needs at the least. */
  private final long missingGpus;

  /** The jobs that the index shows as ended. */
  private Map<String, Victim> ended = Map.of();

  private List<Victim> best = List.of();
  private long stepsLeft;

  /** 1 if the search is small enough to try the sets that cost as much as the best, and else 0. */
  private final int tie;

  public PreemptionSearch(Books books, Job job, Map<String, Long> costs) {
    checkUsage(
        job.request().ranks().isPresent(),
        "a job that preempts others must give its number of ranks");
    this.books = books;
    this.planner = new JobPlanner(books.engine, job);
    this.cheapestFirst =
        costs.entrySet().stream()
            .map(each -> victim(each.getKey(), each.getValue()))
            .sorted(Comparator.comparingDouble(Victim::costPerGpu).thenComparing(Victim::job))
            .toList();
    checkUsage(
        cheapestFirst.stream().mapToLong(Victim::cost).reduce(0, LongMath::saturatedAdd)
            < Long.MAX_VALUE,
        "the costs are too large to add up");
    this.missingGpus =
        job.wantsMig() ? 0 : job.gpusFor(job.request().ranks().get()) - books.free.freeGpus();
    this.tie = costs.size() <= MAX_JOBS_ALWAYS_EXACT ? 1 : 0;
    this.stepsLeft = costs.size() <= MAX_JOBS_ALWAYS_EXACT ? Long.MAX_VALUE : MAX_STEPS;
  }

  private Victim victim(String job, long cost) {
    checkUsage(cost >= 0, "the cost of %s must not be negative: %s", job, cost);
    long gpus = books.ranks(job).stream().mapToLong(rank -> rank.gpus().size()).sum();
    return new Victim(job, cost, Math.max(1, gpus), books.hostsOf(job));
  }

  /** Returns the answer, or nothing if the job does not fit even when all have ended. */
  public Optional<Preemption> run() {
    try {
      if (!fits(List.of())) {
        if (!fits(cheapestFirst)) {
          return Optional.empty();
        }
        best = shortestPart(cheapestFirst);
        offer(shortestPart(byHost()));
        extend(new ArrayList<>(), 0, 0, missingGpus);
        best = withoutNeedless(best);
      }
      suppose(best);
      return Optional.of(
          Preemption.of(
              Lists.transform(best, Victim::job),
              cost(best),
              planner.place(books.free).planOrThrow(),
              stepsLeft > 0));
    } finally {
      suppose(List.of());
    }
  }

  private static long cost(List<Victim> victims) {
    return victims.stream().mapToLong(Victim::cost).sum();
  }

  /**
   * Orders the jobs host by host, the cheapest to clear first, for a job that needs its GPUs
   * together.
   */
  private List<Victim> byHost() {
    Map<Integer, List<Victim>> onHost = new TreeMap<>();
    cheapestFirst.forEach(
        victim ->
            victim.hosts.forEach(
                host -> onHost.computeIfAbsent(host, unused -> new ArrayList<>()).add(victim)));
    return onHost.entrySet().stream()
        .map(
            host ->
                Map.entry(
                    (double) cost(host.getValue())
                        / (books.vacancy(host.getKey()).gpus().size()
                            + host.getValue().stream()
                                .mapToLong(victim -> victim.gpus / victim.hosts.size())
                                .sum()),
                    host.getValue()))
        .sorted(Map.Entry.comparingByKey())
        .flatMap(host -> host.getValue().stream())
        .distinct()
        .toList();
  }

  /** Returns what is needed of the shortest start of a list that suffices. The whole list does. */
  private List<Victim> shortestPart(List<Victim> order) {
    int tooFew = 0;
    int enough = order.size();
    while (tooFew + 1 < enough) {
      int tried = Math.min(2 * tooFew + 1, (tooFew + enough) / 2);
      if (fits(order.subList(0, tried))) {
        enough = tried;
      } else {
        tooFew = tried;
      }
    }
    return withoutNeedless(order.subList(0, enough));
  }

  private List<Victim> withoutNeedless(List<Victim> victims) {
    List<Victim> needed = new ArrayList<>(victims);
    needed.sort(Comparator.comparingLong(Victim::cost));
    for (int i = needed.size() - 1; i >= 0; i--) {
      Victim spared = needed.remove(i);
      if (!fits(needed)) {
        needed.add(i, spared);
      }
    }
    return needed;
  }

  /** Tries adding each job from a position on to a set that does not suffice. */
  private void extend(List<Victim> chosen, int from, long cost, long missing) {
    stepsLeft = chosen.size() < MAX_DEPTH ? stepsLeft : 0;
    for (int next = from; next < cheapestFirst.size() && stepsLeft-- > 0; next++) {
      Victim victim = cheapestFirst.get(next);
      // No later job gives the missing GPUs for less. The factor allows for rounding.
      if (cost + (long) Math.ceil(Math.max(0, missing) * victim.costPerGpu() * (1 - 1e-12))
          >= cost(best) + tie) {
        return;
      }
      if (cost + victim.cost < cost(best) + tie) {
        chosen.add(victim);
        stepsLeft -= missing > victim.gpus ? 0 : STEPS_OF_A_TRIAL + books.engine.names.size();
        if (fits(chosen)) {
          offer(List.copyOf(chosen));
        } else {
          extend(chosen, next + 1, cost + victim.cost, missing - victim.gpus);
        }
        chosen.remove(chosen.size() - 1);
      }
    }
  }

  /**
   * Takes a set that suffices if it is cheaper or, at the same cost, puts the job on fewer hosts.
   */
  private void offer(List<Victim> victims) {
    if (cost(victims) < cost(best)
        || (cost(victims) == cost(best) && hostsAfter(victims) < hostsAfter(best))) {
      best = victims;
    }
  }

  private long hostsAfter(List<Victim> victims) {
    suppose(victims);
    return planner.place(books.free).planOrThrow().ranks().stream()
        .map(Rank::node)
        .distinct()
        .count();
  }

  private boolean fits(List<Victim> victims) {
    if (victims.stream().mapToLong(Victim::gpus).sum() < missingGpus) {
      return false;
    }
    suppose(victims);
    return planner.place(books.free) instanceof Plan;
  }

  private void suppose(List<Victim> victims) {
    MapDifference<String, Victim> change =
        Maps.difference(ended, Maps.uniqueIndex(victims, Victim::job));
    ended = Maps.uniqueIndex(victims, Victim::job);
    Stream.of(change.entriesOnlyOnLeft(), change.entriesOnlyOnRight())
        .flatMap(toggled -> toggled.values().stream())
        .flatMap(victim -> victim.hosts.stream())
        .distinct()
        .forEach(host -> books.suppose(host, ended::containsKey));
  }
}
