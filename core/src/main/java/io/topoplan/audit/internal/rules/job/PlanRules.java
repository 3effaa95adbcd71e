package io.topoplan.audit.internal.rules.job;

import static java.util.stream.Collectors.groupingBy;

import com.google.common.collect.Iterables;
import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.launch.internal.binding.PlanValidity;
import io.topoplan.model.Topology;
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
    Plan plan = evidence.plan().orElse(null);
    if (plan == null) {
      return;
    }
    checkGpusUnchanged(plan, evidence.hardware(), verdict);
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
