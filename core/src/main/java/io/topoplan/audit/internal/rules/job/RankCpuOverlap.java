package io.topoplan.audit.internal.rules.job;

import static java.util.stream.Collectors.groupingBy;

import com.google.common.collect.Iterables;
import io.topoplan.audit.internal.evidence.Evidence;
import io.topoplan.audit.internal.evidence.SeenRank;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.json.internal.ObservedThreads;
import io.topoplan.model.CpuSet;
import io.topoplan.model.internal.Cpus;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Ranks crowd onto the same few CPUs. */
public final class RankCpuOverlap {
  private RankCpuOverlap() {}

  public static void check(Evidence evidence, Verdict verdict) {
    evidence.ranks.stream()
        .filter(
            rank ->
                verdict.checks(rank.cpus.isPresent())
                    && (rank.origin != SeenRank.Origin.LOG || !rank.pid.isEmpty()))
        .collect(
            groupingBy(
                rank -> List.of(rank.machine, rank.origin == SeenRank.Origin.LOG ? rank.job : ""),
                LinkedHashMap::new,
                Collectors.toList()))
        .values()
        .forEach(
            ranks -> {
              if (!sharedMasks(evidence, ranks, verdict)) {
                pinnedThreads(evidence, ranks, verdict);
              }
            });
  }

  private static boolean sharedMasks(Evidence evidence, List<SeenRank> ranks, Verdict verdict) {
    boolean fired = false;
    for (CpuSet mask : ranks.stream().map(rank -> rank.cpus.orElseThrow()).distinct().toList()) {
      List<SeenRank> inside =
          ranks.stream().filter(rank -> mask.containsAll(rank.cpus.orElseThrow())).toList();
      long processes =
          inside.stream()
              .map(
                  rank ->
                      rank.origin == SeenRank.Origin.PLAN
                          ? rank.rank
                          : List.of(rank.host, rank.pid))
              .distinct()
              .count();
      if (processes > 1 && mask.size() < 2 * processes && !isWholeNumaNode(mask, inside.get(0))) {
        inside.forEach(
            rank ->
                verdict
                    .fire(
                        "Several processes share the same CPUs, with fewer than two for each.",
                        Rebinding.fix(evidence, rank))
                    .of(rank.subject())
                    .quoting(rank.quote));
        fired = true;
      }
    }
    return fired;
  }

  private static boolean isWholeNumaNode(CpuSet mask, SeenRank rank) {
    return Stream.concat(
            rank.gpuCpus.stream(),
            rank.node.stream().flatMap(node -> Cpus.ofEach(node.numaNodes()).stream()))
        .anyMatch(mask::containsAll);
  }

  /** Each rank's own pinning, as by GROMACS or OpenMP, starts from the first core unless told. */
  private static void pinnedThreads(Evidence evidence, List<SeenRank> ranks, Verdict verdict) {
    CpuSet inUse = CpuSet.unionOf(ranks.stream().map(rank -> rank.cpus.orElseThrow()).toList());
    List<CpuSet> pinned =
        ranks.stream()
            .map(
                rank ->
                    ObservedThreads.cpusOf(
                        rank.threads()
                            .filter(
                                threads -> threads.busy() > 0 && rank.isOneCore(threads.cpus()))))
            .toList();
    for (int i = 0; i < ranks.size(); i++) {
      SeenRank rank = ranks.get(i);
      if (pinned.get(i).isEmpty() || inUse.containsAll(rank.cpuset.orElse(inUse))) {
        continue;
      }
      CpuSet others =
          CpuSet.unionOf(
              Iterables.concat(pinned.subList(0, i), pinned.subList(i + 1, pinned.size())));
      if (others.intersects(pinned.get(i))) {
        verdict
            .fire(
                "Busy threads of several processes are pinned to the same CPUs, while other CPUs"
                    + " idle. GROMACS needs a -pinoffset for each run.",
                Rebinding.fix(evidence, rank))
            .of(rank.subject())
            .quoting(
                "pid "
                    + rank.pid
                    + " pins busy threads to CPUs "
                    + others.intersection(pinned.get(i))
                    + ", as another does");
      }
    }
  }
}
