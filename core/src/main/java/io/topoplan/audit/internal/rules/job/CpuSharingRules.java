package io.topoplan.audit.internal.rules.job;

import com.google.common.collect.Iterables;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Groups;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.json.internal.ObservedProcess;
import io.topoplan.json.internal.ObservedThreads;
import io.topoplan.model.CpuSet;
import io.topoplan.model.internal.Cpus;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Rules on ranks that have too few CPUs to themselves. */
public final class CpuSharingRules {
  static final String SHARED =
      "Several processes share the same CPUs, with fewer than two for each.";
  private static final CpuSet FIRST_TWO = CpuSet.of(0, 1);

  private CpuSharingRules() {}

  /** Finds ranks whose threads or workers take turns on one core. */
  public static void rankCpuStarved(Evidence evidence, Verdict verdict) {
    BindingRules.starved(evidence, verdict);
    boolean onlyTwoSeen =
        evidence.ranks().stream()
            .flatMap(other -> Stream.concat(other.cpus().stream(), other.gpuCpus().stream()))
            .allMatch(FIRST_TWO::containsAll);
    for (ObservedRank rank : evidence.ranks()) {
      if (!verdict.checks(rank.cpus().isPresent()) || isTinyMachine(rank)) {
        continue;
      }
      CpuSet cpus = rank.cpus().orElseThrow();
      boolean mayBeOneCore =
          rank.isOneCore(cpus) || rank.node().filter(node -> node.cpus().coresComplete()).isEmpty();
      if (rank.origin() == ObservedRank.Origin.PROCESS) {
        starvedProcess(evidence, rank, verdict);
      } else if (rank.origin() == ObservedRank.Origin.PLAN) {
        if (rank.isOneCore(cpus)) {
          String text = "All threads would take turns on one core.";
          fire(evidence, rank, text, verdict).quoting(rank.quote());
        }
      } else if (cpus.size() <= 2
          && mayBeOneCore
          && !(onlyTwoSeen && mayBeWholeMachine(rank, cpus))) {
        String text = "NCCL's threads, and most likely the whole process, have at most two CPUs.";
        fire(evidence, rank, text, verdict).quoting(rank.quote());
      }
    }
  }

  private static Fault fire(Evidence evidence, ObservedRank rank, String text, Verdict verdict) {
    return verdict.fire(text, Rebinding.fix(evidence, rank)).of(rank.subject());
  }

  private static boolean isTinyMachine(ObservedRank rank) {
    return rank.node()
        .filter(node -> node.cpus().complete() && node.cpus().online().size() <= 2)
        .isPresent();
  }

  /** Returns whether CPUs 0 and 1 may be all that the machine has. */
  private static boolean mayBeWholeMachine(ObservedRank rank, CpuSet cpus) {
    return cpus.equals(FIRST_TWO)
        && rank.node().filter(node -> node.cpus().online().size() > 2).isEmpty();
  }

  private static void starvedProcess(Evidence evidence, ObservedRank rank, Verdict verdict) {
    List<ObservedProcess> workers = rank.processes().subList(1, rank.processes().size());
    CpuSet ofAll = ObservedThreads.cpusOf(rank.threads());
    int busy = rank.threads().mapToInt(ObservedThreads::busy).sum();
    CpuSet ofBusy = ObservedThreads.cpusOf(rank.threads().filter(threads -> threads.busy() > 0));
    // Helpers such as a resource tracker may be free while the loaders, forked later, are not.
    List<ObservedProcess> loaders =
        workers.stream().anyMatch(CpuSharingRules::isLoader)
            ? workers.stream().filter(CpuSharingRules::isLoader).toList()
            : workers;
    CpuSet ofLoaders =
        ObservedThreads.cpusOf(loaders.stream().flatMap(worker -> worker.threads().stream()));
    String has = "pid " + rank.runningPid() + " has ";
    String text;
    String quote;
    if (rank.isOneCore(ofAll)) {
      text = "All threads" + (workers.isEmpty() ? "" : " and workers") + " take turns on one core.";
      quote = rank.quote();
    } else if (loaders.size() > 1 && rank.isOneCore(ofLoaders)) {
      text = "The worker processes, such as data loaders, all take turns on one core.";
      quote =
          has + loaders.size() + " workers (" + loaders.get(0).name() + ") on CPUs " + ofLoaders;
    } else if (busy > 1 && rank.isOneCore(ofBusy)) {
      text = "The busy threads take turns on one core.";
      quote = has + busy + " busy threads on CPUs " + ofBusy;
    } else {
      return;
    }
    fire(evidence, rank, text, verdict).quoting(quote);
  }

  private static boolean isLoader(ObservedProcess process) {
    return process.name().equals("pt_data_worker");
  }

  /** Finds ranks that crowd onto the same few CPUs. */
  public static void rankCpuOverlap(Evidence evidence, Verdict verdict) {
    BindingRules.overlap(evidence, verdict);
    Stream<ObservedRank> known =
        evidence.ranks().stream()
            .filter(rank -> rank.cpus().isPresent())
            .filter(rank -> rank.origin() != ObservedRank.Origin.LOG || rank.pid().isPresent());
    for (List<ObservedRank> ranks : Groups.by(known, CpuSharingRules::neighbourhood)) {
      // A log that shows one rank of a host may lack those that it shares with.
      verdict.checks(ranks.size() > 1 || ranks.get(0).origin() != ObservedRank.Origin.LOG);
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

  /** Fires for processes that share a mask with under two CPUs each, and returns whether it did. */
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
          fire(evidence, rank, SHARED, verdict).quoting(rank.quote());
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

  /** Fires for threads pinned to the same CPUs. GROMACS and OpenMP start each rank at core 0. */
  private static void pinnedThreads(Evidence evidence, List<ObservedRank> ranks, Verdict verdict) {
    CpuSet inUse = CpuSet.unionOf(ranks.stream().map(rank -> rank.cpus().orElseThrow()).toList());
    List<CpuSet> pinned = ranks.stream().map(CpuSharingRules::pinnedCpus).toList();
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
        String text =
            "Busy threads of several processes are pinned to the same CPUs, while other CPUs"
                + " idle. GROMACS needs a -pinoffset for each run.";
        String pins = " pins busy threads to CPUs " + shared + ", as another does";
        fire(evidence, rank, text, verdict).quoting("pid " + rank.runningPid() + pins);
      }
    }
  }

  private static CpuSet pinnedCpus(ObservedRank rank) {
    return ObservedThreads.cpusOf(
        rank.threads().filter(threads -> threads.busy() > 0 && rank.isOneCore(threads.cpus())));
  }
}
