package io.topoplan.plan.internal.hosts;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import com.google.common.math.IntMath;
import com.google.common.primitives.ImmutableIntArray;
import com.google.common.primitives.Ints;
import io.topoplan.model.GpuId;
import io.topoplan.model.PathClass;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.plan.Goal;
import io.topoplan.plan.GpuChoice;
import io.topoplan.plan.MigId;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Refusal;
import io.topoplan.plan.Selection;
import io.topoplan.plan.internal.bandwidth.RingModel;
import io.topoplan.plan.internal.gpu.GpuQuery;
import io.topoplan.plan.internal.gpu.Slots;
import io.topoplan.plan.internal.mapping.HostTraffic;
import io.topoplan.plan.internal.node.Job;
import io.topoplan.plan.internal.node.NodeLayout;
import io.topoplan.plan.internal.node.NodeModel;
import io.topoplan.plan.internal.node.Supply;
import java.util.BitSet;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What a job can get from a host. Hosts of one kind with the same vacancy share one instance.
 *
 * <p>It makes the choice of GPUs for each number of ranks, both to score the host and for the plan.
 */
public final class HostCapacity {
  /** What {@link #quality} returns if the ranks do not fit. */
  private static final int IMPOSSIBLE = -1;

  private static final long BRANCHES_TO_SCORE = 25_000;

  /** GPUs are poorly linked if an idle host's would be over this many times as good. */
  private static final double POOR_LINKS = 2.5;

  public final NodeModel node;
  public final Supply supply;

  /** The job, narrowed to what is free on this host. */
  public final Job job;

  public final BitSet freeGpus;

  /** The free GPUs that may be chosen: all of them, unless the job is kept to some rails. */
  public final BitSet candidates;

  private final BitSet required;
  private final ImmutableIntArray coresByLocality;
  private final int cores;

  /** Null until the job's size is known, which may depend on what is free. */
  private final @Nullable WholeJob whole;

  private final Map<Integer, Integer> qualities = new HashMap<>();
  private final Map<Integer, Selection> selections = new HashMap<>();
  private final Map<Integer, NodeLayout> layouts = new HashMap<>();
  private final Map<Integer, Optional<HostScore.OfGpus>> scores = new HashMap<>();
  private final Map<Integer, Long> coreShortages = new HashMap<>();
  private final Map<Integer, Integer> fasterParts = new HashMap<>();

  private @Nullable Boolean lacksNearCores;

  /** That of an idle host of the kind. */
  private final HostCapacity idle;

  HostCapacity(Supply supply, @Nullable WholeJob whole, @Nullable HostCapacity idle) {
    PlanRequest request = supply.job.request();
    this.supply = supply;
    this.node = supply.kind.node;
    this.job = supply.job;
    this.freeGpus = supply.gpus;
    this.candidates = freeGpus;
    this.required = node.gpus.positions(request.requiredGpus());
    boolean allCpus = request.freeCpus().isEmpty() && request.reservedCores() == 0;
    this.coresByLocality =
        node.cores.freeCoresByLocality(allCpus ? Optional.empty() : Optional.of(supply.cpus));
    this.cores = node.cores.coreLimit(request);
    this.whole = whole;
    this.idle = idle == null ? this : idle;
  }

  private HostCapacity(HostCapacity from, BitSet candidates, int cores) {
    this.whole = from.whole;
    this.idle = from.idle;
    this.supply = from.supply;
    this.node = from.node;
    this.job = from.job;
    this.freeGpus = from.freeGpus;
    this.candidates = candidates;
    this.required = from.required;
    this.coresByLocality = from.coresByLocality;
    this.cores = cores;
  }

  /** Changes every host's capacity, and keeps shared instances shared. */
  public static List<HostCapacity> mapEach(
      List<HostCapacity> hosts, UnaryOperator<HostCapacity> change) {
    Map<HostCapacity, HostCapacity> changed = new HashMap<>();
    return hosts.stream().map(host -> changed.computeIfAbsent(host, change)).toList();
  }

