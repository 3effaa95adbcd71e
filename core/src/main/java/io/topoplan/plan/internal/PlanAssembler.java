package io.topoplan.plan.internal;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Comparator.comparingInt;

import com.google.common.collect.ImmutableList;
import io.topoplan.internal.Limits;
import io.topoplan.model.Assumption;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.GpuUuids;
import io.topoplan.model.internal.HostKind;
import io.topoplan.model.internal.network.NetworkTree;
import io.topoplan.plan.Mapping;
import io.topoplan.plan.Placement;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Rank;
import io.topoplan.plan.Refusal;
import io.topoplan.plan.Selection;
import io.topoplan.plan.internal.explain.Compromises;
import io.topoplan.plan.internal.explain.HostReasons;
import io.topoplan.plan.internal.explain.NodeReasons;
import io.topoplan.plan.internal.explain.RefusalExplainer;
import io.topoplan.plan.internal.hosts.HostAllocation;
import io.topoplan.plan.internal.hosts.HostCapacity;
import io.topoplan.plan.internal.hosts.PlannedHost;
import io.topoplan.plan.internal.hosts.RealRails;
import io.topoplan.plan.internal.node.Job;
import io.topoplan.plan.internal.node.NodeLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** Lays out each host's ranks, maps any traffic onto the slots, and writes the {@link Plan}. */
final class PlanAssembler {
  /**
   * The facts that a plan rests on. Its prediction lists those that only the bandwidth rests on.
   */
  private static final Assumption.Fact[] FACTS_USED = {
    Assumption.Fact.GPU_CPUS, Assumption.Fact.GPU_NUMA_NODE, Assumption.Fact.GPU_ORDER,
        Assumption.Fact.SMT_SIBLINGS,
    Assumption.Fact.NIC_NAMES, Assumption.Fact.NIC_STATE, Assumption.Fact.FABRIC,
        Assumption.Fact.PCIE_TREE
  };

  private final List<Topology> hosts;
  private final NetworkTree tree;
  private final RealRails rails;
  private final List<String> names;
  private final Job job;
  private final List<HostAllocation> allocations;
  private final List<PlannedHost> parts = new ArrayList<>();

  /** The first host with each layout. */
  private final Map<NodeLayout, PlannedHost> distinct = new LinkedHashMap<>();

  PlanAssembler(PlanEngine engine, Job job, List<HostAllocation> allocations) {
    this.hosts = engine.hosts;
    this.tree = engine.tree;
    this.rails = engine.rails;
    this.names = engine.names;
    this.job = job;
    this.allocations = allocations;
  }

  Placement assemble(List<String> hostReasons, boolean hostsProved) {
    long total = allocations.stream().mapToLong(HostAllocation::ranks).sum();
    checkUsage(
        allocations.size() == 1 || total <= Limits.MAX_RANKS,
        "a job has 1 to %s ranks, not %s",
        Limits.MAX_RANKS,
        total);
    int slots = 0;
    for (HostAllocation allocation : allocations) {
      Optional<Refusal> refusal = layOut(allocation, slots);
      if (refusal.isPresent()) {
        return hosts.size() == 1
            ? refusal.get()
            : RefusalExplainer.onHost(
                refusal.get(),
                hosts.get(allocation.host()).hostName().orElseThrow(),
                allocation.ranks());
      }
      slots += allocation.ranks();
    }
    Optional<TrafficMapping> mapping =
        job.traffic().map(traffic -> new TrafficMapping(traffic, tree, parts));
    if (mapping.isPresent() && !mapping.get().keepsFloor()) {
      return RefusalExplainer.ofMapping(job, slots);
    }
    if (job.needsFabric()
        && crossesNetwork()
        && (job.gpusFor(slots) == parts.size()
            || mapping.filter(mapped -> !mapped.splitRanks().isEmpty()).isPresent())) {
      return RefusalExplainer.ofNetwork(job, slots);
    }
    return write(mapping, slots, hostReasons, hostsProved);
  }

  /** Returns whether the job is on several hosts that are not all in one block. */
  private boolean crossesNetwork() {
    NetworkTree.Branch first = tree.parentOf(parts.get(0).host());
    return parts.size() > 1
        && !(first.device().block()
            && parts.stream().allMatch(part -> tree.parentOf(part.host()).id() == first.id()));
  }

