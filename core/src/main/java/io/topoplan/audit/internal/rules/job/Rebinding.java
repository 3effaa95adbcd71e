package io.topoplan.audit.internal.rules.job;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.launch.internal.env.JobVariables;
import io.topoplan.launch.internal.env.RankVariables;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Cpus;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import io.topoplan.plan.Rank;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Writes the fix for badly placed ranks, from the planner's CPUs for their GPUs within their
 * cpuset. All ranks of a cpuset are planned together, so that no fix undoes another.
 */
final class Rebinding {
  private static final int MAX_RANKS = 64;
  private static final String RELAUNCH = "topoplan run -- COMMAND";

  private static final String MORE_CORES =
      "Give the job several cores for each rank (srun -c, or the pod's CPU limit), and stop the"
          + " launcher from pinning";
  private static final String UNPINNED_BY_ANY =
      Fix.of(
          MORE_CORES
              + ". Under Slurm, use srun --cpu-bind=none; with PyTorch, torchrun --no-python.",
          "mpirun --bind-to none " + RELAUNCH);
  private static final Map<RankVariables, String> UNPINNED =
      Maps.toMap(
          EnumSet.allOf(RankVariables.class),
          launcher -> Fix.of(MORE_CORES + ":", withoutPinning(launcher) + RELAUNCH));

  private Rebinding() {}

  static String fix(Evidence evidence, ObservedRank rank) {
    if (rank.origin() == ObservedRank.Origin.PLAN) {
      return Fix.of(
          "Plan again with more free cores near the GPUs, or with fewer ranks:",
          "topoplan plan --cores-per-rank 2");
    }
    if (rank.origin() == ObservedRank.Origin.LOG) {
      return unpinned(evidence.log().launcher());
    }
    List<ObservedRank> neighbours =
        evidence.ranks().stream().filter(other -> other.cpuset().equals(rank.cpuset())).toList();
    List<CpuSet> shares = neighbours.size() > MAX_RANKS ? List.of() : shares(rank, neighbours);
    if (shares.isEmpty() || shares.stream().anyMatch(rank::isOneCore)) {
      String owned = "The job's CPUs" + rank.cpuset().map(cpus -> ", " + cpus + ",").orElse("");
      int threads = 4 * rank.node().flatMap(node -> node.cpus().threadsPerCore()).orElse(2);
      Optional<RankVariables> launcher = RankVariables.in(rank.environment());
      return Fix.of(
          owned
              + " are too few for pinning to help. Give it two or more cores for each rank, as by"
              + " Slurm's --cpus-per-task="
              + threads
              + " or the container's CPU limit, and start it as:",
          withoutPinning(launcher.orElse(RankVariables.SLURM)) + RELAUNCH);
    }
    List<String> lines = new ArrayList<>();
    for (int i = 0; i < neighbours.size(); i++) {
      if (neighbours.get(i).job().equals(rank.job())) {
        lines.add(command(neighbours.get(i), shares.get(i)));
      }
    }
    return Fix.of(
        "These lines move the running job. Next time, unless the program pins its own threads, "
            + prevention(rank),
        lines.toArray(String[]::new));
  }

  /**
   * Returns the fix for ranks that are known from a log, in the form of its launcher if it shows.
   */
  static String unpinned(Optional<RankVariables> launcher) {
    return launcher.map(UNPINNED::get).orElse(UNPINNED_BY_ANY);
  }

  private static String command(ObservedRank rank, CpuSet cpus) {
    return rank.processes().size() == 1
        ? "taskset -apc " + cpus + " " + rank.runningPid()
        : rank.processes().stream()
            .map(process -> String.valueOf(process.pid()))
            .collect(joining(" ", "for pid in ", "; do taskset -apc " + cpus + " \"$pid\"; done"));
  }

  /** Says how to start the job so that neither its launcher nor a variable pins it. */
  private static String prevention(ObservedRank rank) {
    List<String> pinning =
        JobVariables.PINNING.stream().filter(rank.environment()::containsKey).toList();
    String start =
        RankVariables.in(rank.environment()).map(Rebinding::withoutPinning).orElse("") + RELAUNCH;
    return (pinning.isEmpty() ? "" : "unset " + String.join(" and ", pinning) + ", and ")
        + "start it as: "
        + start;
  }

  private static String withoutPinning(RankVariables launcher) {
    return switch (launcher) {
      case OPEN_MPI -> "mpirun --bind-to none ";
      case HYDRA -> "mpiexec -bind-to none ";
      case SLURM -> "srun --cpu-bind=none ";
      case TORCHRUN -> "torchrun --no-python ";
      case MVAPICH, NEWER_MVAPICH, PALS, FLUX -> "";
    };
  }

  /** Returns the CPUs for each of the ranks, or none if no plan fits. */
  private static List<CpuSet> shares(ObservedRank first, List<ObservedRank> ranks) {
    Topology node = first.node().orElse(null);
    if (node == null || first.cpuset().isEmpty()) {
      return List.of();
    }
    CpuSet cpuset = first.cpuset().get();
    CpuSet free = node.cpus().complete() ? cpuset.intersection(node.cpus().online()) : cpuset;
    if (ranks.stream().anyMatch(rank -> rank.gpus().isEmpty())) {
      return evenShares(node, free, ranks.size());
    }
    Multiset<GpuId> users =
        HashMultiset.create(ranks.stream().flatMap(rank -> rank.gpus().stream()).toList());
    int most = users.stream().mapToInt(users::count).max().orElseThrow();
    PlanRequest request =
        PlanRequest.builder().freeGpus(users.elementSet()).ranksPerGpu(most).freeCpus(free).build();
    if (!(Planner.of(node).plan(request) instanceof Plan plan)) {
      return List.of();
    }
    List<Rank> places = new ArrayList<>(plan.ranks());
    List<CpuSet> shares = new ArrayList<>();
    for (ObservedRank rank : ranks) {
      CpuSet share = CpuSet.empty();
      for (GpuId gpu : rank.gpus()) {
        Rank place = places.remove(Iterables.indexOf(places, each -> each.gpus().contains(gpu)));
        share = share.union(place.cpus().orElse(free));
      }
      shares.add(share);
    }
    return shares;
  }

  private static List<CpuSet> evenShares(Topology node, CpuSet free, int ranks) {
    List<CpuSet> cores =
        Cpus.coresInLogicalOrder(node).stream()
            .map(free::intersection)
            .filter(core -> !core.isEmpty())
            .toList();
    return cores.size() < ranks
        ? List.of()
        : Lists.partition(cores, cores.size() / ranks).stream()
            .limit(ranks)
            .map(CpuSet::unionOf)
            .toList();
  }
}
