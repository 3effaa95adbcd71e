package io.topoplan.plan;

import static java.util.Objects.requireNonNull;

import io.topoplan.model.internal.LinkRates;
import io.topoplan.plan.internal.Domain;
import io.topoplan.plan.internal.RankMapper;
import io.topoplan.plan.internal.Tally;
import java.util.Arrays;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Puts costs on the paths between the places of a job's ranks, and maps its traffic onto them. */
final class TrafficMapping {

  private final Traffic traffic;
  private final RankMapper.Result result;

  TrafficMapping(Traffic traffic, SwitchTree tree, List<HostPlans.Part> parts, int ranks) {
    this.traffic = traffic;
    this.result = traffic.map(ranks, domains(tree, parts));
  }

  private static Domain domains(SwitchTree tree, List<HostPlans.Part> parts) {
    IdentityHashMap<Plan, Domain.Interior> interiors = new IdentityHashMap<>();
    Map<Integer, Domain> ofHost = new HashMap<>();
    for (HostPlans.Part part : parts) {
      Domain.Interior interior =
          interiors.computeIfAbsent(
              part.plan(), plan -> interior(part.share().planner().gpus, plan.ranks()));
      ofHost.put(part.share().host(), Domain.host(interior, part.firstRank()));
    }
    // Leaving a host must not look cheaper than staying in it.
    int inBlock =
        Math.max(
            LinkRates.COST_IN_BLOCK,
            1
                + interiors.values().stream()
                    .mapToInt(Domain.Interior::highestCost)
                    .max()
                    .orElseThrow());
    SortedMap<Integer, Domain> ofBranch = new TreeMap<>();
    for (SwitchTree.Branch branch : tree.branches) {
      List<Domain> children =
          Stream.concat(
                  Arrays.stream(branch.hosts).mapToObj(ofHost::get),
                  branch.branches.stream().map(below -> ofBranch.get(below.id)))
              .filter(Objects::nonNull)
              .toList();
      if (!children.isEmpty()) {
        ofBranch.put(
            branch.id,
            switch (branch.level) {
              case 0 -> Domain.above(children, inBlock, Domain.Reach.FABRIC);
              case 1 ->
                  Domain.above(children, LinkRates.COST_UNDER_ONE_SWITCH, Domain.Reach.ONE_SWITCH);
              default ->
                  Domain.above(
                      children,
                      LinkRates.COST_OF_EACH_LEVEL * (branch.level - 1),
                      Domain.Reach.SEVERAL_SWITCHES);
            });
      }
    }
    return requireNonNull(ofBranch.get(ofBranch.lastKey()));
  }

  /** Between ranks of several GPUs, the cost is the mean over their GPUs' pairs. */
  private static Domain.Interior interior(GpuTable gpus, List<Rank> places) {
    int[][] own = places.stream().map(place -> gpus.positions(place.gpus())).toArray(int[][]::new);
    int[][] cost = new int[own.length][own.length];
    boolean[][] onFabric = new boolean[own.length][own.length];
    for (int a = 0; a < own.length; a++) {
      for (int b = 0; b < own.length; b++) {
        onFabric[a][b] = true;
        for (int pair = 0; a != b && pair < own[a].length * own[b].length; pair++) {
          int from = own[a][pair / own[b].length];
          int to = own[b][pair % own[b].length];
          if (from != to) {
            cost[a][b] += LinkRates.costInHost(gpus.weight[from][to]);
            onFabric[a][b] &= gpus.path(from, to).pathClass().isFabric();
          }
        }
        cost[a][b] /= own[a].length * own[b].length;
      }
    }
    return new Domain.Interior(cost, onFabric);
  }

  /** Returns the rank that takes the place of each rank of block order. */
  int[] rankAtEachPlace() {
    return result.rankAt;
  }

  Mapping summary() {
    return Mapping.of(
        traffic.toString(), locality(result.tally), locality(result.ofBlockOrder), result.optimal);
  }

  private static Mapping.Locality locality(Tally tally) {
    double total = (double) tally.total;
    return tally.total == 0
        ? Mapping.Locality.of(1, 1, 1, 0)
        : Mapping.Locality.of(
            tally.onFabric / total,
            tally.inNode / total,
            tally.underOneSwitch / total,
            tally.cost / total);
  }

  String reason() {
    if (result.tally.cost == result.ofBlockOrder.cost) {
      return "Ranks keep block order: for "
          + traffic
          + ", no other "
          + (result.optimal ? "costs less." : "was found to cost less.");
    }
    return "Ranks are mapped for "
        + traffic
        + ", at "
        + Math.round(100.0 * result.tally.cost / result.ofBlockOrder.cost)
        + "% of the cost of block order. "
        + (result.optimal ? "No other order costs less." : "That is not proved to be the least.");
  }
}
