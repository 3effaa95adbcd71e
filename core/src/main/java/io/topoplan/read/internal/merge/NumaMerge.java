package io.topoplan.read.internal.merge;

import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.NumaId;
import io.topoplan.model.NumaNode;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.NumaFacts;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Joins what was read about NUMA nodes. */
final class NumaMerge {
  private NumaMerge() {}

  static List<NumaNode> merge(CpuMerge cpus) throws InputException {
    List<Facts> sources = cpus.sources;
    Set<NumaId> ids = new TreeSet<>();
    for (int i = 0; i < sources.size(); i++) {
      Facts facts = sources.get(i);
      ids.addAll(facts.numaNodes.keySet());
      Stream.concat(facts.gpus.stream(), facts.nics.stream())
          .map(device -> device.numaNode)
          .filter(Objects::nonNull)
          .forEach(ids::add);
      for (Facts earlier : sources.subList(0, i + 1)) {
        checkAgainst(facts, earlier);
      }
    }
    return ids.stream().map(id -> node(id, sources, cpus.layout.online())).toList();
  }

  /** Checks that no CPU is on two NUMA nodes, and that each GPU's node exists. */
  private static void checkAgainst(Facts facts, Facts earlier) throws InputException {
    for (Map.Entry<NumaId, NumaFacts> entry : facts.numaNodes.entrySet()) {
      NumaId id = entry.getKey();
      int line = entry.getValue().line;
      CpuSet cpus = requireNonNullElse(entry.getValue().cpus, CpuSet.empty());
      for (Map.Entry<NumaId, NumaFacts> other : earlier.numaNodes.entrySet()) {
        CpuSet otherCpus = other.getValue().cpus;
        if (!other.getKey().equals(id) && otherCpus != null && otherCpus.intersects(cpus)) {
          String here = "CPUs " + cpus.intersection(otherCpus) + " are on NUMA node " + id.index();
          String there = "on node " + other.getKey().index();
          throw facts == earlier
              ? facts.error(line, here + " and " + there)
              : facts.contradiction(line, here, earlier, "has them " + there);
        }
      }
      // Complete sources may differ in the nodes without CPUs, which hwloc hides.
      if (!facts.cpus.complete
          && earlier.cpus.complete
          && !earlier.numaNodes.isEmpty()
          && !earlier.numaNodes.containsKey(id)
          && facts.gpus.stream().anyMatch(gpu -> id.equals(gpu.numaNode))) {
        throw facts.contradiction(
            line, "a GPU is on NUMA node " + id.index(), earlier, "has no such node");
      }
    }
  }

  private static NumaNode node(NumaId id, List<Facts> sources, CpuSet online) {
    List<NumaFacts> views =
        sources.stream().map(facts -> facts.numaNodes.get(id)).filter(Objects::nonNull).toList();
    Stream<CpuSet> lists = views.stream().map(view -> view.cpus).filter(Objects::nonNull);
    NumaFacts withDistances = Trust.firstWhere(views, view -> !view.distances.isEmpty());
    return NumaNode.of(
        id,
        lists.reduce(CpuSet::union).map(online::intersection),
        Optional.ofNullable(Trust.first(views, view -> view.memoryBytes)),
        withDistances == null ? Map.of() : withDistances.distances);
  }

  /**
   * hwloc hides a NUMA node that has no memory, and gives its CPUs and devices to another. Takes
   * those back where a second source shows the node.
   */
  static void restoreHiddenNodes(List<Facts> sources) {
    for (Facts hwloc : Iterables.filter(sources, facts -> facts.format == Format.HWLOC)) {
      CpuSet hidden =
          CpuSet.unionOf(
              sources.stream()
                  .filter(other -> other.format != Format.HWLOC)
                  .flatMap(
                      other ->
                          Maps.filterKeys(other.numaNodes, id -> !hwloc.numaNodes.containsKey(id))
                              .values()
                              .stream())
                  .map(node -> requireNonNullElse(node.cpus, CpuSet.empty()))
                  .toList());
      hwloc
          .numaNodes
          .values()
          .forEach(node -> node.cpus = node.cpus == null ? null : node.cpus.minus(hidden));
      for (DeviceFacts device : Iterables.concat(hwloc.gpus, hwloc.nics)) {
        device.numaNode =
            device.cpus != null && device.cpus.intersects(hidden) ? null : device.numaNode;
      }
    }
  }
}
