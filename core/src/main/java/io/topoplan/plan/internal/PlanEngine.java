package io.topoplan.plan.internal;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Streams;
import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import io.topoplan.model.Cluster;
import io.topoplan.model.GpuId;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.HostKind;
import io.topoplan.model.internal.HostNames;
import io.topoplan.model.internal.NetworkTree;
import io.topoplan.plan.HostPolicy;
import io.topoplan.plan.PathWeights;
import io.topoplan.plan.Placement;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Prediction;
import io.topoplan.plan.Rank;
import io.topoplan.plan.Refusal;
import io.topoplan.plan.Vacancy;
import io.topoplan.plan.internal.explain.HostReasons;
import io.topoplan.plan.internal.explain.RefusalExplainer;
import io.topoplan.plan.internal.gpu.GpuChooser;
import io.topoplan.plan.internal.hosts.GivenHosts;
import io.topoplan.plan.internal.hosts.HostAllocation;
import io.topoplan.plan.internal.hosts.HostCapacity;
import io.topoplan.plan.internal.hosts.HostChooser;
import io.topoplan.plan.internal.hosts.HostOutcome;
import io.topoplan.plan.internal.hosts.WholeJob;
import io.topoplan.plan.internal.node.Job;
import io.topoplan.plan.internal.node.NodeModel;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Plans a job on a cluster, of which a single node is the smallest. Thread-safe.
 *
 * <p>It works out each host's {@link HostCapacity}, finds the hosts by the request's policy, and
 * hands them to a {@link PlanAssembler}.
 */
public final class PlanEngine {
  /**
   * The largest, where the request gives no size; then that on the fewest hosts; then the fastest.
   */
  private static final Comparator<Plan> BEST_FIRST =
      Comparator.<Plan>comparingInt(plan -> -plan.ranks().size())
          .thenComparingLong(plan -> plan.ranks().stream().map(Rank::node).distinct().count())
          .thenComparingDouble(
              plan -> -plan.prediction().map(Prediction::busGigabytesPerSecond).orElse(0.0));

  private final List<String> names;
  private final List<Topology> hosts;

  /** One for each host. Hosts of one kind share an instance. */
  private final List<NodeModel> models;

  private final List<NodeModel> kinds;
  private final NetworkTree tree;

  private PlanEngine(
      List<String> names, List<Topology> hosts, List<NodeModel> models, Network network) {
    this.names = names;
    this.hosts = hosts;
    this.models = models;
    this.kinds = models.stream().distinct().toList();
    this.tree = new NetworkTree(network, names);
  }

  public static PlanEngine of(Cluster cluster, PathWeights weights) {
    List<Topology> hosts = cluster.hosts().stream().map(cluster::topology).toList();
    Map<HostKind, NodeModel> byKind = new HashMap<>();
    List<NodeModel> models =
        hosts.stream()
            .map(
                host ->
                    byKind.computeIfAbsent(HostKind.of(host), kind -> NodeModel.of(host, weights)))
            .toList();
    return new PlanEngine(cluster.hosts(), hosts, models, cluster.network());
  }

  /** Returns the engine of a cluster of one host, which need not have a name. */
  public static PlanEngine ofOneHost(Topology host, NodeModel model) {
    List<String> names = List.of(host.hostName().orElse(HostNames.UNNAMED));
    return new PlanEngine(names, List.of(host), List.of(model), Network.oneSwitch(names));
  }

  /** Plans with the request's own free GPUs and CPUs on every host. */
  public Placement plan(Job job) {
    Map<NodeModel, HostCapacity> byKind =
        Maps.toMap(kinds, model -> new HostCapacity(model, forKind(model, job)));
    return planOn(job, models.stream().map(byKind::get).toList());
  }

  /** Plans with what is free on each host, in the cluster's order. */
  public Placement plan(Job job, List<Vacancy> vacancies) {
    Map<NodeModel, Function<Vacancy, HostCapacity>> byKind =
        Maps.toMap(kinds, model -> capacities(model, job));
    return planOn(
        job,
        Streams.zip(models.stream().map(byKind::get), vacancies.stream(), Function::apply)
            .toList());
  }

  /** Returns the capacity of a kind of host by its vacancy. Equal vacancies share one instance. */
  private Function<Vacancy, HostCapacity> capacities(NodeModel model, Job job) {
    Job own = forKind(model, job);
    Map<Vacancy, HostCapacity> distinct = new HashMap<>();
    return vacancy ->
        distinct.computeIfAbsent(vacancy, unused -> new HostCapacity(model, own.within(vacancy)));
  }

