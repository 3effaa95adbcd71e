package io.topoplan.plan;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Comparator.comparingInt;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Plans each host's share of a job, and joins the plans, with the ranks mapped if there is traffic.
 */
final class HostPlans {
  /** One host's plan, and the first rank that block order gives it. */
  record Part(Share share, Plan plan, int firstRank) {}

  private final SwitchTree tree;
  private final List<Share> shares;
  private final PlanRequest request;
  private final List<Part> parts = new ArrayList<>();

  /** The first part with each distinct plan. */
  private final Map<List<Object>, Part> distinct = new LinkedHashMap<>();

  HostPlans(SwitchTree tree, List<Share> shares, PlanRequest request) {
    this.tree = tree;
    this.shares = shares;
    this.request = request;
  }

  Placement plan(List<String> whyTheseHosts, boolean hostsProved) {
    long total = shares.stream().mapToLong(share -> share.request().ranks().orElseThrow()).sum();
    checkUsage(
        total > 0 && total <= PlanRequest.MAX_RANKS,
        "a job has 1 to %s ranks, not %s",
        PlanRequest.MAX_RANKS,
        total);
    int firstRank = 0;
    for (Share share : shares) {
      List<Object> key = List.of(share.planner(), share.request());
      Part alike = distinct.get(key);
      Placement local =
          alike != null ? alike.plan() : new NodePlanner(share.planner(), share.request()).plan();
      if (!(local instanceof Plan plan)) {
        return local;
      }
      Part part = new Part(share, plan, firstRank);
      parts.add(part);
      distinct.putIfAbsent(key, part);
      firstRank += plan.ranks().size();
    }
    int ranks = firstRank;
    Optional<TrafficMapping> mapping =
        request.traffic().map(traffic -> new TrafficMapping(traffic, tree, parts, ranks));
    int[] rankAt =
        mapping
            .map(TrafficMapping::rankAtEachPlace)
            .orElseGet(() -> IntStream.range(0, ranks).toArray());
    Part weakest =
        Collections.min(
            distinct.values(),
            comparingInt(HostPlans::weakestWeight)
                .thenComparingInt(part -> -part.plan().ranks().size()));
    List<String> reasons = new ArrayList<>(whyTheseHosts);
    mapping.ifPresent(found -> reasons.add(found.reason()));
    if (parts.size() > 1) {
      reasons.add(
          (mapping.isPresent() ? "" : "Ranks go to the hosts in blocks. ")
              + "What follows is for "
              + (distinct.size() == 1
                  ? "each host."
                  : name(weakest) + ", whose links are the weakest."));
    }
    if (parts.size() > 1 && request.floor().isPresent()) {
      reasons.add("The floor holds inside each host, not between hosts.");
    }
    reasons.addAll(weakest.plan().reasons());
    return weakest.plan().toBuilder()
        .ranks(ranks(rankAt))
        .optimal(
            hostsProved
                && distinctPlans().allMatch(Plan::optimal)
                && mapping.map(found -> found.summary().optimal()).orElse(true))
        .mapping(mapping.map(TrafficMapping::summary).orElse(null))
        .reasons(reasons)
        .compromises(compromises(rankAt))
        .assumptions(
            distinctPlans().flatMap(plan -> plan.assumptions().stream()).distinct().toList())
        .build();
  }

  private Stream<Plan> distinctPlans() {
    return distinct.values().stream().map(Part::plan);
  }

  private static int weakestWeight(Part part) {
    return part.plan()
        .weakestLink()
        .map(part.share().planner().gpus::weight)
        .orElse(Integer.MAX_VALUE);
  }

  private String name(Part part) {
    return tree.hostNames.get(part.share().host());
  }

  /** Launchers count a host's local ranks in the order of their ranks. */
  private List<Rank> ranks(int[] rankAt) {
    Rank[] ranks = new Rank[rankAt.length];
    for (Part part : parts) {
      List<Rank> places = part.plan().ranks();
      int[] own = Arrays.copyOfRange(rankAt, part.firstRank(), part.firstRank() + places.size());
      Arrays.sort(own);
      Optional<String> host = Optional.of(name(part)).filter(name -> !name.isEmpty());
      for (Rank place : places) {
        int rank = rankAt[part.firstRank() + place.rank()];
        ranks[rank] = place.movedTo(rank, host, Arrays.binarySearch(own, rank));
      }
    }
    return List.of(ranks);
  }

  private List<Compromise> compromises(int[] rankAt) {
    record Kind(String rule, String template) {}
    Map<Kind, List<Integer>> ranksByKind = new LinkedHashMap<>();
    for (Part part : parts) {
      for (Compromise local : part.plan().compromises()) {
        Kind kind =
            new Kind(local.rule(), local.text().replace(Phrases.ranks(local.ranks()), "%s"));
        List<Integer> ranks = ranksByKind.computeIfAbsent(kind, unused -> new ArrayList<>());
        local.ranks().forEach(place -> ranks.add(rankAt[part.firstRank() + place]));
      }
    }
    List<Compromise> compromises = new ArrayList<>();
    ranksByKind.forEach(
        (kind, ranks) -> {
          Collections.sort(ranks);
          compromises.add(
              Compromise.of(
                  kind.rule(), ranks, kind.template().replace("%s", Phrases.ranks(ranks))));
        });
    return compromises;
  }
}
