package io.topoplan.plan.internal.hosts;

import static io.topoplan.input.UsageException.checkUsage;

import io.topoplan.plan.internal.node.Job;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Divides a job among hosts that need no choosing. */
public final class GivenHosts {
  private GivenHosts() {}

  /** Takes as few hosts as have GPUs for the job, from the first, and spreads the ranks evenly. */
  public static HostChoice evenly(List<HostCapacity> hosts, Job job, int ranks) {
    long room = hosts.stream().mapToLong(HostCapacity::ranksByGpus).sum();
    if (room < ranks) {
      return new HostChoice.NoRoom(hosts, room);
    }
    int preferred = job.request().ranksPerNode().orElse(job.groupSize(ranks));
    int group =
        hosts.stream().mapToLong(host -> host.ranksByGpus() / preferred).sum() * preferred < ranks
            ? 1
            : preferred;
    int[] groupsThatFit = hosts.stream().mapToInt(host -> host.ranksByGpus() / group).toArray();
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
    return new HostChoice.Given(
        IntStream.range(0, used)
            .filter(host -> groups[host] > 0)
            .mapToObj(host -> new HostAllocation(host, hosts.get(host), groups[host] * group))
            .toList());
  }

  /** Takes the hosts of an allocation, with the ranks that it gives each. */
  public static HostChoice exactly(
      List<HostCapacity> hosts, List<String> names, Map<String, Integer> ranksByHost) {
    Map<String, Integer> positions = new HashMap<>();
    names.forEach(name -> positions.put(name, positions.size()));
    List<HostAllocation> allocations = new ArrayList<>();
    ranksByHost.forEach(
        (name, ranks) -> {
          int host = positions.getOrDefault(name, -1);
          checkUsage(host >= 0, "the cluster has no host %s", name);
          allocations.add(new HostAllocation(host, hosts.get(host), ranks));
        });
    return new HostChoice.Given(allocations);
  }
}
