package io.topoplan.plan;

import com.google.common.primitives.Ints;
import io.topoplan.model.Assumption;
import io.topoplan.model.CpuSet;
import io.topoplan.model.NumaId;
import io.topoplan.model.internal.GpuUuids;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** Works one request through: GPUs, rank order, CPUs, memory and NICs. */
final class NodePlanner {
  private final GpuTable gpus;
  private final CoreMap cores;
  private final GpuChooser chooser;
  private final PlanRequest request;
  private final int[] freeGpus;
  private final CpuSet freeCpus;
  private final int ranks;

  NodePlanner(Planner planner, PlanRequest request) {
    this.gpus = planner.gpus;
    this.cores = planner.cores;
    this.chooser = planner.chooser;
    this.request = request;
    this.freeGpus = gpus.free(request.freeGpus());
    this.freeCpus = cores.free(request);
    this.ranks = request.ranks().orElse(request.ranksOn(freeGpus.length));
  }

  Placement plan() {
    long needed = request.gpusFor(ranks);
    if (needed > freeGpus.length) {
      return chooser.tooFewGpus(needed, freeGpus.length);
    }
    GpuRequest gpuRequest = gpuRequest((int) needed);
    Selection selection = chooser.choose(gpuRequest);
    if (selection instanceof Refusal refusal) {
      return refusal;
    }
    GpuChoice choice = selection.choiceOrThrow();
    // NCCL builds its own rings, and permuting a whole node's GPUs has only ever caused trouble.
    boolean wholeNode = needed == gpus.size;
    // Traffic is mapped afterwards, from index order; the ring then only groups a rank's GPUs.
    boolean byIndex = request.traffic().isPresent() ? request.gpusPerRank() == 1 : wholeNode;
    int[] order =
        (byIndex ? choice.gpus() : choice.ring()).stream().mapToInt(gpus::position).toArray();
    List<int[]> gpusByRank = RankOrder.deal(gpus, order, ranks, !byIndex);
    CpuAssignment cpus =
        new CpuAssignment(cores, gpus.topology.cpus(), request, freeCpus, gpusByRank);
    Optional<Refusal> refusal = cpus.assign();
    if (refusal.isPresent()) {
      return refusal.get();
    }
    List<Rank> placed = place(gpusByRank, cpus);
    GpuChoice first = chooser.describe(gpus.weight, Arrays.copyOf(freeGpus, (int) needed), false);
    return Plan.builder(placed)
        .goal(request.goal())
        .optimal(choice.optimal())
        .weakestLink(choice.weakestLink().orElse(null))
        .weakestLinkOfFirstGpus(first.weakestLink().orElse(null))
        .reasons(new Reasons(gpus, request, placed, cpus).of(choice, first, freeGpus.length))
        .compromises(
            new Compromises(placed, cpus, freeCpus).of(choice, () -> onIdleNode(gpuRequest)))
        .assumptions(assumptions())
        .build();
  }

  private GpuRequest gpuRequest(int count) {
    long coresPerRank = request.coresPerRank().orElse(GpuRequest.ENOUGH_CORES);
    int coresPerGpu = Ints.saturatedCast((coresPerRank * ranks + count - 1) / count);
    return request
        .gpuRequest(count)
        .freeGpus(gpus.ids(freeGpus))
        .freeCpus(freeCpus)
        .coresPerGpu(coresPerGpu)
        .build();
  }

  private Selection onIdleNode(GpuRequest asked) {
    return chooser.choose(GpuRequest.of(asked.count()));
  }

  private List<Rank> place(List<int[]> gpusByRank, CpuAssignment cpus) {
    List<List<String>> nics = NicAssignment.assign(gpus, gpusByRank);
    List<Rank> placed = new ArrayList<>();
    for (int rank = 0; rank < ranks; rank++) {
      int[] own = gpusByRank.get(rank);
      List<NumaId> ofGpus =
          Arrays.stream(own)
              .boxed()
              .flatMap(gpu -> gpus.gpu(gpu).numaNode().stream())
              .distinct()
              .sorted()
              .toList();
      placed.add(
          Rank.builder(rank)
              .node(gpus.topology.hostName().orElse(null))
              .gpus(gpus.ids(own))
              .gpuUuids(GpuUuids.select(gpus.uuids, gpus.ids(own)))
              .cpus(cpus.cpus(rank).orElse(null))
              .numaNodes(cpus.cpus(rank).map(cores::memoryNodes).orElse(ofGpus))
              .nics(nics.get(rank))
              .build());
    }
    return placed;
  }

  /** Bandwidth figures play no part in a plan, so what was assumed about them is left out. */
  private List<Assumption> assumptions() {
    return gpus.topology.assumptionsAbout(
        Assumption.Fact.GPU_CPUS,
        Assumption.Fact.GPU_NUMA_NODE,
        Assumption.Fact.GPU_ORDER,
        Assumption.Fact.SMT_SIBLINGS,
        Assumption.Fact.NIC_NAMES,
        Assumption.Fact.NIC_STATE,
        Assumption.Fact.FABRIC,
        Assumption.Fact.PCIE_TREE);
  }
}
