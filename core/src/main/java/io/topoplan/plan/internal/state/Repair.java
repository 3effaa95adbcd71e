package io.topoplan.plan.internal.state;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ContiguousSet;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Multiset;
import com.google.common.collect.SetMultimap;
import com.google.common.collect.Sets;
import com.google.common.collect.TreeMultimap;
import io.topoplan.model.GpuId;
import io.topoplan.model.internal.RangeList;
import io.topoplan.model.internal.network.NetworkTree;
import io.topoplan.plan.Compromise;
import io.topoplan.plan.GpuRequest;
import io.topoplan.plan.HostPolicy;
import io.topoplan.plan.Placement;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Prediction;
import io.topoplan.plan.Rank;
import io.topoplan.plan.Refusal;
import io.topoplan.plan.Selection;
import io.topoplan.plan.internal.JobPlanner;
import io.topoplan.plan.internal.JobPrediction;
import io.topoplan.plan.internal.bandwidth.JobExtent;
import io.topoplan.plan.internal.explain.Compromises;
import io.topoplan.plan.internal.node.GpuType;
import io.topoplan.plan.internal.node.Job;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;

/**
 * Places the ranks that a job has lost again, host by host, as near to its other ranks as there is
 * room.
 */
public final class Repair {
  /**
   * A copy, in which the ranks that are placed again are held, so that the next ones avoid them.
   */
  private final Books books;

  private final NetworkTree tree;
  private final String name;
  private final Job job;
  private final List<Rank> ranks;

  public Repair(Books books, String name, Job job) {
    this.ranks = new ArrayList<>(books.ranks(name));
    checkUsage(
        job.request().ranks().orElse(ranks.size()) == ranks.size()
            && ranks.stream()
                .allMatch(
                    rank ->
                        rank.gpus().size() == job.request().gpusPerRank()
                            && rank.migInstance().isPresent() == job.wantsMig()),
        "the request is not that of the job %s: it has other ranks",
        name);
    this.books = books.copy();
    this.tree = books.engine.tree;
    this.name = name;
    this.job = job;
  }

  public Placement run() {
    Map<Integer, List<Rank>> lost =
        ranks.stream()
            .filter(books::isLost)
            .collect(groupingBy(books::hostOf, TreeMap::new, Collectors.toList()));
    List<String> reasons = new ArrayList<>();
    List<Compromise> compromises = new ArrayList<>();
    for (Map.Entry<Integer, List<Rank>> host : lost.entrySet()) {
      List<Rank> own = host.getValue();
      // What they held is free again, but for what is lost.
      books.put(name, ranks.stream().filter(rank -> !own.contains(rank)).toList());
      Placement placement = place(host.getKey(), own);
      String which =
          (own.size() == 1 ? "rank " : "ranks ")
              + RangeList.of(own.stream().mapToInt(Rank::rank))
              + " of "
              + books.engine.names.get(host.getKey());
      if (placement instanceof Refusal refusal) {
        return explain(refusal, which, host.getKey());
      }
      List<Rank> placed = placement.planOrThrow().ranks();
      int[] numbers = renumber(own, placed);
      for (Compromise loss : placement.planOrThrow().compromises()) {
        List<Integer> concerned =
            loss.ranks().stream().map(rank -> numbers[rank]).sorted().toList();
        compromises.add(Compromises.renumbered(loss, concerned));
      }
      books.put(name, List.copyOf(ranks));
      reasons.add(
          "The new place of "
              + which
              + " is "
              + placed.stream()
                  .flatMap(rank -> rank.node().stream())
                  .distinct()
                  .collect(joining(", "))
              + ".");
    }
    reasons.add(lost.isEmpty() ? "No rank is lost." : "All other ranks stay where they are.");
    splitGroups().ifPresent(compromises::add);
    return Plan.builder(withLocalRanks())
        .goal(job.request().goal())
        .prediction(prediction().orElse(null))
        .compromises(compromises)
        .reasons(reasons)
        .build();
  }

