package io.topoplan.plan.internal.hosts;

import static io.topoplan.input.UsageException.checkUsage;

import io.topoplan.model.internal.network.NetworkTree;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.internal.node.Job;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Divides a job among hosts that need no choosing. */
public final class GivenHosts {
  private GivenHosts() {}

  /** Takes as few hosts as have room for the job, from the first, and spreads the ranks evenly. */
  public static HostOutcome evenly(List<HostCapacity> hosts, Job job, int ranks) {
    long room = hosts.stream().mapToLong(HostCapacity::ranksByGpus).sum();
    if (room < ranks) {
      return new HostOutcome.NoRoom(hosts, room);
    }
    // Where cores or the floor leave too little room, a host's own refusal says so best.
    int[] usable = hosts.stream().mapToInt(host -> host.room(0, 1)).toArray();
    int[] most =
        Arrays.stream(usable).asLongStream().sum() >= ranks
            ? usable
            : hosts.stream().mapToInt(HostCapacity::ranksByGpus).toArray();
    int preferred = job.request().ranksPerNode().orElse(job.groupSize(ranks));
    int group =
        Arrays.stream(most).mapToLong(own -> own / preferred).sum() * preferred < ranks
            ? 1
            : preferred;
    int[] groupsThatFit = Arrays.stream(most).map(own -> own / group).toArray();
    int used = 0;
    for (long missing = ranks / group; missing > 0; used++) {
      missing -= groupsThatFit[used];
    }
    int[] groups = new int[used];
    for (int left = ranks / group, host = 0; left > 0; host = (host + 1) % used) {
      if (groups[host] < groupsThatFit[host]) {
        groups[host]++;
        left--;
      }
    }
    return new HostOutcome.Given(
        IntStream.range(0, used)
            .filter(host -> groups[host] > 0)
            .mapToObj(host -> new HostAllocation(host, hosts.get(host), groups[host] * group))
            .toList());
  }

  /** Takes the hosts of an allocation, with the ranks that it gives each. */
  public static HostOutcome exactly(
      List<HostCapacity> hosts, List<String> names, PlanRequest request) {
    Map<String, Integer> positions = NetworkTree.positions(names);
    List<HostAllocation> allocations = new ArrayList<>();
    request
        .hosts()
        .ranksByHost()
        .forEach(
            (name, ranks) -> {
              int host = positions.getOrDefault(name, -1);
              int perNode = request.ranksPerNode().orElse(ranks);
              checkUsage(host >= 0, "the cluster has no host %s", name);
              checkUsage(
                  perNode == ranks,
                  "the allocation has %s ranks on %s, not the %s per node that were asked for",
                  ranks,
                  name,
                  perNode);
              allocations.add(new HostAllocation(host, hosts.get(host), ranks));
            });
    return new HostOutcome.Given(allocations);
  }
}
