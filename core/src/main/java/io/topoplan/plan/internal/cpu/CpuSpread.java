package io.topoplan.plan.internal.cpu;

import static java.util.stream.Collectors.groupingBy;

import com.google.common.collect.ContiguousSet;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Cpus;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Spreads ranks that have no GPUs over a node, so that each has as much cache and memory bandwidth
 * as it can. It shares them out from the top down: among sockets, then NUMA nodes and L3 caches,
 * whichever are larger, and then cores.
 */
final class CpuSpread {
  /** The sockets, NUMA nodes and caches, the largest first. */
  private final List<CpuSet> groups = new ArrayList<>();

  private final boolean leavesNoneOver;
  private final List<List<Core>> regions = new ArrayList<>();

  private CpuSpread(Topology node, boolean leavesNoneOver) {
    this.leavesNoneOver = leavesNoneOver;
    groups.addAll(node.cpus().packages());
    groups.addAll(Cpus.ofEach(node.numaNodes()));
    groups.addAll(node.cpus().l3Caches());
    groups.sort(Comparator.comparingInt(group -> -group.size()));
  }

  /**
   * Returns the part of the node that each rank has to itself, with at least so many cores. There
   * must be enough.
   */
  static List<List<Core>> regions(
      Topology node, List<Core> free, int ranks, int least, boolean leavesNoneOver) {
    CpuSpread spread = new CpuSpread(node, leavesNoneOver);
    spread.share(free, ranks, least);
    return spread.regions;
  }

  private void share(List<Core> cores, int ranks, int least) {
    List<List<Core>> parts = parts(cores);
    int[] counts = new int[parts.size()];
    if (ranks > 1 && parts.size() < cores.size()) {
      // Each further rank goes where ranks then have the most cores.
      for (int rank = 0; rank < ranks; rank++) {
        counts[
            Collections.max(
                ContiguousSet.closedOpen(0, counts.length),
                Comparator.comparingDouble(
                    part -> parts.get(part).size() / (counts[part] + 1.0)))]++;
      }
    }
    boolean fits =
        Ints.max(counts) > 0
            && IntStream.range(0, counts.length)
                .allMatch(part -> parts.get(part).size() >= (long) counts[part] * least);
    if (fits && 2 * ranks > parts.size() && !(leavesNoneOver && Ints.min(counts) == 0)) {
      IntStream.range(0, counts.length)
          .filter(part -> counts[part] > 0)
          .forEach(part -> share(parts.get(part), counts[part], least));
      return;
    }
    int each = parts.size() / ranks;
    List<List<Core>> ofWholeParts =
        each == 0
            ? List.of()
            : Lists.partition(parts, each).stream().limit(ranks).map(CpuSpread::inOrder).toList();
    if (each > 0
        && !leavesNoneOver
        && ofWholeParts.stream().allMatch(region -> region.size() >= least)) {
      regions.addAll(ofWholeParts);
    } else {
      List<Core> all = inOrder(parts);
      IntStream.range(0, ranks)
          .forEach(
              rank ->
                  regions.add(
                      all.subList(rank * all.size() / ranks, (rank + 1) * all.size() / ranks)));
    }
  }

  private static List<Core> inOrder(List<List<Core>> parts) {
    return parts.stream().flatMap(List::stream).toList();
  }

  /**
   * Divides cores by the largest groups that do not have them all, and in the end into single ones.
   */
  private List<List<Core>> parts(List<Core> cores) {
    CpuSet all = CpuSet.unionOf(Lists.transform(cores, Core::cpus));
    List<CpuSet> smaller =
        groups.stream().filter(group -> group.intersects(all) && !group.containsAll(all)).toList();
    return List.copyOf(
        cores.stream()
            .collect(
                groupingBy(
                    core -> Iterables.find(smaller, core.cpus()::intersects, core.cpus()),
                    LinkedHashMap::new,
                    Collectors.toList()))
            .values());
  }
}
