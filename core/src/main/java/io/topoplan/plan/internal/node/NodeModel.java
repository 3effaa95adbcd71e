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
public record NodeModel(GpuTable gpus, CoreMap cores, GpuChooser chooser) {
  private static final long DEFAULT_STEPS = 500_000;

  public static NodeModel of(Topology node, PathWeights weights) {
    GpuTable gpus = new GpuTable(node, weights);
    return new NodeModel(gpus, new CoreMap(gpus), new GpuChooser(gpus, DEFAULT_STEPS));
  }

  public NodeModel withStepBudget(long steps) {
    return new NodeModel(gpus, cores, new GpuChooser(gpus, steps));
  }

  public Selection chooseGpus(GpuRequest request) {
    return chooser.choose(
        new GpuQuery(
            request.count(),
            request.goal(),
            request.floor().orElse(null),
            gpus.free(request.freeGpus()),
            gpus.positions(request.requiredGpus()),
            cores.freeCoresByLocality(request.freeCpus()),
            request.coresPerGpu()));
  }
}
