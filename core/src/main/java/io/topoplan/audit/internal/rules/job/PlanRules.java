package io.topoplan.audit.internal.rules.job;

import static java.util.stream.Collectors.groupingBy;

import com.google.common.collect.Iterables;
import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Groups;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.launch.internal.binding.PlanValidity;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Cpus;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.model.internal.HostNames;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Rank;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/** Compares a job with the plan that was made for it. */
public final class PlanRules {
  private static final String FIX =
      Fix.of(
          "Make the plan again with --format mpirun, srun or mpich, save it as job.sh, and let it"
              + " start the job:",
          "sh job.sh COMMAND");

  private PlanRules() {}

  /** Finds ranks that are not where a plan put them, and planned GPUs that have changed. */
  public static void planNotFollowed(Evidence evidence, Verdict verdict) {
    evidence.plans().forEach(plan -> checkGpusUnchanged(plan, evidence.hardware(), verdict));
    if (evidence.plans().size() == 1) {
      compare(evidence.plans().get(0), evidence, verdict);
    } else if (!evidence.plans().isEmpty()) {
      evidence.ranks().forEach(seen -> findAmong(evidence.plans(), seen, verdict));
    }
  }

  /**
   * Checks that a process keeps to one of several plans. It may be a service, which has all the
   * ranks' GPUs and CPUs.
   */
  private static void findAmong(List<Plan> plans, ObservedRank seen, Verdict verdict) {
    verdict.checks(!seen.gpus().isEmpty());
    for (Plan plan : plans) {
      List<Rank> local =
          plan.ranks().stream().filter(rank -> mayBeSameHost(rank.node(), seen.host())).toList();
      List<GpuId> gpus = local.stream().flatMap(rank -> rank.gpus().stream()).toList();
      CpuSet cpus = cpusOf(local);
      if (!Collections.disjoint(gpus, seen.gpus())
          && !(gpus.containsAll(seen.gpus())
              && (cpus.isEmpty() || cpus.containsAll(seen.cpus().orElse(cpus))))) {
        verdict
            .fire("The ranks are not placed as planned.", FIX)
            .ofPlacement(seen)
            .quoting(
                seen.quote()
                    + ", but the plan has "
                    + DeviceNumbers.gpus(gpus)
                    + " and CPUs "
                    + cpus);
      }
    }
  }

  private static boolean mayBeSameHost(Optional<String> one, Optional<String> other) {
    return one.isEmpty() || other.isEmpty() || HostNames.isSame(one.get(), other.get());
  }

  private static CpuSet cpusOf(List<Rank> ranks) {
    return CpuSet.unionOf(ranks.stream().flatMap(rank -> rank.cpus().stream()).toList());
  }

  /** Finds GPUs and cores that two plans both have. */
  public static void plansOverlap(Evidence evidence, Verdict verdict) {
    List<Plan> plans = evidence.plans();
    verdict.checks(plans.size() > 1);
    String fix =
        Fix.of(
            "Plan one of them again, round the others:",
            "topoplan plan --ranks N --beside OTHER.json --out NEW.json");
    for (int second = 1; second < plans.size(); second++) {
      Function<Optional<String>, Optional<Topology>> nodes =
          evidence.hardware().among(plans.get(second));
      for (int first = 0; first < second; first++) {
        for (List<Rank> local : Groups.by(plans.get(second).ranks().stream(), Rank::node)) {
          Optional<String> host = local.get(0).node();
          List<Rank> others =
              plans.get(first).ranks().stream()
                  .filter(rank -> mayBeSameHost(rank.node(), host))
                  .toList();
          String both =
              "plans " + (first + 1) + " and " + (second + 1) + ", in the order given, both have ";
          List<GpuId> gpus =
              local.stream()
                  .flatMap(
                      rank ->
                          rank.gpus().stream()
                              .filter(
                                  gpu ->
                                      others.stream()
                                          .anyMatch(other -> sharesGpu(rank, other, gpu))))
                  .distinct()
                  .toList();
          CpuSet own = cpusOf(local);
          CpuSet cpus =
              cpusOf(others)
                  .intersection(
                      nodes
                          .apply(host)
                          .map(node -> Cpus.withSiblings(node.cpus(), own))
                          .orElse(own));
          String where = host.map(name -> " of " + name).orElse("");
          if (!gpus.isEmpty()) {
            verdict
                .fire(Level.ERROR, "Two jobs are planned on the same GPU.", fix)
                .quoting(both + DeviceNumbers.gpus(gpus) + where);
          }
          if (!cpus.isEmpty()) {
            verdict
                .fire("Two jobs are planned on the same cores.", fix)
                .quoting(both + "the cores of CPUs " + cpus + where);
          }
        }
      }
    }
  }

