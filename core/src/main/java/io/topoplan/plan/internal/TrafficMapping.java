package io.topoplan.plan.internal;

import static java.util.Objects.requireNonNull;

import io.topoplan.model.internal.LinkRates;
import io.topoplan.model.internal.network.NetworkTree;
import io.topoplan.plan.Mapping;
import io.topoplan.plan.internal.gpu.Slots;
import io.topoplan.plan.internal.hosts.PlannedHost;
import io.topoplan.plan.internal.mapping.CostNode;
import io.topoplan.plan.internal.mapping.MappingCost;
import io.topoplan.plan.internal.mapping.RankMapper;
import io.topoplan.plan.internal.mapping.TrafficModel;
import io.topoplan.plan.internal.node.NodeLayout;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Puts costs on the paths between the slots of a job's ranks, and maps its traffic onto them. */
final class TrafficMapping {

  private final TrafficModel traffic;
  private final RankMapper.Result result;

  TrafficMapping(TrafficModel traffic, NetworkTree tree, List<PlannedHost> parts) {
    this.traffic = traffic;
    this.result = traffic.map(costTree(tree, parts));
  }

  private static CostNode costTree(NetworkTree tree, List<PlannedHost> parts) {
    Map<NodeLayout, CostNode.Interior> interiors = new HashMap<>();
    Map<Integer, CostNode> ofHost = new HashMap<>();
    for (PlannedHost part : parts) {
      CostNode.Interior interior =
          interiors.computeIfAbsent(
              part.layout(),
              unused ->
                  Slots.costs(
                      part.gpus(),
                      part.layout().gpusByRank,
                      part.capacity().floorOfTraffic(part.layout().slots.size())));
      ofHost.put(part.host(), CostNode.host(interior, part.firstSlot()));
    }
    // Leaving a host must not look cheaper than staying in it.
    int inBlock =
        Math.max(
            LinkRates.COST_IN_BLOCK,
            1
                + interiors.values().stream()
                    .mapToInt(CostNode.Interior::highestCost)
                    .max()
                    .orElseThrow());
    SortedMap<Integer, CostNode> ofBranch = new TreeMap<>();
    for (NetworkTree.Branch branch : tree.branches()) {
      List<CostNode> children =
          Stream.concat(
                  branch.hosts().stream().map(ofHost::get),
                  branch.branches().stream().map(below -> ofBranch.get(below.id())))
              .filter(Objects::nonNull)
              .toList();
      if (!children.isEmpty()) {
        ofBranch.put(
            branch.id(),
            switch (branch.level()) {
              case 0 -> CostNode.above(children, inBlock, CostNode.Reach.FABRIC);
              case 1 ->
                  CostNode.above(
                      children, LinkRates.COST_UNDER_ONE_SWITCH, CostNode.Reach.ONE_SWITCH);
              default ->
                  CostNode.above(
                      children,
                      LinkRates.COST_OF_EACH_LEVEL * (branch.level() - 1),
                      CostNode.Reach.SEVERAL_SWITCHES);
            });
      }
    }
    return requireNonNull(ofBranch.get(ofBranch.lastKey()));
  }

  boolean keepsFloor() {
    return result.keepsFloor;
  }

  List<Integer> splitRanks() {
    return result.splitRanks;
  }

  /** Returns the rank in each slot. */
  int[] rankInSlot() {
    return result.rankAt;
  }

  Mapping summary() {
    return Mapping.of(
        traffic.name(), locality(result.cost), locality(result.ofBlockOrder), result.optimal);
  }

  private static Mapping.Locality locality(MappingCost cost) {
    double total = (double) cost.total;
    return cost.total == 0
        ? Mapping.Locality.of(1, 1, 1, 0)
        : Mapping.Locality.of(
            cost.onFabric / total,
            cost.inNode / total,
            cost.underOneSwitch / total,
            cost.cost / total);
  }
}
