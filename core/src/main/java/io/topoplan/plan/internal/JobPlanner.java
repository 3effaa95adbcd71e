package io.topoplan.plan.internal;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.base.Suppliers;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import io.topoplan.model.Topology;
import io.topoplan.plan.HostPolicy;
import io.topoplan.plan.Placement;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Prediction;
import io.topoplan.plan.Rank;
import io.topoplan.plan.Refusal;
import io.topoplan.plan.internal.explain.HostReasons;
import io.topoplan.plan.internal.explain.RefusalExplainer;
import io.topoplan.plan.internal.gpu.GpuChooser;
import io.topoplan.plan.internal.hosts.Capacities;
import io.topoplan.plan.internal.hosts.FreeHosts;
import io.topoplan.plan.internal.hosts.GivenHosts;
import io.topoplan.plan.internal.hosts.HostAllocation;
import io.topoplan.plan.internal.hosts.HostCapacity;
import io.topoplan.plan.internal.hosts.HostChooser;
import io.topoplan.plan.internal.hosts.HostOutcome;
import io.topoplan.plan.internal.hosts.OneHostSearch;
import io.topoplan.plan.internal.hosts.WholeJob;
import io.topoplan.plan.internal.node.Job;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Plans one request, as often as it is asked and on whatever is free then. It remembers what each
 * offer can give, so it is for one thread at a time.
 *
 * <p>It looks for one host that has room, then for several by the request's policy, and hands them
 * to a {@link PlanAssembler}.
 */
public final class JobPlanner {
  /**
   * The largest, where the request gives no size; then that on the fewest hosts; then the fastest.
   */
  private static final Comparator<Plan> BEST_FIRST =
      Comparator.<Plan>comparingInt(plan -> -plan.ranks().size())
          .thenComparingLong(plan -> plan.ranks().stream().map(Rank::node).distinct().count())
          .thenComparingDouble(
              plan -> -plan.prediction().map(Prediction::busGigabytesPerSecond).orElse(0.0));

  private final PlanEngine engine;
  private final Job job;
  private final List<Capacities> byType;
  private final Supplier<JobPlanner> ofGpusAlone;

  /** The plan of the whole job on one host, but for what depends on which host that is. */
  private final Map<HostCapacity, Placement> onOneHost = new HashMap<>();

  private final Supplier<Optional<Refusal>> whenIdle = Suppliers.memoize(this::refusalWhenIdle);

  public JobPlanner(PlanEngine engine, Job job) {
    this(engine, job, ofGpus -> new JobPlanner(engine, ofGpus));
  }

  /**
   * Takes where to get the planner of the job's GPUs alone, which jobs that differ in cores and
   * memory can share.
   */
  public JobPlanner(PlanEngine engine, Job job, Function<Job, JobPlanner> planners) {
    this.ofGpusAlone =
        Suppliers.memoize(
            () -> {
              PlanRequest request =
                  job.request().toBuilder().coresPerRank(null).memoryBytesPerRank(null).build();
              return request.equals(job.request()) ? this : planners.apply(job.with(request));
            });
    this.engine = engine;
    this.job = job;
    this.byType = engine.byType(job).stream().map(this::capacities).toList();
  }

  private Capacities capacities(Job kept) {
    WholeJob whole = kept.request().ranks().map(ranks -> whole(kept, ranks)).orElse(null);
    return new Capacities(kept, model -> engine.onKind(model, kept), whole);
  }

  private WholeJob whole(Job kept, int ranks) {
    GpuChooser.checkIncludes(kept.gpusFor(ranks), Set.copyOf(kept.request().requiredGpus()).size());
    return new WholeJob(kept, ranks, engine.tree);
  }

  /** Returns how many offers it remembers. */
  public int remembered() {
    int offers = 0;
    for (Capacities type : byType) {
      offers += type.remembered();
    }
    return offers;
  }

  public Placement plan(FreeHosts free) {
    Placement placement = place(free);
    if (placement instanceof Refusal refusal && whenIdle.get().isPresent()) {
      // What is short now matters less than what always will be.
      Refusal lasting = whenIdle.get().get();
      return (lasting.cause() == refusal.cause() ? refusal : lasting).forEver();
    }
    return placement;
  }

  private Optional<Refusal> refusalWhenIdle() {
    PlanRequest idle = job.request().withAllFree();
    // Traffic may not suit the larger job that more free GPUs would make.
    Job same =
        new Job(
            idle,
            job.traffic().filter(traffic -> idle.ranks().isPresent()),
            job.type(),
            job.isPart());
    return new JobPlanner(engine, same).place(engine.idle.get()) instanceof Refusal refusal
        ? Optional.of(refusal)
        : Optional.empty();
  }

