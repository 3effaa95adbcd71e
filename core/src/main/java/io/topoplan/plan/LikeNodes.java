package io.topoplan.plan;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import com.google.common.math.IntMath;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Plans a job over several hosts of one kind, by planning each host's block of ranks alone. */
final class LikeNodes {
  private static final int MOST_RANKS = 1 << 20;

  private final Planner planner;
  private final PlanRequest request;

  LikeNodes(Planner planner, PlanRequest request) {
    this.planner = planner;
    this.request = request;
  }

  Placement spread(List<String> hosts, int freeGpusEach) {
    checkArgument(
        !hosts.isEmpty() && Set.copyOf(hosts).size() == hosts.size(),
        "each host must be named once");
    int room = request.ranksOn(freeGpusEach);
    int ranks = request.ranks().orElse(IntMath.saturatedMultiply(room, hosts.size()));
    int used = IntMath.divide(ranks, room, RoundingMode.CEILING);
    if (used > hosts.size()) {
      long needed = request.gpusFor(ranks);
      return new Refusal(
          Refusal.Cause.TOO_FEW_GPUS,
          needed,
          (long) freeGpusEach * hosts.size(),
          "the job needs "
              + Words.count(used, "node")
              + " with "
              + Words.count(freeGpusEach, "free GPU")
              + " each, but has "
              + hosts.size());
    }
    Map<String, Integer> ranksByHost = new LinkedHashMap<>();
    for (int host = 0; host < used; host++) {
      ranksByHost.put(hosts.get(host), ranks / used + (host < ranks % used ? 1 : 0));
    }
    return place(ranksByHost);
  }

  Placement place(Map<String, Integer> ranksByHost) {
    long total = ranksByHost.values().stream().mapToLong(Integer::longValue).sum();
    checkArgument(
        total > 0 && total <= MOST_RANKS, "a job has 1 to %s ranks, not %s", MOST_RANKS, total);
    checkArgument(
        request.ranks().orElse((int) total) == total,
        "the hosts have %s ranks, not %s",
        total,
        request.ranks().orElse(0));
    Map<Integer, Plan> bySize = new LinkedHashMap<>();
    List<Rank> ranks = new ArrayList<>();
    Map<List<String>, List<Integer>> compromised = new LinkedHashMap<>();
    for (Map.Entry<String, Integer> host : ranksByHost.entrySet()) {
      Placement local =
          bySize.containsKey(host.getValue())
              ? bySize.get(host.getValue())
              : planner.plan(request.toBuilder().ranks(host.getValue()).build());
      if (!(local instanceof Plan plan)) {
        return requireNonNull(local);
      }
      bySize.put(host.getValue(), plan);
      int first = ranks.size();
      plan.ranks()
          .forEach(
              rank ->
                  ranks.add(
                      rank.toBuilder().rank(first + rank.rank()).node(host.getKey()).build()));
      for (Compromise compromise : plan.compromises()) {
        List<Integer> concerned =
            compromised.computeIfAbsent(
                List.of(compromise.rule(), compromise.text()), unused -> new ArrayList<>());
        compromise.ranks().forEach(rank -> concerned.add(first + rank));
      }
    }
    Plan fullest = requireNonNull(bySize.get(Collections.max(bySize.keySet())));
    List<String> reasons = new ArrayList<>(fullest.reasons());
    if (ranksByHost.size() > 1) {
      reasons.add(
          0,
          "Ranks go to "
              + ranksByHost.size()
              + " hosts in blocks, with no regard to the network. What follows is for a host with "
              + Words.count(fullest.ranks().size(), "rank")
              + ", by local rank.");
    }
    return fullest.toBuilder()
        .ranks(List.copyOf(ranks))
        .optimal(bySize.values().stream().allMatch(Plan::optimal))
        .reasons(reasons)
        .compromises(
            compromised.entrySet().stream()
                .map(
                    each ->
                        new Compromise(each.getKey().get(0), each.getValue(), each.getKey().get(1)))
                .toList())
        .build();
  }
}
