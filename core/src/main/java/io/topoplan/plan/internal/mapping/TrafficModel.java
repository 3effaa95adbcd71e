package io.topoplan.plan.internal.mapping;

import java.util.List;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * What the mapper knows of a job's traffic.
 *
 * @param ranks the job size that it implies; null if it fits any
 * @param graph gives the flows for a job size; null if all pairs talk alike
 * @param groupSize how many ranks form a group that should not be split between hosts
 * @param groupStride gives for a job size the distance between the ranks of such a group
 * @param isAllReduce tells for a job size whether all ranks form one group that NCCL reduces over
 */
public record TrafficModel(
    String name,
    @Nullable Integer ranks,
    @Nullable IntFunction<TrafficGraph> graph,
    int groupSize,
    IntUnaryOperator groupStride,
    IntPredicate isAllReduce) {
  public TrafficModel(
      String name, @Nullable Integer ranks, @Nullable IntFunction<TrafficGraph> graph) {
    this(name, ranks, graph, 1, size -> 1, size -> false);
  }

  /** Returns the ranks of the groups that are in several NVLink domains, given each rank's. */
  public List<Integer> inSplitGroups(int jobRanks, IntUnaryOperator domainOf) {
    return TensorGroups.split(jobRanks, groupSize, groupStride.applyAsInt(jobRanks), domainOf)
        .stream()
        .boxed()
        .toList();
  }

  /** Maps a job with one rank for each slot below this node. */
  public RankMapper.Result map(CostNode root) {
    return graph == null
        ? RankMapper.mapAllPairs(root)
        : RankMapper.map(
            graph.apply(root.size), root, groupSize, groupStride.applyAsInt(root.size));
  }
}