  /** Plans the job, but does not find out whether a refused one can ever fit. */
  public Placement place(FreeHosts free) {
    Optional<Plan> alone = planOnOneHost(free);
    if (alone.isPresent()) {
      return alone.get();
    }
    List<Placement> placements = byType.stream().map(type -> placeAmong(free, type)).toList();
    Optional<Plan> best =
        placements.stream().filter(Plan.class::isInstance).map(Plan.class::cast).min(BEST_FIRST);
    return best.isPresent()
        ? best.get()
        : Collections.max(
            Lists.transform(placements, each -> (Refusal) each), RefusalExplainer.BY_NEARNESS);
  }

  private Optional<Plan> planOnOneHost(FreeHosts free) {
    PlanRequest request = job.request();
    int ranks = request.ranks().orElse(0);
    if (ranks == 0
        || !job.wantsGpus()
        || engine.hosts.size() == 1
        || request.hosts().kind() != HostPolicy.Kind.BEST) {
      return Optional.empty();
    }
    OneHostSearch search = new OneHostSearch(free, request, ranks);
    for (int type = 0; type < byType.size(); type++) {
      search.search(byType.get(type), ofGpusAlone.get().byType.get(type));
    }
    HostAllocation found = search.found().orElse(null);
    if (found == null
        || !(onOneHost.computeIfAbsent(
                found.capacity(),
                capacity ->
                    new PlanAssembler(engine, job, List.of(found)).assemble(List.of(), true))
            instanceof Plan plan)) {
      return Optional.empty();
    }
    boolean fasterSpreadOut = search.isFasterSpreadOut(found);
    Topology host = engine.hosts.get(found.host());
    return Optional.of(
        plan.withRanks(PlanAssembler.onHost(plan.ranks(), host))
            .optimal(plan.optimal() && !fasterSpreadOut)
            .reasons(
                ImmutableList.copyOf(
                    Iterables.concat(
                        HostReasons.ofOneHost(engine.names.get(found.host()), fasterSpreadOut),
                        plan.reasons())))
            .build());
  }

  private Placement placeAmong(FreeHosts free, Capacities type) {
    List<HostCapacity> capacities = type.ofEach(free);
    int ranks = countRanks(capacities);
    if (job.request().ranks().isEmpty()) {
      capacities = type.of(whole(type.job, ranks)).ofEach(free);
    }
    HostOutcome outcome = findHosts(free, ranks, capacities);
    RefusalExplainer explainer =
        new RefusalExplainer(
            engine.names,
            outcome instanceof HostOutcome.NoRoom noRoom ? noRoom.capacities() : capacities,
            job,
            ranks);
    if (outcome instanceof HostOutcome.Given given) {
      Placement placement =
          new PlanAssembler(engine, job, engine.rails.align(given.allocations(), capacities))
              .assemble(List.of(), true);
      return placement instanceof Refusal refusal
          ? explainer.byGpuConstraint().orElse(refusal)
          : placement;
    }
    if (outcome instanceof HostOutcome.Chosen chosen) {
      return new PlanAssembler(engine, job, engine.rails.align(chosen.allocations(), capacities))
          .assemble(
              HostReasons.of(chosen, engine.tree, engine.names),
              chosen.proved() && !chosen.fasterSpreadOut());
    }
    return outcome instanceof HostOutcome.NoRoom noRoom
        ? explainer.noRoom(noRoom.mostRoom())
        : explainer.offFabric(engine.tree.hasBlocks());
  }

  /**
   * Returns the job's size. By default it fills the free GPUs, but is never 0, so that no free GPU
   * leads to a refusal.
   */
  private int countRanks(List<HostCapacity> capacities) {
    PlanRequest request = job.request();
    if (request.hosts().kind() == HostPolicy.Kind.EXACTLY) {
      long given =
          request.hosts().ranksByHost().values().stream().mapToLong(Integer::longValue).sum();
      long asked = request.ranks().map(Long::valueOf).orElse(given);
      checkUsage(asked == given, "the hosts have %s ranks, not %s", given, asked);
      return Ints.saturatedCast(given);
    }
    if (request.ranks().isPresent()) {
      return request.ranks().get();
    }
    long room =
        Longs.max(
            engine.tree.sums(capacities.stream().mapToInt(HostCapacity::ranksByGpus).toArray()));
    int forRequired =
        job.ranksOn(Set.copyOf(request.requiredGpus()).size() + request.gpusPerRank() - 1);
    return room > 0
        ? Ints.saturatedCast(room)
        : request.ranksPerNode().orElse(Math.max(1, forRequired));
  }

  private HostOutcome findHosts(FreeHosts free, int ranks, List<HostCapacity> capacities) {
    HostPolicy policy = job.request().hosts();
    if (policy.kind() == HostPolicy.Kind.EXACTLY) {
      return GivenHosts.exactly(capacities, engine.names, job.request());
    }
    if (engine.hosts.size() == 1 && job.request().ranksPerNode().orElse(ranks) == ranks) {
      return new HostOutcome.Given(List.of(new HostAllocation(0, capacities.get(0), ranks)));
    }
    return policy.kind() == HostPolicy.Kind.EVENLY
        ? GivenHosts.evenly(capacities, job, ranks)
        : new HostChooser(free, capacities, job, ranks, engine.rails).choose();
  }
}
