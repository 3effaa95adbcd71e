package io.topoplan.audit.internal.rules.job;

import com.google.common.collect.Iterables;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Groups;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.json.internal.ObservedThreads;
import io.topoplan.model.CpuSet;
import io.topoplan.model.internal.Cpus;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Ranks crowd onto the same few CPUs. */
public final class RankCpuOverlap {
  private RankCpuOverlap() {}

  public static void check(Evidence evidence, Verdict verdict) {
    Stream<ObservedRank> known =
        evidence.ranks().stream()
            .filter(rank -> verdict.checks(rank.cpus().isPresent()))
            .filter(rank -> rank.origin() != ObservedRank.Origin.LOG || rank.pid().isPresent());
    for (List<ObservedRank> ranks : Groups.by(known, RankCpuOverlap::neighbourhood)) {
      if (!sharedMasks(evidence, ranks, verdict)) {
        pinnedThreads(evidence, ranks, verdict);
      }
    }
  }

  /** Returns a key for the ranks that run side by side. The jobs in a log may not have done so. */
  private static List<Optional<String>> neighbourhood(ObservedRank rank) {
    return rank.origin() == ObservedRank.Origin.LOG
        ? List.of(rank.machine(), rank.job())
        : List.of(rank.machine());
  }

  private static boolean sharedMasks(Evidence evidence, List<ObservedRank> ranks, Verdict verdict) {
    boolean fired = false;
    for (CpuSet mask : ranks.stream().map(rank -> rank.cpus().orElseThrow()).distinct().toList()) {
      List<ObservedRank> inside =
          ranks.stream().filter(rank -> mask.containsAll(rank.cpus().orElseThrow())).toList();
      long processes =
          inside.stream()
              .map(rank -> rank.pid().isEmpty() ? rank.rank() : List.of(rank.host(), rank.pid()))
              .distinct()
              .count();
      if (processes > 1 && mask.size() < 2 * processes && !isWholeNumaNode(mask, inside.get(0))) {
        for (ObservedRank rank : inside) {
          verdict
              .fire(
                  "Several processes share the same CPUs, with fewer than two for each.",
                  Rebinding.fix(evidence, rank))
              .of(rank.subject())
              .quoting(rank.quote());
        }
        fired = true;
      }
    }
    return fired;
  }

  private static boolean isWholeNumaNode(CpuSet mask, ObservedRank rank) {
    return Stream.concat(
            rank.gpuCpus().stream(),
            rank.node().stream().flatMap(node -> Cpus.ofEach(node.numaNodes()).stream()))
        .anyMatch(mask::containsAll);
  }

  /** Each rank's own pinning, as by GROMACS or OpenMP, starts from the first core unless told. */
  private static void pinnedThreads(Evidence evidence, List<ObservedRank> ranks, Verdict verdict) {
    CpuSet inUse = CpuSet.unionOf(ranks.stream().map(rank -> rank.cpus().orElseThrow()).toList());
    List<CpuSet> pinned = ranks.stream().map(RankCpuOverlap::pinnedCpus).toList();
    for (int i = 0; i < ranks.size(); i++) {
      ObservedRank rank = ranks.get(i);
      if (pinned.get(i).isEmpty() || inUse.containsAll(rank.cpuset().orElse(inUse))) {
        continue;
      }
      CpuSet others =
          CpuSet.unionOf(
              Iterables.concat(pinned.subList(0, i), pinned.subList(i + 1, pinned.size())));
      CpuSet shared = others.intersection(pinned.get(i));
      if (!shared.isEmpty()) {
        verdict
            .fire(
                "Busy threads of several processes are pinned to the same CPUs, while other CPUs"
                    + " idle. GROMACS needs a -pinoffset for each run.",
                Rebinding.fix(evidence, rank))
            .of(rank.subject())
            .quoting(
                "pid "
                    + rank.runningPid()
                    + " pins busy threads to CPUs "
                    + shared
                    + ", as another does");
      }
    }
  }

  private static CpuSet pinnedCpus(ObservedRank rank) {
    return ObservedThreads.cpusOf(
        rank.threads().filter(threads -> threads.busy() > 0 && rank.isOneCore(threads.cpus())));
  }
}
