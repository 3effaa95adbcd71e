package io.topoplan.plan.internal.node;

import io.topoplan.input.UsageException;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.NumaNode;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.Connectivity;
import io.topoplan.model.internal.Locality;
import io.topoplan.plan.GpuRequest;
import io.topoplan.plan.PathWeights;
import io.topoplan.plan.Prediction;
import io.topoplan.plan.Refusal;
import io.topoplan.plan.Selection;
import io.topoplan.plan.Vacancy;
import io.topoplan.plan.internal.bandwidth.BandwidthModel;
import io.topoplan.plan.internal.bandwidth.JobExtent;
import io.topoplan.plan.internal.cpu.CoreMap;
import io.topoplan.plan.internal.gpu.GpuChooser;
import io.topoplan.plan.internal.gpu.GpuQuery;
import io.topoplan.plan.internal.gpu.GpuTable;
import java.util.List;
import java.util.Optional;

/** What the engine works out once for each kind of node. Thread-safe. */
public final class NodeModel {
  private static final long DEFAULT_STEPS = 500_000;

  public final GpuTable gpus;
  public final Vendor vendor;

  /** The usable GPUs of that vendor. */
  public final List<GpuId> vendorsGpus;

  public final List<GpuId> usableGpus;
  public final CoreMap cores;
  public final NicAssignment nics;

  /** The most links between two GPUs, if the sources show links. */
  final Optional<Integer> mostLinks;

  /**
   * The memory of every host of the kind, in whole GiB, since they differ by some pages. That of
   * NUMA nodes without CPUs, such as GPUs, does not count.
   */
  public final Optional<Long> memoryBytes;

  public final BandwidthModel bandwidth;

  /** Whether the collective goal goes by bandwidth. A caller's own weights take its place. */
  public final boolean choosesByBandwidth;

  public final GpuChooser chooser;

  private NodeModel(
      GpuTable gpus,
      CoreMap cores,
      BandwidthModel bandwidth,
      boolean choosesByBandwidth,
      long steps) {
    this.gpus = gpus;
    this.vendor = Locality.jobVendor(gpus.topology);
    this.vendorsGpus = Locality.usableGpus(gpus.topology, vendor);
    this.usableGpus = gpus.topology.gpus().stream().filter(Gpu::usable).map(Gpu::id).toList();
    this.cores = cores;
    this.nics = new NicAssignment(gpus);
    this.mostLinks =
        gpus.topology.paths().stream()
            .filter(path -> path.b() instanceof GpuId)
            .map(DevicePath::links)
            .max(Integer::compare)
            .filter(links -> Connectivity.showsLinks(gpus.topology));
    long withoutCpus =
        gpus.topology.numaNodes().stream()
            .filter(NumaNode::lacksCpus)
            .mapToLong(node -> node.memoryBytes().orElse(0L))
            .sum();
    this.memoryBytes =
        gpus.topology.memoryBytes().map(bytes -> Math.max(0, bytes - withoutCpus) >> 30 << 30);
    this.bandwidth = bandwidth;
    this.choosesByBandwidth = choosesByBandwidth;
    this.chooser = new GpuChooser(gpus, choosesByBandwidth ? bandwidth : null, steps);
  }

  public static NodeModel of(Topology node, PathWeights weights) {
    GpuTable gpus = new GpuTable(node, weights);
    return new NodeModel(
        gpus,
        new CoreMap(gpus),
        new BandwidthModel(node),
        weights.equals(PathWeights.standard()),
        DEFAULT_STEPS);
  }

  public NodeModel withStepBudget(long steps) {
    return new NodeModel(gpus, cores, bandwidth, choosesByBandwidth, steps);
  }

  public Selection chooseGpus(GpuRequest request) {
    Selection selection = choose(request, request.freeGpus());
    return selection instanceof Refusal refusal
            && choose(request, Optional.empty()) instanceof Refusal
        ? refusal.forEver()
        : selection;
  }

  private Selection choose(GpuRequest request, Optional<List<GpuId>> free) {
    return chooser.choose(
        new GpuQuery(
            request.count(),
            request.goal(),
            request.floor(),
            gpus.free(free),
            gpus.positions(request.requiredGpus()),
            cores.freeCoresByLocality(request.freeCpus()),
            request.coresPerGpu(),
            request.hosts() > 1,
            Optional.empty()));
  }

  /** Says what a vacancy has that this kind of host lacks, as when it has lost a GPU since. */
  public Optional<String> misfit(Vacancy vacancy) {
    try {
      gpus.positions(vacancy.gpus());
      vacancy.takenMigInstances().forEach(instance -> gpus.position(instance.gpu()));
      cores.free(vacancy.cpus());
      return Optional.empty();
    } catch (UsageException e) {
      return Optional.of(String.valueOf(e.getMessage()));
    }
  }

  /** Returns what these GPUs would reach as this host's part of a job. */
  public Optional<Prediction> predict(List<GpuId> members, JobExtent job) {
    return bandwidth.predict(gpus.members(members), job);
  }
}
