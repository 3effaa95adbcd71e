package io.topoplan.plan.internal;

import com.google.common.base.Suppliers;
import com.google.common.collect.LinkedHashMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import com.google.common.collect.Multisets;
import com.google.common.collect.Sets;
import io.topoplan.model.Cluster;
import io.topoplan.model.GpuId;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.HostKind;
import io.topoplan.model.internal.HostNames;
import io.topoplan.model.internal.network.NetworkTree;
import io.topoplan.plan.HostPolicy;
import io.topoplan.plan.PathWeights;
import io.topoplan.plan.Placement;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Vacancy;
import io.topoplan.plan.internal.explain.HostReasons;
import io.topoplan.plan.internal.hosts.FreeHosts;
import io.topoplan.plan.internal.hosts.RealRails;
import io.topoplan.plan.internal.node.GpuConstraint;
import io.topoplan.plan.internal.node.GpuType;
import io.topoplan.plan.internal.node.Job;
import io.topoplan.plan.internal.node.JobOnKind;
import io.topoplan.plan.internal.node.NodeModel;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * What planning knows of a cluster, of which a single node is the smallest: its hosts, their kinds
 * and their tree. Thread-safe. A {@link JobPlanner} does the planning of each request.
 */
public final class PlanEngine {
  public final List<String> names;
  public final List<Topology> hosts;

  /** One for each host. Hosts of one kind share an instance. */
  public final List<NodeModel> models;

  public final NetworkTree tree;
  final RealRails rails;
  final List<NodeModel> kinds;
  final Supplier<FreeHosts> idle;

  private PlanEngine(
      List<String> names,
      List<Topology> hosts,
      List<NodeModel> models,
      Network network,
      RealRails rails) {
    this.rails = rails;
    this.names = names;
    this.hosts = hosts;
    this.models = models;
    this.kinds = models.stream().distinct().toList();
    this.tree = new NetworkTree(network, names);
    this.idle = Suppliers.memoize(() -> new FreeHosts(tree, models, host -> null));
  }

  public static PlanEngine of(Cluster cluster, PathWeights weights) {
    return of(cluster, weights, new HashMap<>());
  }

  /**
   * Returns the engine of another cluster, which keeps what this one, with the standard weights,
   * knows of each kind.
   */
  public PlanEngine changedTo(Cluster cluster) {
    return of(
        cluster,
        PathWeights.standard(),
        new HashMap<>(Maps.uniqueIndex(kinds, kind -> HostKind.of(kind.gpus.topology))));
  }

  private static PlanEngine of(
      Cluster cluster, PathWeights weights, Map<HostKind, NodeModel> byKind) {
    List<Topology> hosts = cluster.hosts().stream().map(cluster::topology).toList();
    RealRails rails = new RealRails(cluster.network(), cluster.hosts(), hosts);
    List<NodeModel> models =
        IntStream.range(0, hosts.size())
            .mapToObj(rails::node)
            .map(
                host ->
                    byKind.computeIfAbsent(HostKind.of(host), kind -> NodeModel.of(host, weights)))
            .toList();
    return new PlanEngine(cluster.hosts(), hosts, models, cluster.network(), rails);
  }

  /** Returns the engine of a cluster of one host, which need not have a name. */
  public static PlanEngine ofOneHost(Topology host, NodeModel model) {
    List<String> names = List.of(host.hostName().orElse(HostNames.UNNAMED));
    Network network = Network.oneSwitch(names);
    return new PlanEngine(
        names,
        List.of(host),
        List.of(model),
        network,
        new RealRails(network, names, List.of(host)));
  }

  /** Plans with the request's own free GPUs and CPUs on every host. */
  public Placement plan(Job job) {
    return new JobPlanner(this, job).plan(idle.get());
  }

  /**
   * Plans with these vacancies. One that does not fit the cluster is left out, and the plan says
   * so.
   */
  public Placement plan(Job job, Map<String, Vacancy> vacancies) {
    SortedMap<String, String> leftOut = new TreeMap<>();
    Sets.difference(vacancies.keySet(), Set.copyOf(names))
        .forEach(host -> leftOut.put(host, "the cluster has no such host"));
    FreeHosts free =
        new FreeHosts(
            tree,
            models,
            host -> {
              Vacancy vacancy = vacancies.getOrDefault(names.get(host), FreeHosts.NOTHING);
              Optional<String> misfit = models.get(host).misfit(vacancy);
              misfit.ifPresent(cause -> leftOut.put(names.get(host), cause));
              return misfit.isPresent() ? FreeHosts.NOTHING : vacancy;
            });
    return HostReasons.withLeftOut(new JobPlanner(this, job).plan(free), leftOut);
  }

  /**
   * Returns the job once for each type of GPU that it could keep to, the commonest first, and then
   * that with the most memory. One whose hosts are given stays as it is.
   */
  List<Job> byType(Job job) {
    HostPolicy.Kind policy = job.request().hosts().kind();
    if (!job.wantsGpus()
        || job.type().isPresent()
        || policy == HostPolicy.Kind.EXACTLY
        || (policy == HostPolicy.Kind.EVENLY && kinds.size() > 1)) {
      return List.of(job);
    }
    Multiset<GpuType> types = LinkedHashMultiset.create();
    for (NodeModel kind : kinds) {
      onKind(kind, job)
          .passing(GpuConstraint.MEMORY, kind.gpus.free(Optional.of(kind.gpus.topology.gpuIds())))
          .stream()
          .mapToObj(kind.gpus::gpu)
          .sorted(Comparator.comparingLong(gpu -> -gpu.memoryBytes().orElse(0L)))
          .forEach(gpu -> types.add(GpuType.of(kind, gpu, job.request().mixesModels())));
    }
    if (types.elementSet().size() < 2) {
      return List.of(job);
    }
    Set<GpuType> all = Multisets.copyHighestCountFirst(types).elementSet();
    List<Job> jobs =
        all.stream()
            .filter(
                type -> all.stream().noneMatch(other -> other.covers(type) && !type.covers(other)))
            .map(job::keptTo)
            .toList();
    return jobs.size() > 1 ? jobs : List.of(job);
  }

  JobOnKind onKind(NodeModel model, Job job) {
    return new JobOnKind(model, kinds.size() == 1 ? job : forKind(model, job));
  }

  /**
   * Drops the GPUs and CPUs that only other kinds of host have. Those that no host has stay, to be
   * reported. A kind that lacks a required GPU has nothing free.
   */
  private Job forKind(NodeModel model, Job job) {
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
    return job.with(request.build());
  }
}