  /** Returns this capacity with only those free GPUs that are also among these. */
  HostCapacity limitedTo(Collection<GpuId> gpus) {
    BitSet kept = new BitSet();
    freeGpus.stream().filter(gpu -> gpus.contains(node.gpus.id(gpu))).forEach(kept::set);
    return new HostCapacity(this, kept, cores);
  }

  /** Returns this capacity with twice as many ranks allowed on each core. */
  HostCapacity sharingCoresMore() {
    return new HostCapacity(this, candidates, IntMath.saturatedMultiply(cores, 2));
  }

  /** Returns whether letting ranks share cores would make room for more. */
  boolean gainsBySharingCores() {
    return cores > 0
        && job.request().coresPerRank().isEmpty()
        && ranksByGpusAndCores() < ranksByGpus();
  }

  public boolean hasRequiredGpus() {
    return required.stream().allMatch(candidates::get);
  }

  /**
   * Returns how many ranks the GPUs can take, or the cores if they want none. With ranks per node,
   * it is that number or 0.
   */
  public int ranksByGpus() {
    if (!job.wantsGpus()) {
      return perNode(node.cores.count(supply.cpus) / job.request().coresPerRank().orElse(1));
    }
    return required.isEmpty() || hasRequiredGpus()
        ? perNode(job.ranksOn(supply.count(candidates)))
        : 0;
  }

  /** Returns the same for GPUs and cores together. */
  public int ranksByGpusAndCores() {
    return perNode(Math.min(ranksByGpus(), cores / job.request().coresPerRank().orElse(1)));
  }

  /** Returns the same for GPUs, cores and memory together. */
  public int ranksThatFit() {
    return perNode(Math.min(ranksByGpusAndCores(), supply.ranksByMemory()));
  }

  int ranksWhenIdle() {
    return idle.ranksByGpus();
  }

  private int perNode(int ranks) {
    return job.request().ranksPerNode().map(each -> ranks >= each ? each : 0).orElse(ranks);
  }

  /** Returns the best GPUs for so many ranks, or why there are none. */
  public Selection select(int ranks) {
    if (!job.wantsGpus()) {
      return GpuChoice.of(List.of(), List.of(), Optional.empty(), 0, true);
    }
    if (job.gpusFor(ranks) < required.cardinality()) {
      return Refusal.of(
          Refusal.Cause.REQUIRED_GPU_BUSY,
          required.cardinality(),
          job.gpusFor(ranks),
          "the job has too few GPUs to include "
              + DeviceNumbers.gpus(job.request().requiredGpus()));
    }
    return job.gpusFor(ranks) > supply.count(candidates)
        ? node.chooser.tooFewGpus(job.gpusFor(ranks), supply.count(candidates))
        : selections.computeIfAbsent(
            ranks,
            unused -> job.wantsMig() ? gpusOfInstances(ranks) : node.chooser.choose(query(ranks)));
  }

  private GpuChoice gpusOfInstances(int ranks) {
    BitSet gpus =
        node.gpus.positions(Lists.transform(supply.instances.subList(0, ranks), MigId::gpu));
    return node.chooser.first(gpus, gpus.cardinality());
  }

  /** Lays out so many ranks on the GPUs that {@link #select} found for them. */
  public NodeLayout layout(int ranks) {
    return layouts.computeIfAbsent(ranks, unused -> new NodeLayout(supply, ranks, choice(ranks)));
  }

  private GpuQuery query(int ranks) {
    PlanRequest request = job.request();
    int count = (int) job.gpusFor(ranks);
    long wanted = (long) request.coresPerRank().orElse(Job.ENOUGH_CORES) * ranks;
    int coresPerGpu = Ints.saturatedCast((wanted + count - 1) / count);
    // Cores beyond what the job could use change no choice, so capping them lets more queries
    // share a remembered answer.
    int enough = IntMath.saturatedMultiply(coresPerGpu, count);
    return new GpuQuery(
        count,
        request.goal(),
        request.floor(),
        candidates,
        required,
        ImmutableIntArray.copyOf(coresByLocality.stream().map(free -> Math.min(free, enough))),
        coresPerGpu,
        usesNics(ranks),
        choosesByTraffic(ranks) ? Optional.of(whole().trafficOf(ranks)) : Optional.empty());
  }