  /**
   * Tries the same host, then one other, then several. The job's own other hosts come last, as
   * their local ranks would change.
   */
  private Placement place(int failed, List<Rank> lost) {
    Set<Integer> used = books.hostsOf(name);
    PlanRequest asked = job.request();
    PlanRequest part =
        asked.toBuilder()
            .traffic(null)
            .hosts(HostPolicy.best())
            .ranks(lost.size())
            .ranksPerNode(lost.size())
            .build();
    if (used.contains(failed)) {
      Placement beside = besideSurvivors(failed, lost, part);
      if (beside instanceof Plan || asked.ranksPerNode().isPresent() || asked.floor().isPresent()) {
        return beside;
      }
    }
    List<Set<Integer>> scopes = scopes(failed, used);
    PlanRequest divided =
        asked.ranksPerNode().isPresent() ? part : part.toBuilder().ranksPerNode(null).build();
    Placement placement = null;
    for (PlanRequest request : List.of(part, divided)) {
      for (Set<Integer> scope : scopes) {
        placement = plan(request, lost, host -> scope.contains(host) && !used.contains(host));
        if (placement instanceof Plan plan) {
          return onSameRails(plan, request, lost);
        }
      }
    }
    return asked.ranksPerNode().isPresent()
        ? requireNonNull(placement)
        : plan(divided, lost, scopes.get(scopes.size() - 1)::contains);
  }

  /** Takes the GPUs of the same host that suit those which the job still has there. */
  private Placement besideSurvivors(int host, List<Rank> lost, PlanRequest part) {
    if (job.wantsMig()) {
      return plan(part, lost, other -> other == host);
    }
    Set<GpuId> kept =
        books.ranks(name).stream()
            .filter(rank -> books.hostOf(rank) == host)
            .flatMap(rank -> rank.gpus().stream())
            .collect(toSet());
    GpuRequest whole =
        GpuRequest.builder(kept.size() + (int) job.gpusFor(lost.size()))
            .goal(part.goal())
            .floor(part.floor().orElse(null))
            .hosts(books.hostsOf(name).size())
            .requiredGpus(kept)
            .freeGpus(Sets.union(kept, Set.copyOf(books.vacancy(host).gpus())))
            .build();
    Selection selection = books.engine.models.get(host).chooseGpus(whole);
    return selection instanceof Refusal refusal
        ? refusal
        : plan(
            part.toBuilder()
                .requiredGpus(List.of())
                .floor(null)
                .freeGpus(selection.choiceOrThrow().gpus())
                .build(),
            lost,
            other -> other == host);
  }

  /**
   * Returns ever wider sets of hosts: the failed one's leaf if the job is there too, the job's
   * other leaves, and then all below each switch above the job. One that must stay in its block has
   * just that.
   */
  private List<Set<Integer>> scopes(int failed, Set<Integer> used) {
    NetworkTree.Branch own = tree.parentOf(failed);
    Set<Integer> leaves = used.stream().map(host -> tree.parentOf(host).id()).collect(toSet());
    Set<Set<Integer>> scopes = new LinkedHashSet<>();
    if (leaves.contains(own.id())) {
      scopes.add(Set.copyOf(own.hosts()));
      if (job.needsFabric() && own.device().block()) {
        return List.copyOf(scopes);
      }
    }
    scopes.add(
        used.isEmpty()
            ? ContiguousSet.closedOpen(0, books.engine.names.size())
            : leaves.stream()
                .flatMap(leaf -> tree.branches().get(leaf).hosts().stream())
                .collect(toSet()));
    tree.branches().stream()
        .sorted(Comparator.comparingInt(NetworkTree.Branch::level))
        .filter(branch -> !used.isEmpty() && branch.allHosts().anyMatch(used::contains))
        .filter(branch -> !branch.branches().isEmpty())
        .forEach(branch -> scopes.add(branch.allHosts().collect(toSet())));
    return List.copyOf(scopes);
  }

  /** Moves a plan for one host to the GPUs that the ranks had before, if it can. */
  private Plan onSameRails(Plan plan, PlanRequest request, List<Rank> lost) {
    int host = books.hostOf(plan.ranks().get(0));
    List<GpuId> before = lost.stream().flatMap(rank -> rank.gpus().stream()).distinct().toList();
    boolean applies =
        job.wantsWholeGpus()
            && books.engine.models.get(host) == books.engine.models.get(books.hostOf(lost.get(0)));
    return applies
            && plan(request.toBuilder().freeGpus(before).build(), lost, other -> other == host)
                instanceof Plan same
        ? same
        : plan;
  }

