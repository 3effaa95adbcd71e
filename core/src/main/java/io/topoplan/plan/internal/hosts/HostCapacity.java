package io.topoplan.plan.internal.hosts;

import com.google.common.math.IntMath;
import com.google.common.primitives.ImmutableIntArray;
import com.google.common.primitives.Ints;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.plan.GpuChoice;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Refusal;
import io.topoplan.plan.Selection;
import io.topoplan.plan.internal.gpu.GpuQuery;
import io.topoplan.plan.internal.node.Job;
import io.topoplan.plan.internal.node.NodeLayout;
import io.topoplan.plan.internal.node.NodeModel;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * What a job can get from a host. Hosts of one kind with the same vacancy share one instance.
 *
 * <p>It makes the choice of GPUs for each number of ranks, both to score the host and for the plan.
 */
public final class HostCapacity {
  /** What {@link #weakest} returns if the ranks do not fit. */
  private static final int IMPOSSIBLE = -1;

  public final NodeModel node;

  /** The job, narrowed to what is free on this host. */
  public final Job job;

  public final BitSet freeGpus;
  public final CpuSet freeCpus;

  /** The free GPUs that may be chosen: all of them, unless the job is kept to some rails. */
  public final BitSet candidates;

  private final BitSet required;
  private final ImmutableIntArray coresByLocality;
  private final int cores;
  private final Map<Integer, Selection> selections = new HashMap<>();
  private final Map<Integer, NodeLayout> layouts = new HashMap<>();

  public HostCapacity(NodeModel node, Job job) {
    PlanRequest request = job.request();
    this.node = node;
    this.job = job;
    this.freeGpus = node.gpus.free(request.freeGpus());
    this.freeCpus = node.cores.free(request);
    this.candidates = freeGpus;
    this.required = node.gpus.positions(request.requiredGpus());
    boolean allCpus = request.freeCpus().isEmpty() && request.reservedCores() == 0;
    this.coresByLocality =
        node.cores.freeCoresByLocality(allCpus ? Optional.empty() : Optional.of(freeCpus));
    this.cores = node.cores.coreLimit(request);
  }

  private HostCapacity(HostCapacity from, BitSet candidates, int cores) {
    this.node = from.node;
    this.job = from.job;
    this.freeGpus = from.freeGpus;
    this.freeCpus = from.freeCpus;
    this.candidates = candidates;
    this.required = from.required;
    this.coresByLocality = from.coresByLocality;
    this.cores = cores;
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

  /** Returns how many ranks the GPUs can take: with ranks per node, that number or none. */
  public int ranksByGpus() {
    return required.isEmpty() || hasRequiredGpus()
        ? perNode(job.ranksOn(candidates.cardinality()))
        : 0;
  }

  /** Returns the same for GPUs and cores together. */
  public int ranksByGpusAndCores() {
    return perNode(Math.min(ranksByGpus(), cores / job.request().coresPerRank().orElse(1)));
  }

  private int perNode(int ranks) {
    return job.request().ranksPerNode().map(each -> ranks >= each ? each : 0).orElse(ranks);
  }

  /** Returns the best GPUs for so many ranks, or why there are none. */
  public Selection select(int ranks) {
    if (job.gpusFor(ranks) < required.cardinality()) {
      return Refusal.of(
          Refusal.Cause.REQUIRED_GPU_BUSY,
          required.cardinality(),
          job.gpusFor(ranks),
          "the job has too few GPUs to include "
              + DeviceNumbers.gpus(job.request().requiredGpus()));
    }
    return job.gpusFor(ranks) > candidates.cardinality()
        ? node.chooser.tooFewGpus(job.gpusFor(ranks), candidates.cardinality())
        : selections.computeIfAbsent(ranks, unused -> node.chooser.choose(query(ranks)));
  }

  /** Lays out so many ranks on the GPUs that {@link #select} found for them. */
  public NodeLayout layout(int ranks) {
    return layouts.computeIfAbsent(
        ranks, unused -> new NodeLayout(node, job.request(), ranks, choice(ranks), freeCpus));
  }

  private GpuQuery query(int ranks) {
    PlanRequest request = job.request();
    int count = (int) job.gpusFor(ranks);
    long wanted = (long) request.coresPerRank().orElse(Job.ENOUGH_CORES) * ranks;
    int coresPerGpu = Ints.saturatedCast((wanted + count - 1) / count);
    // Cores beyond what the job could use change no choice, so capping them lets more queries
    // share a remembered answer.
    int enough = IntMath.saturatedMultiply(coresPerGpu, count);
    return GpuQuery.of(
        count,
        request.goal(),
        request.floor().orElse(null),
        candidates,
        required,
        ImmutableIntArray.copyOf(coresByLocality.stream().map(free -> Math.min(free, enough))),
        coresPerGpu);
  }

  GpuChoice choice(int ranks) {
    return select(ranks).choiceOrThrow();
  }

  /** Returns how many local cores so many ranks would lack on their GPUs. */
  long coreShortage(int ranks) {
    return query(ranks)
        .coreShortage(node.gpus, node.gpus.positions(choice(ranks).gpus()).stream().toArray());
  }

  /** Returns the weight of the weakest link that so many ranks would have here. */
  int weakest(int ranks) {
    boolean fits =
        ranks <= ranksByGpusAndCores() && ranks == job.request().ranksPerNode().orElse(ranks);
    return fits && select(ranks) instanceof GpuChoice choice
        ? node.gpus.weakestWeight(choice)
        : IMPOSSIBLE;
  }

  /** Returns the most ranks, in whole groups, that fit here with no link below this weight. */
  public int room(int weight, int groupSize) {
    int ranks = ranksByGpusAndCores() / groupSize * groupSize;
    while (ranks > 0 && weakest(ranks) < weight) {
      ranks -= groupSize;
    }
    return ranks;
  }

  /** Returns the weights of the weakest links for all numbers of ranks that fit. */
  IntStream weights() {
    return IntStream.rangeClosed(1, ranksByGpusAndCores())
        .map(this::weakest)
        .filter(weight -> weight != IMPOSSIBLE);
  }
}
