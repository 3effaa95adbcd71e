package io.topoplan.read.internal.merge;

import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.Iterables;
import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.NumaId;
import io.topoplan.model.NumaNode;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.NumaFacts;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;

/** Joins what was read about NUMA nodes. */
final class NumaMerge {
  private NumaMerge() {}

  static List<NumaNode> merge(List<Facts> all, CpuMerge cpus) throws InputException {
    List<Facts> sources = cpus.sources();
    SortedSet<NumaId> ids = new TreeSet<>();
    for (int i = 0; i < sources.size(); i++) {
      Facts facts = sources.get(i);
      ids.addAll(facts.numaNodes.keySet());
      for (Facts earlier : sources.subList(0, i + 1)) {
        checkAgainst(facts, earlier);
      }
    }
    for (Facts facts : all) {
      for (DeviceFacts device : Iterables.concat(facts.gpus, facts.nics)) {
        if (device.numaNode != null) {
          ids.add(device.numaNode);
        }
      }
    }
    return ids.stream().map(id -> node(id, sources, cpus.layout().online())).toList();
  }

  private static void checkAgainst(Facts facts, Facts earlier) throws InputException {
    for (Map.Entry<NumaId, NumaFacts> entry : facts.numaNodes.entrySet()) {
      NumaFacts node = entry.getValue();
      CpuSet cpus = requireNonNullElse(node.cpus, CpuSet.empty());
      for (Map.Entry<NumaId, NumaFacts> other : earlier.numaNodes.entrySet()) {
        CpuSet otherCpus = other.getValue().cpus;
        if (!other.getKey().equals(entry.getKey())
            && otherCpus != null
            && otherCpus.intersects(cpus)) {
          String here =
              "CPUs "
                  + cpus.intersection(otherCpus)
                  + " are on NUMA node "
                  + entry.getKey().index();
          throw facts == earlier
              ? facts.error(node.line, here + " and on node " + other.getKey().index())
              : facts.contradiction(
                  node.line, here, earlier, "has them on node " + other.getKey().index());
        }
      }
      // Whole views may differ in the nodes without CPUs, which hwloc hides; a GPU's may not be
      // absent.
      if (!facts.cpus.complete
          && earlier.cpus.complete
          && !earlier.numaNodes.isEmpty()
          && !earlier.numaNodes.containsKey(entry.getKey())
          && facts.gpus.stream().anyMatch(gpu -> entry.getKey().equals(gpu.numaNode))) {
        throw facts.contradiction(
            node.line,
            "a GPU is on NUMA node " + entry.getKey().index(),
            earlier,
            "has no such node");
      }
    }
  }

  private static NumaNode node(NumaId id, List<Facts> sources, CpuSet online) {
    List<NumaFacts> views =
        sources.stream().map(facts -> facts.numaNodes.get(id)).filter(Objects::nonNull).toList();
    List<CpuSet> lists = views.stream().map(view -> view.cpus).filter(Objects::nonNull).toList();
    return NumaNode.of(
        id,
        lists.isEmpty()
            ? Optional.empty()
            : Optional.of(CpuSet.unionOf(lists).intersection(online)),
        Optional.ofNullable(Trust.first(views, view -> view.memoryBytes)),
        views.stream()
            .map(view -> view.distances)
            .filter(map -> !map.isEmpty())
            .findFirst()
            .orElse(Map.of()));
  }
}
