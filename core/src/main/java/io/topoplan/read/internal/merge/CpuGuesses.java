package io.topoplan.read.internal.merge;

import static java.util.Comparator.comparingInt;

import com.google.common.collect.Lists;
import io.topoplan.model.Assumption;
import io.topoplan.model.CpuLayout;
import io.topoplan.model.CpuSet;
import io.topoplan.model.NumaNode;
import io.topoplan.model.internal.Cpus;
import io.topoplan.read.internal.facts.Facts;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Fills in cores and packages that no source listed, where the CPU numbering implies them. */
final class CpuGuesses {
  private static final String SETTLED_BY = "lscpu -p";

  private final List<Facts> sources;
  private final List<CpuSet> nodeCpus;
  private final Notes notes;

  CpuGuesses(List<Facts> sources, List<NumaNode> nodes, Notes notes) {
    this.sources = sources;
    this.nodeCpus = Cpus.ofEach(nodes);
    this.notes = notes;
  }

  CpuLayout complete(CpuLayout read, List<JoinedDevice> gpus) {
    if (read.online().isEmpty()) {
      return read;
    }
    return read.toBuilder()
        .cores(read.cores().isEmpty() ? cores(read, gpus) : read.cores())
        .packages(read.packages().isEmpty() ? packages(read) : read.packages())
        .build();
  }

  private List<CpuSet> cores(CpuLayout read, List<JoinedDevice> gpus) {
    int threads = read.threadsPerCore().orElse(0);
    if (threads == 1) {
      return read.online().stream().mapToObj(CpuSet::of).toList();
    }
    List<CpuSet> cores = threads > 1 && read.complete() ? byNumbering(read, threads) : List.of();
    if (cores.isEmpty() && threads <= 2) {
      Stream<CpuSet> gpuLists = gpus.stream().map(gpu -> gpu.cpus).filter(Objects::nonNull);
      Stream<CpuSet> lists = Stream.concat(nodeCpus.stream(), gpuLists);
      cores = byRanges(lists.map(read.online()::intersection).distinct().toList());
    }
    if (!cores.isEmpty()) {
      notes.assume(
          Assumption.Fact.SMT_SIBLINGS,
          "CPUs " + cores.get(0) + " are taken to be the threads of one core, and so on.",
          SETTLED_BY);
    }
    CpuSet unpaired = read.online().minus(CpuSet.unionOf(cores));
    if (!unpaired.isEmpty()) {
      notes.assume(
          Assumption.Fact.SMT_SIBLINGS,
          "Which of CPUs " + unpaired + " share a core is unknown; each counts as one.",
          SETTLED_BY);
    }
    return cores;
  }

  /**
   * Guesses the cores from the CPU numbers. POWER numbers a core's threads together; x86 servers
   * number every first thread first.
   */
  private List<CpuSet> byNumbering(CpuLayout read, int threads) {
    int total = read.online().union(read.offline()).stream().max().orElseThrow() + 1;
    String architecture = Trust.first(sources, facts -> facts.cpus.architecture);
    boolean adjacent = architecture != null && architecture.startsWith("ppc");
    // One node fits either numbering: virtual machines often use the adjacent one.
    if (total % threads != 0 || (!adjacent && nodeCpus.size() < 2)) {
      return List.of();
    }
    SortedMap<Integer, CpuSet> cores = new TreeMap<>();
    for (int cpu : read.online().stream().toArray()) {
      cores.merge(
          adjacent ? cpu / threads : cpu % (total / threads), CpuSet.of(cpu), CpuSet::union);
    }
    boolean fitsNodes =
        cores.values().stream()
            .allMatch(core -> nodeCpus.stream().filter(core::intersects).count() <= 1);
    return fitsNodes ? List.copyOf(cores.values()) : List.of();
  }

  /** Guesses the cores from CPU lists that have two ranges, one for each thread of a core. */
  private static List<CpuSet> byRanges(List<CpuSet> lists) {
    List<CpuSet> cores = new ArrayList<>();
    for (CpuSet list : lists) {
      if (!list.intersects(CpuSet.unionOf(cores))) {
        cores.addAll(pairRanges(list));
      }
    }
    cores.sort(comparingInt(CpuSet::first));
    return cores;
  }

  /** Reads {@code 0-19,40-59} as 20 cores. Offline CPUs may shorten or split the second range. */
  private static List<CpuSet> pairRanges(CpuSet list) {
    List<CpuSet> ranges = list.ranges();
    if (ranges.size() < 2 || ranges.get(0).size() < 2 || ranges.get(1).size() < 2) {
      return List.of();
    }
    int offset = ranges.get(1).first() - list.first();
    List<CpuSet> cores = new ArrayList<>();
    for (int cpu : ranges.get(0).stream().toArray()) {
      cores.add(list.contains(cpu + offset) ? CpuSet.of(cpu, cpu + offset) : CpuSet.of(cpu));
    }
    CpuSet rest = list.minus(CpuSet.unionOf(cores));
    if (ranges.size() > 2 && !rest.isEmpty()) {
      return List.of();
    }
    rest.stream().mapToObj(CpuSet::of).forEach(cores::add);
    return cores;
  }

  private List<CpuSet> packages(CpuLayout read) {
    Integer count = read.packageCount().orElse(null);
    if (count != null && count == 1 && read.complete()) {
      return List.of(read.online());
    }
    if (count == null
        || nodeCpus.size() % count != 0
        || !CpuSet.unionOf(nodeCpus).equals(read.online())) {
      notes.assume(Assumption.Fact.PACKAGES, "Which CPUs share a socket is unknown.", SETTLED_BY);
      return List.of();
    }
    int nodesEach = nodeCpus.size() / count;
    if (nodesEach > 1) {
      notes.assume(
          Assumption.Fact.PACKAGES,
          "Each socket is taken to hold " + nodesEach + " NUMA nodes with consecutive numbers.",
          SETTLED_BY);
    }
    return Lists.partition(nodeCpus, nodesEach).stream().map(CpuSet::unionOf).toList();
  }
}