  private WholeJob whole() {
    return requireNonNull(whole);
  }

  public boolean isWholeJob(int ranks) {
    return ranks == whole().ranks;
  }

  /**
   * Returns whether the job's traffic goes through the NICs of this host, if it has so many ranks.
   */
  public boolean usesNics(int ranks) {
    return (ranks < whole().ranks || whole().hasMore)
        && !(whole().hasBlocks && node.bandwidth.canJoinBlock());
  }

  /** Returns whether the job has traffic, and its cost depends on which GPUs it gets here. */
  public boolean trafficTellsSetsApart(int ranks) {
    return whole().hasOwnTraffic
        && job.wantsWholeGpus()
        && job.gpusFor(ranks) > 1
        && !node.gpus.areEquallyJoined(candidates.stream().toArray());
  }

  /**
   * Returns whether so many ranks get their GPUs by their traffic, and the floor applies to that.
   */
  public boolean choosesByTraffic(int ranks) {
    PlanRequest request = job.request();
    return request.goal() == Goal.COLLECTIVE
        && ranks <= HostTraffic.MAX_RANKS
        && trafficTellsSetsApart(ranks)
        && (request.floor().isPresent() || whole().trafficOf(ranks).isMostlyInside());
  }

  /**
   * Returns the floor that the mapping of so many ranks must keep, if the choice left that to it.
   */
  public @Nullable PathClass floorOfTraffic(int ranks) {
    return choosesByTraffic(ranks) ? job.request().floor().orElse(null) : null;
  }

  /** Returns whether {@link #quality} is the job's bandwidth, which across hosts needs a NIC. */
  boolean isPredictable(int ranks) {
    return ringModel(ranks) != null && !(usesNics(ranks) && node.gpus.nics.isEmpty());
  }

  /**
   * Returns whether there was a choice of GPUs to make for their links, and no source shows those.
   */
  public boolean choosesBlindly(int ranks) {
    long count = job.gpusFor(ranks);
    return job.request().goal() == Goal.COLLECTIVE
        && job.wantsWholeGpus()
        && count > 1
        && count < candidates.cardinality()
        && !node.bandwidth.knowsLinks();
  }

  /** Returns the model by which so many ranks get their GPUs, or null if path weights decide. */
  public @Nullable RingModel ringModel(int ranks) {
    return job.request().goal() == Goal.COLLECTIVE
            && node.choosesByBandwidth
            && job.wantsWholeGpus()
        ? node.bandwidth.forChoosing(
            (int) job.gpusFor(ranks), candidates.stream().toArray(), usesNics(ranks))
        : null;
  }

  GpuChoice choice(int ranks) {
    return select(ranks).choiceOrThrow();
  }

  /** Returns how many local cores, and cores of their fair share, so many ranks would lack. */
  long coreShortage(int ranks) {
    return coreShortages.computeIfAbsent(
        ranks, unused -> coreShortage(ranks, node.gpus.members(choice(ranks).gpus())));
  }

  private long coreShortage(int ranks, int[] gpus) {
    if (!job.wantsGpus()) {
      return 0;
    }
    long ofShare =
        job.wantsMig()
            ? 0
            : node.cores
                .offer(
                    job.request(),
                    supply.cpus,
                    Collections.nCopies(ranks, gpus),
                    (double) gpus.length / ranks,
                    supply.offeredGpus.cardinality())
                .missing();
    return query(ranks).coreShortage(node.gpus, gpus) + ofShare * ranks;
  }

  /** Returns whether some free GPU has too few free cores near it. */
  boolean lacksNearCores() {
    if (lacksNearCores == null) {
      int ranks = job.ranksOn(candidates.cardinality());
      lacksNearCores = ranks > 0 && coreShortage(ranks, candidates.stream().toArray()) > 0;
    }
    return lacksNearCores;
  }