  private Placement plan(PlanRequest request, List<Rank> lost, IntPredicate hosts) {
    int failed = books.hostOf(lost.get(0));
    Optional<GpuType> type =
        lost.get(0).gpus().stream()
            .findFirst()
            .map(
                gpu ->
                    GpuType.of(
                        books.engine.models.get(failed),
                        books.engine.hosts.get(failed).gpu(gpu),
                        request.mixesModels()));
    Job part = new Job(request, Optional.empty(), type, !books.ranks(name).isEmpty());
    return new JobPlanner(books.engine, part).place(books.free.only(hosts));
  }

  /**
   * Gives each lost rank a new place, with the GPUs that it had if there is one. Returns the rank
   * in each place.
   */
  private int[] renumber(List<Rank> lost, List<Rank> placed) {
    int[] numbers = new int[placed.size()];
    List<Rank> open = new ArrayList<>(placed);
    for (Rank old : lost) {
      Rank next =
          open.remove(Math.max(0, Iterables.indexOf(open, each -> each.gpus().equals(old.gpus()))));
      ranks.set(old.rank(), next.toBuilder().rank(old.rank()).build());
      numbers[next.rank()] = old.rank();
    }
    return numbers;
  }

  /** Says where the ranks had to go, since the refusal's counts are only of the hosts there. */
  private Refusal explain(Refusal refusal, String which, int failed) {
    boolean staysOnHost =
        books.hostsOf(name).contains(failed)
            && (job.request().ranksPerNode().isPresent() || job.request().floor().isPresent());
    boolean staysInBlock = job.needsFabric() && tree.parentOf(failed).device().block();
    String where =
        staysOnHost
            ? "on that host, where the job's floor or ranks per node keep them unless the whole"
                + " host is lost"
            : staysInBlock
                ? "in the job's block, where its floor keeps them"
                : "on the hosts of its model that a switch joins to the job"
                    + (job.request().ranksPerNode().isPresent() ? " and that it is not on" : "");
    Refusal.Cause cause =
        refusal.cause() == Refusal.Cause.TOO_FEW_GPUS && staysInBlock
            ? Refusal.Cause.BELOW_FLOOR
            : refusal.cause();
    boolean countsGpus =
        refusal.cause() == Refusal.Cause.TOO_FEW_GPUS
            || refusal.cause() == Refusal.Cause.MIXED_MODELS;
    return Refusal.of(
            cause,
            refusal.requested(),
            refusal.available(),
            "there is no room for "
                + which
                + " "
                + where
                + (countsGpus ? "" : ": " + refusal.message()))
        .on(refusal.hosts());
  }

  private Optional<Compromise> splitGroups() {
    List<Integer> split =
        job.traffic()
            .map(
                traffic ->
                    traffic.inSplitGroups(
                        ranks.size(), rank -> domainOf(books.hostOf(ranks.get(rank)))))
            .orElse(List.of());
    return split.isEmpty() ? Optional.empty() : Optional.of(Compromises.ofSplitGroups(split));
  }

  /** Returns the first host of a host's block, or the host itself. */
  private int domainOf(int host) {
    NetworkTree.Branch parent = tree.parentOf(host);
    return parent.device().block() ? parent.hosts().get(0) : host;
  }

  private List<Rank> withLocalRanks() {
    Multiset<Integer> seen = HashMultiset.create();
    List<Rank> numbered = new ArrayList<>();
    ranks.forEach(
        rank -> numbered.add(rank.toBuilder().localRank(seen.add(books.hostOf(rank), 1)).build()));
    return numbered;
  }

  /** Returns the prediction for the slowest host, if each has one. */
  private Optional<Prediction> prediction() {
    SetMultimap<Integer, GpuId> gpus = TreeMultimap.create();
    ranks.forEach(rank -> gpus.putAll(books.hostOf(rank), rank.gpus()));
    List<Optional<Prediction>> ofHosts = new ArrayList<>();
    Map<Integer, JobExtent> extents =
        JobPrediction.extents(gpus.keySet(), tree, books.engine.models::get);
    extents.forEach(
        (host, extent) ->
            ofHosts.add(
                books.engine.models.get(host).predict(List.copyOf(gpus.get(host)), extent)));
    return !job.wantsWholeGpus() || ofHosts.contains(Optional.empty())
        ? Optional.empty()
        : ofHosts.stream()
            .flatMap(Optional::stream)
            .min(Comparator.comparingDouble(Prediction::busGigabytesPerSecond));
  }
}