  private static boolean sharesGpu(Rank one, Rank other, GpuId gpu) {
    return other.gpus().contains(gpu)
        && (one.migInstance().isEmpty()
            || other.migInstance().isEmpty()
            || one.migInstance().equals(other.migInstance()));
  }

  private static void compare(Plan plan, Evidence evidence, Verdict verdict) {
    Map<Optional<String>, List<Rank>> byHost =
        plan.ranks().stream().collect(groupingBy(rank -> rank.node().map(HostNames::shortName)));
    int stated = evidence.log().statedRanks().orElse(0);
    int size = plan.ranks().size();
    if (stated > 0 && stated < size && evidence.log().communicators().size() < 2) {
      verdict
          .fire("The job has fewer ranks than were planned.", FIX)
          .likelyIf(true)
          .quoting("the log's largest communicator has " + stated + " ranks, and the plan " + size);
    }
    Set<Rank> matched = new HashSet<>();
    List<Rank> local = List.of();
    for (ObservedRank seen : evidence.ranks()) {
      if (seen.origin() == ObservedRank.Origin.PLAN) {
        return;
      }
      verdict.checks(true);
      // A plan for one host may be run on any identical host.
      local =
          byHost.size() == 1
              ? plan.ranks()
              : byHost.getOrDefault(seen.host().map(HostNames::shortName), List.of());
      Optional<Rank> planned = plannedFor(seen, plan, local, byHost.size() > 1);
      planned.ifPresent(matched::add);
      List<String> differences =
          planned
              .map(rank -> differences(seen, rank, byHost.size() > 1))
              .orElse(List.of("no such rank"));
      if (!differences.isEmpty()) {
        verdict
            .fire("The ranks are not placed as planned.", FIX)
            .ofPlacement(seen)
            .quoting(seen.quote() + ", but the plan has " + String.join(" and ", differences));
      }
    }
    if (!evidence.ranks(ObservedRank.Origin.PROCESS).isEmpty() && !evidence.filteredByPid()) {
      for (Rank rank : Iterables.filter(local, rank -> !matched.contains(rank))) {
        verdict
            .fire("No process was found for a planned rank.", FIX)
            .of(Subject.rank(rank.rank()))
            .likelyIf(true)
            .quoting("the plan has rank " + rank.rank() + " on " + DeviceNumbers.gpus(rank.gpus()));
      }
    }
  }

  private static void checkGpusUnchanged(Plan plan, Hardware hardware, Verdict verdict) {
    Function<Optional<String>, Optional<Topology>> nodes = hardware.among(plan);
    for (Rank rank : plan.ranks()) {
      Optional<String> change =
          nodes.apply(rank.node()).flatMap(node -> PlanValidity.change(rank, node));
      if (change.isPresent()) {
        String text = "The node has changed since the plan was made, so it must not be launched.";
        String fix =
            Fix.of(
                "Find out why it changed, and plan again:",
                "topoplan plan --format json > plan.json");
        verdict.fire(Level.ERROR, text, fix).of(Subject.rank(rank.rank())).quoting(change.get());
      }
    }
  }

  /** Finds the planned rank for an observed one: by rank, else local rank, else GPU. */
  private static Optional<Rank> plannedFor(
      ObservedRank seen, Plan plan, List<Rank> local, boolean severalHosts) {
    if (seen.rank().isPresent() && (severalHosts || seen.localRank().isEmpty())) {
      return seen.rank().filter(number -> number < plan.ranks().size()).map(plan.ranks()::get);
    }
    Predicate<Rank> matches =
        seen.localRank().isPresent()
            ? rank -> rank.localRank() == seen.localRank().get()
            : rank -> local.size() == 1 || !Collections.disjoint(rank.gpus(), seen.gpus());
    return local.stream().filter(matches).findFirst();
  }

  private static List<String> differences(ObservedRank seen, Rank planned, boolean severalHosts) {
    List<String> differences = new ArrayList<>();
    Optional<String> host = seen.host().map(HostNames::shortName);
    planned
        .node()
        .filter(name -> severalHosts && !host.stream().allMatch(HostNames.shortName(name)::equals))
        .ifPresent(name -> differences.add("the host " + name));
    if (!seen.gpus().isEmpty() && Collections.disjoint(planned.gpus(), seen.gpus())) {
      differences.add(DeviceNumbers.gpus(planned.gpus()));
    }
    // A rank may pin its own threads more narrowly.
    planned
        .cpus()
        .filter(cpus -> !cpus.containsAll(seen.cpus().orElse(cpus)))
        .ifPresent(cpus -> differences.add("CPUs " + cpus));
    return differences;
  }
}
