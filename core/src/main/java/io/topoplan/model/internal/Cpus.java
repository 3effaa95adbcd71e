package io.topoplan.model.internal;

import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingInt;

import io.topoplan.model.CpuLayout;
import io.topoplan.model.CpuSet;
import io.topoplan.model.NumaNode;
import io.topoplan.model.Topology;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Ways of grouping and counting a node's CPUs. */
public final class Cpus {
  private Cpus() {}

  /** Returns the CPUs that a job may use: those that the cgroup allowed, or else all. */
  public static CpuSet usable(CpuLayout layout) {
    return layout.allowed().orElse(layout.online());
  }

  /** Returns the CPUs of each NUMA node that is known to have some. */
  public static List<CpuSet> ofEach(List<NumaNode> nodes) {
    return nodes.stream()
        .flatMap(node -> node.cpus().stream())
        .filter(cpus -> !cpus.isEmpty())
        .toList();
  }

  /** Returns the cores that have any of the CPUs. A CPU of no known core counts as one. */
  public static List<CpuSet> coresOf(CpuLayout layout, CpuSet cpus) {
    List<CpuSet> known = layout.cores().stream().filter(cpus::intersects).toList();
    return Stream.concat(
            known.stream(), cpus.minus(CpuSet.unionOf(known)).stream().mapToObj(CpuSet::of))
        .toList();
  }

  /**
   * Returns the cores in hwloc's logical order, by which Slurm and Open MPI count them: package by
   * package, within that by NUMA node and L3 cache, and each level by its lowest CPU.
   */
  public static List<CpuSet> coresInLogicalOrder(Topology topology) {
    List<CpuSet> groups = new ArrayList<>(topology.cpus().packages());
    topology.numaNodes().forEach(node -> node.cpus().ifPresent(groups::add));
    groups.addAll(topology.cpus().l3Caches());
    groups.sort(comparingInt(group -> -group.size()));
    Map<CpuSet, int[]> places = new HashMap<>();
    for (CpuSet core : topology.cpus().cores()) {
      places.put(
          core,
          Stream.concat(groups.stream().filter(core::intersects).distinct(), Stream.of(core))
              .mapToInt(CpuSet::first)
              .toArray());
    }
    return topology.cpus().cores().stream()
        .sorted(comparing(places::get, Arrays::compare))
        .toList();
  }

  /** Returns these CPUs and the other threads of their cores, as far as those are known. */
  public static CpuSet withSiblings(CpuLayout layout, CpuSet cpus) {
    return cpus.union(CpuSet.unionOf(layout.cores().stream().filter(cpus::intersects).toList()));
  }
}
