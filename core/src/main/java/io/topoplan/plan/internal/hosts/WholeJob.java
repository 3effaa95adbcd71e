package io.topoplan.plan.internal.hosts;

import com.google.common.base.Suppliers;
import io.topoplan.model.internal.network.NetworkTree;
import io.topoplan.plan.internal.mapping.HostTraffic;
import io.topoplan.plan.internal.mapping.TrafficGraph;
import io.topoplan.plan.internal.mapping.TrafficModel;
import io.topoplan.plan.internal.node.Job;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What the choice of GPUs on one host needs to know about the rest of the job. */
public final class WholeJob {
  final int ranks;

  /** Whether it has further ranks on other hosts, which are not being placed. */
  final boolean hasMore;

  /** Whether the network has blocks, in which hosts with NVSwitch reach each other without NICs. */
  final boolean hasBlocks;

  /** Whether it has traffic other than one all-reduce, for which NCCL builds its own rings. */
  final boolean hasOwnTraffic;

  private final Supplier<@Nullable TrafficGraph> flows;
  private final Map<Integer, HostTraffic> byRanks = new HashMap<>();

  public WholeJob(Job job, int ranks, NetworkTree tree) {
    this.ranks = ranks;
    this.hasMore = job.isPart();
    this.hasBlocks = tree.hasBlocks();
    this.hasOwnTraffic =
        job.traffic().filter(traffic -> !traffic.isAllReduce().test(ranks)).isPresent();
    this.flows =
        Suppliers.memoize(
            () ->
                job.traffic()
                    .map(TrafficModel::graph)
                    .map(graph -> graph.apply(ranks))
                    .orElse(null));
  }

  /** Returns the traffic among the ranks of a host that has so many. */
  HostTraffic trafficOf(int hostRanks) {
    return byRanks.computeIfAbsent(
        hostRanks, unused -> HostTraffic.ofFirst(hostRanks, ranks, flows.get()));
  }
}