  /**
   * Drops the GPUs and CPUs that only other kinds of host have. Those that no host has stay, to be
   * reported. A kind that lacks a required GPU has nothing free.
   */
  private Job forKind(NodeModel model, Job job) {
    if (kinds.size() == 1) {
      return job;
    }
    Topology node = model.gpus.topology;
    List<Topology> all = Lists.transform(kinds, kind -> kind.gpus.topology);
    Predicate<GpuId> elsewhere =
        gpu ->
            !node.gpuIds().contains(gpu)
                && all.stream().anyMatch(kind -> kind.gpuIds().contains(gpu));
    PlanRequest.Builder request = job.request().toBuilder();
    job.request()
        .freeGpus()
        .ifPresent(free -> request.freeGpus(free.stream().filter(elsewhere.negate()).toList()));
    if (job.request().requiredGpus().stream().anyMatch(elsewhere)) {
      request.freeGpus(List.of()).requiredGpus(List.of());
    }
    job.request()
        .freeCpus()
        .filter(
            cpus ->
                node.cpus().complete()
                    && all.stream().anyMatch(kind -> kind.cpus().online().containsAll(cpus)))
        .ifPresent(cpus -> request.freeCpus(cpus.intersection(node.cpus().online())));
    return new Job(request.build(), job.traffic());
  }

  /**
   * Keeps a job to one vendor's hosts, unless the request names its hosts, since no library joins
   * NVIDIA's GPUs with AMD's.
   */
  private Placement planOn(Job job, List<HostCapacity> free) {
    List<Vendor> vendors =
        kinds.stream()
            .filter(kind -> kind.gpus.size > 0)
            .map(kind -> kind.vendor)
            .distinct()
            .toList();
    if (vendors.size() < 2 || job.request().hosts().kind() != HostPolicy.Kind.BEST) {
      return planAmong(job, free);
    }
    List<Placement> placements =
        vendors.stream()
            .map(
                vendor -> planAmong(job, HostCapacity.mapEach(free, host -> host.ofVendor(vendor))))
            .toList();
    return placements.stream()
        .filter(Plan.class::isInstance)
        .min(Comparator.comparing(Plan.class::cast, BEST_FIRST))
        .orElseGet(
            () ->
                Collections.max(
                    placements, Comparator.comparingLong(each -> ((Refusal) each).available())));
  }

  private Placement planAmong(Job job, List<HostCapacity> free) {
    int ranks = countRanks(job, free);
    WholeJob whole = new WholeJob(job, ranks, tree);
    List<HostCapacity> capacities = HostCapacity.mapEach(free, host -> host.partOf(whole));
    GpuChooser.checkIncludes(job.gpusFor(ranks), Set.copyOf(job.request().requiredGpus()).size());
    HostOutcome choice = findHosts(job, ranks, capacities);
    if (choice instanceof HostOutcome.Given given) {
      return new PlanAssembler(hosts, tree, job, given.allocations()).assemble(List.of(), true);
    }
    if (choice instanceof HostOutcome.Chosen chosen) {
      return new PlanAssembler(hosts, tree, job, chosen.allocations())
          .assemble(
              HostReasons.of(chosen, tree, names), chosen.proved() && !chosen.fasterSpreadOut());
    }
    return choice instanceof HostOutcome.NoRoom noRoom
        ? new RefusalExplainer(noRoom.capacities(), job, ranks).noRoom(noRoom.mostRoom())
        : new RefusalExplainer(capacities, job, ranks).noBlock();
  }

  /**
   * Returns the job's size. By default it fills the free GPUs, but is never 0, so that no free GPU
   * leads to a refusal.
   */
  private int countRanks(Job job, List<HostCapacity> capacities) {
    PlanRequest request = job.request();
    if (request.hosts().kind() == HostPolicy.Kind.EXACTLY) {
      long given =
          request.hosts().ranksByHost().values().stream().mapToLong(Integer::longValue).sum();
      long asked = request.ranks().map(Long::valueOf).orElse(given);
      checkUsage(asked == given, "the hosts have %s ranks, not %s", given, asked);
      return Ints.saturatedCast(given);
    }
    long room =
        Longs.max(tree.sums(capacities.stream().mapToInt(HostCapacity::ranksByGpus).toArray()));
    int forRequired =
        job.ranksOn(Set.copyOf(request.requiredGpus()).size() + request.gpusPerRank() - 1);
    int fewest = request.ranksPerNode().orElse(Math.max(1, forRequired));
    return request.ranks().orElse(room > 0 ? Ints.saturatedCast(room) : fewest);
  }

  private HostOutcome findHosts(Job job, int ranks, List<HostCapacity> capacities) {
    HostPolicy policy = job.request().hosts();
    if (policy.kind() == HostPolicy.Kind.EXACTLY) {
      return GivenHosts.exactly(capacities, names, job.request());
    }
    if (hosts.size() == 1 && job.request().ranksPerNode().orElse(ranks) == ranks) {
      return new HostOutcome.Given(List.of(new HostAllocation(0, capacities.get(0), ranks)));
    }
    return policy.kind() == HostPolicy.Kind.EVENLY
        ? GivenHosts.evenly(capacities, job, ranks)
        : new HostChooser(tree, capacities, job, ranks).choose();
  }
}