  /**
   * Returns how good the GPUs are that so many ranks would have here: their bandwidth in MB/s or,
   * where they are not chosen by that, the weight of their weakest link. A job is only as good as
   * its worst host.
   */
  int quality(int ranks) {
    return qualities.computeIfAbsent(ranks, this::findQuality);
  }

  private int findQuality(int ranks) {
    boolean fits =
        ranks <= Math.min(ranksThatFit(), whole().ranks)
            && ranks == job.request().ranksPerNode().orElse(ranks);
    if (!(fits && select(ranks) instanceof GpuChoice choice)) {
      return IMPOSSIBLE;
    }
    if (!job.wantsWholeGpus()) {
      return 0;
    }
    RingModel model = ringModel(ranks);
    return model == null
        ? node.gpus.weakestWeight(choice)
        : model.rate(node.gpus.members(choice.gpus()));
  }

  /** Scores the GPUs that so many ranks would get; null if they do not fit. */
  HostScore.@Nullable OfGpus score(int ranks) {
    return scores.computeIfAbsent(ranks, this::findScore).orElse(null);
  }

  private Optional<HostScore.OfGpus> findScore(int ranks) {
    int quality = quality(ranks);
    if (quality == IMPOSSIBLE) {
      return Optional.empty();
    }
    int free = job.wantsWholeGpus() ? supply.offeredGpus.cardinality() : ranksByGpus();
    boolean isIdle =
        supply.count(freeGpus) >= idle.supply.count(idle.freeGpus)
            && ranksByGpus() >= idle.ranksByGpus();
    return Optional.of(
        new HostScore.OfGpus(
            trafficCost(ranks),
            quality * POOR_LINKS < idle.quality(ranks),
            isIdle && job.gpusFor(ranks) < free,
            quality,
            !job.wantsWholeGpus() ? 0 : choice(ranks).weightSum(),
            free));
  }

  /** Returns what the job's traffic would cost if all its ranks were here; otherwise 0. */
  private long trafficCost(int ranks) {
    if (!whole().hasOwnTraffic
        || !job.wantsWholeGpus()
        || job.request().goal() != Goal.COLLECTIVE
        || ranks < whole().ranks
        || ranks > HostTraffic.MAX_RANKS) {
      return 0;
    }
    List<int[]> slots = Slots.divide(node.gpus, node.gpus.members(choice(ranks).gpus()), ranks);
    return whole()
        .trafficOf(ranks)
        .fit(
            Slots.costs(node.gpus, slots, floorOfTraffic(ranks)), Long.MAX_VALUE, BRANCHES_TO_SCORE)
        .cost();
  }

  /**
   * Returns the most ranks, short of the whole job, that would have more bandwidth here than this.
   */
  int fasterPart(int quality) {
    return fasterParts.computeIfAbsent(
        quality,
        unused -> {
          int ranks = Math.min(ranksThatFit(), whole().ranks - 1);
          while (ranks > 0 && !(isPredictable(ranks) && reaches(ranks, quality + 1))) {
            ranks--;
          }
          return ranks;
        });
  }

  /** Returns whether so many ranks fit here with at least this {@link #quality}. */
  boolean reaches(int ranks, int quality) {
    RingModel model = quality > 0 && ranks <= ranksByGpus() ? ringModel(ranks) : null;
    return (model == null || model.bound((int) job.gpusFor(ranks)) >= quality)
        && quality(ranks) >= quality;
  }

  /**
   * Returns the most ranks, in whole groups, that fit here with at least this {@link #quality}. A
   * host that can take the whole job counts all its room, which tells how much would be left over.
   */
  public int room(int quality, int groupSize) {
    int most = ranksThatFit() / groupSize * groupSize;
    int ranks = Math.min(most, whole().ranks / groupSize * groupSize);
    while (ranks > 0 && !reaches(ranks, quality)) {
      ranks -= groupSize;
    }
    return ranks == whole().ranks ? most : ranks;
  }

  /** Returns the qualities for all numbers of ranks that fit, from this one on. */
  IntStream qualities(int fewestRanks) {
    return IntStream.rangeClosed(fewestRanks, ranksThatFit())
        .map(this::quality)
        .filter(quality -> quality != IMPOSSIBLE);
  }
}
