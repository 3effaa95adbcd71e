package io.topoplan.plan.internal.node;

import io.topoplan.model.Topology;
import io.topoplan.plan.GpuRequest;
import io.topoplan.plan.PathWeights;
import io.topoplan.plan.Selection;
import io.topoplan.plan.internal.cpu.CoreMap;
import io.topoplan.plan.internal.gpu.GpuChooser;
import io.topoplan.plan.internal.gpu.GpuQuery;
import io.topoplan.plan.internal.gpu.GpuTable;

/** What the engine works out once for each kind of node. Thread-safe. */
public final class NodeModel {
  private static final long DEFAULT_STEPS = 500_000;

  public final GpuTable gpus;
  public final CoreMap cores;
  public final GpuChooser chooser;

  private NodeModel(GpuTable gpus, CoreMap cores, long steps) {
    this.gpus = gpus;
    this.cores = cores;
    this.chooser = new GpuChooser(gpus, steps);
  }

  public static NodeModel of(Topology node, PathWeights weights) {
    GpuTable gpus = new GpuTable(node, weights);
    return new NodeModel(gpus, new CoreMap(gpus), DEFAULT_STEPS);
  }

  public NodeModel withStepBudget(long steps) {
    return new NodeModel(gpus, cores, steps);
  }

  public Selection chooseGpus(GpuRequest request) {
    return chooser.choose(
        GpuQuery.of(
            request.count(),
            request.goal(),
            request.floor().orElse(null),
            gpus.free(request.freeGpus()),
            gpus.positions(request.requiredGpus()),
            cores.freeCoresByLocality(request.freeCpus()),
            request.coresPerGpu()));
  }
}