  private Plan write(
      Optional<TrafficMapping> mapping, int slots, List<String> hostReasons, boolean hostsProved) {
    int[] rankInSlot =
        rails.reorder(
            parts,
            mapping.map(TrafficMapping::rankInSlot).orElse(IntStream.range(0, slots).toArray()),
            mapping.isPresent());
    UplinkLimit uplinks =
        new UplinkLimit(
            ImmutableList.sortedCopyOf(comparingInt(part -> rankInSlot[part.firstSlot()]), parts),
            tree);
    Optional<Mapping> summary = mapping.map(TrafficMapping::summary);
    JobPrediction prediction = new JobPrediction(parts, tree);
    PlannedHost weakest =
        Collections.min(
            distinct.values(),
            Comparator.<PlannedHost>comparingInt(
                    part -> part.gpus().weakestWeight(part.layout().choice))
                .thenComparingInt(part -> -part.layout().slots.size()));
    PlannedHost slowest = prediction.slowestHost().orElse(weakest);
    Optional<String> named =
        distinct.size() == 1 ? Optional.empty() : hosts.get(slowest.host()).hostName();

    List<String> reasons = new ArrayList<>(hostReasons);
    summary.map(HostReasons::ofMapping).ifPresent(reasons::add);
    if (parts.size() > 1) {
      reasons.addAll(
          HostReasons.ofSeveralHosts(job.request(), tree, parts.size(), crossesNetwork(), named));
    }
    rails.reason(parts, names).ifPresent(reasons::add);
    uplinks.reason().ifPresent(reasons::add);
    if (mayMixModels()) {
      reasons.add(
          "The hosts differ, and not all their GPUs' models are known, so they may be several.");
    }
    reasons.addAll(new NodeReasons(slowest).explain());
    prediction.whyNone().ifPresent(reasons::add);
    boolean hasRing = !crossesNetwork() && !job.wantsMig();
    return Plan.builder(ranks(rankInSlot))
        .goal(job.request().goal())
        .optimal(
            hostsProved
                && distinct.values().stream().allMatch(PlannedHost::isProved)
                && summary.map(Mapping::optimal).orElse(true))
        .weakestLink(weakest.layout().choice.weakestLink().filter(link -> hasRing).orElse(null))
        .prediction(prediction.prediction(named.orElse(null)).map(uplinks::apply).orElse(null))
        .weakestLinkOfFirstGpus(
            weakest.firstFreeGpus().weakestLink().filter(link -> hasRing).orElse(null))
        .mapping(summary.orElse(null))
        .reasons(reasons)
        .compromises(
            Compromises.of(
                parts, rankInSlot, mapping.map(TrafficMapping::splitRanks).orElse(List.of())))
        .assumptions(
            distinct.values().stream()
                .flatMap(part -> part.gpus().topology.assumptionsAbout(FACTS_USED).stream())
                .distinct()
                .toList())
        .build();
  }

  private boolean mayMixModels() {
    return !job.request().mixesModels()
        && distinct.size() > 1
        && distinct.values().stream()
                .map(part -> HostKind.of(hosts.get(part.host())))
                .distinct()
                .count()
            > 1
        && distinct.values().stream()
            .anyMatch(
                part ->
                    part.layout().choice.gpus().stream()
                        .anyMatch(gpu -> part.gpus().topology.gpu(gpu).model().isEmpty()));
  }

  /** Adds a host to {@link #parts}, or returns why its ranks do not fit. */
  private Optional<Refusal> layOut(HostAllocation allocation, int firstSlot) {
    HostCapacity capacity = allocation.capacity();
    Selection selection = capacity.select(allocation.ranks());
    if (selection instanceof Refusal refusal) {
      return Optional.of(refusal);
    }
    if (allocation.ranks() > capacity.supply.ranksByMemory()) {
      return Optional.of(RefusalExplainer.ofMemory(capacity.supply, allocation.ranks()));
    }
    NodeLayout layout = capacity.layout(allocation.ranks());
    PlannedHost part = new PlannedHost(allocation.host(), capacity, layout, firstSlot);
    parts.add(part);
    distinct.putIfAbsent(layout, part);
    return layout.cpus.refusal();
  }

  /** Puts each rank in its slot. Local ranks follow the order of ranks, as launchers count them. */
  private List<Rank> ranks(int[] rankInSlot) {
    Rank[] ranks = new Rank[rankInSlot.length];
    for (PlannedHost part : parts) {
      List<Rank> local = new ArrayList<>();
      List<NodeLayout.Slot> slots = part.layout().slots;
      int[] own =
          Arrays.stream(rankInSlot, part.firstSlot(), part.firstSlot() + slots.size())
              .sorted()
              .toArray();
      for (int i = 0; i < slots.size(); i++) {
        NodeLayout.Slot slot = slots.get(i);
        int rank = rankInSlot[part.firstSlot() + i];

        local.add(
            Rank.builder(rank)
                .migInstance(slot.instance().orElse(null))
                .memoryBytes(job.request().memoryBytesPerRank().orElse(null))
                .localRank(Arrays.binarySearch(own, rank))
                .gpus(slot.gpus())
                .cpus(slot.cpus().orElse(null))
                .numaNodes(slot.memory())
                .nics(slot.nics())
                .build());
      }
      onHost(local, hosts.get(part.host())).forEach(rank -> ranks[rank.rank()] = rank);
    }
    return List.of(ranks);
  }

  /** Gives ranks the name of a host, and the UUIDs that their devices have there. */
  static List<Rank> onHost(List<Rank> ranks, Topology host) {
    Map<GpuId, String> uuids = GpuUuids.of(host);
    List<Rank> named = new ArrayList<>();
    for (Rank rank : ranks) {
      named.add(
          rank.toBuilder()
              .node(host.hostName().orElse(null))
              .gpuUuids(uuids.isEmpty() ? List.of() : GpuUuids.select(uuids, rank.gpus()))
              .migUuid(
                  rank.migInstance()
                      .flatMap(
                          own ->
                              host.gpu(own.gpu())
                                  .migInstances()
                                  .orElseThrow()
                                  .get(own.index())
                                  .uuid())
                      .orElse(null))
              .build());
    }
    return named;
  }
}
