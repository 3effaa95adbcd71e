package io.topoplan.plan;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.math.IntMath;
import io.topoplan.internal.Plurals;
import io.topoplan.model.Network;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Shares a job among given hosts of one kind, which are all as free and under one switch. */
final class LikeNodes {
  private final Planner planner;
  private final PlanRequest request;

  LikeNodes(Planner planner, PlanRequest request) {
    this.planner = planner;
    this.request = request;
  }

  Placement spread(List<String> hosts) {
    checkUsage(
        !hosts.isEmpty() && Set.copyOf(hosts).size() == hosts.size(),
        "each host must be named once");
    int freeGpusEach = planner.gpus.free(request.freeGpus()).length;
    int room = request.ranksPerNode().orElse(request.ranksOn(freeGpusEach));
    int ranks = request.ranks().orElse(IntMath.saturatedMultiply(room, hosts.size()));
    int used = IntMath.divide(ranks, room, RoundingMode.CEILING);
    if (used > hosts.size()) {
      return Refusal.of(
          Refusal.Cause.TOO_FEW_GPUS,
          request.gpusFor(ranks),
          Math.min(freeGpusEach, request.gpusFor(room)) * hosts.size(),
          "the job needs "
              + Plurals.count(used, "node")
              + " with "
              + Plurals.count(Math.min(freeGpusEach, request.gpusFor(room)), "free GPU")
              + " each, but has "
              + hosts.size());
    }
    int group = request.groupSize(ranks);
    if ((long) (room / group) * hosts.size() < ranks / group) {
      group = 1;
    }
    int groups = ranks / group;
    used = IntMath.divide(groups, room / group, RoundingMode.CEILING);
    Map<String, Integer> ranksByHost = new LinkedHashMap<>();
    for (int host = 0; host < used; host++) {
      ranksByHost.put(hosts.get(host), group * (groups / used + (host < groups % used ? 1 : 0)));
    }
    return place(ranksByHost);
  }

  Placement place(Map<String, Integer> ranksByHost) {
    long total = ranksByHost.values().stream().mapToLong(Integer::longValue).sum();
    request
        .ranks()
        .ifPresent(
            ranks -> checkUsage(ranks == total, "the hosts have %s ranks, not %s", total, ranks));
    List<String> hosts = List.copyOf(ranksByHost.keySet());
    List<Share> shares = new ArrayList<>();
    ranksByHost
        .values()
        .forEach(
            ranks ->
                shares.add(
                    new Share(
                        shares.size(),
                        planner,
                        request.toBuilder().ranksPerNode(null).ranks(ranks).build())));
    List<String> reasons =
        hosts.size() == 1
            ? List.of()
            : List.of(
                "The job takes " + hosts.size() + " hosts, which are taken to share one switch.");
    return new HostPlans(new SwitchTree(Network.oneSwitch(hosts), hosts), shares, request)
        .plan(reasons, true);
  }
}
