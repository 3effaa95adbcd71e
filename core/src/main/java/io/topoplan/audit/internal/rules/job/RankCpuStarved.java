package io.topoplan.audit.internal.rules.job;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.json.internal.ObservedProcess;
import io.topoplan.json.internal.ObservedThreads;
import io.topoplan.model.CpuSet;
import java.util.List;
import java.util.stream.Stream;

/** A rank's threads or workers take turns on one core. */
public final class RankCpuStarved {
  private static final CpuSet FIRST_TWO = CpuSet.of(0, 1);

  private RankCpuStarved() {}

  public static void check(Evidence evidence, Verdict verdict) {
    for (ObservedRank rank : evidence.ranks()) {
      if (!verdict.checks(rank.cpus().isPresent()) || isTinyMachine(rank)) {
        continue;
      }
      CpuSet cpus = rank.cpus().orElseThrow();
      switch (rank.origin()) {
        case PROCESS -> running(evidence, rank, verdict);
        case LOG -> {
          if (cpus.size() <= 2
              && (rank.isOneCore(cpus)
                  || rank.node().filter(node -> node.cpus().coresComplete()).isEmpty())
              && !mayBeWholeMachine(evidence, rank, cpus)) {
            verdict
                .fire(
                    "NCCL's threads, and most likely the whole process, have at most two CPUs.",
                    Rebinding.fix(evidence, rank))
                .of(rank.subject())
                .quoting(rank.quote());
          }
        }
        case PLAN -> {
          if (rank.isOneCore(cpus)) {
            verdict
                .fire("All threads would take turns on one core.", Rebinding.fix(evidence, rank))
                .of(rank.subject())
                .quoting(rank.quote());
          }
        }
      }
    }
  }

  private static boolean isTinyMachine(ObservedRank rank) {
    return rank.node()
        .filter(node -> node.cpus().complete() && node.cpus().online().size() <= 2)
        .isPresent();
  }

  private static boolean mayBeWholeMachine(Evidence evidence, ObservedRank rank, CpuSet cpus) {
    return cpus.equals(FIRST_TWO)
        && rank.node().filter(node -> node.cpus().online().size() > 2).isEmpty()
        && evidence.ranks().stream()
            .flatMap(other -> Stream.concat(other.cpus().stream(), other.gpuCpus().stream()))
            .allMatch(FIRST_TWO::containsAll);
  }

  private static void running(Evidence evidence, ObservedRank rank, Verdict verdict) {
    List<ObservedProcess> workers = rank.processes().subList(1, rank.processes().size());
    CpuSet ofAll = ObservedThreads.cpusOf(rank.threads());
    int busy = rank.threads().mapToInt(ObservedThreads::busy).sum();
    CpuSet ofBusy = ObservedThreads.cpusOf(rank.threads().filter(threads -> threads.busy() > 0));
    // Helpers such as a resource tracker may be free while the loaders, forked later, are not.
    List<ObservedProcess> loaders =
        workers.stream().anyMatch(RankCpuStarved::isLoader)
            ? workers.stream().filter(RankCpuStarved::isLoader).toList()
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
    verdict.fire(text, Rebinding.fix(evidence, rank)).of(rank.subject()).quoting(quote);
  }

  private static boolean isLoader(ObservedProcess process) {
    return process.name().equals("pt_data_worker");
  }
}
