package io.topoplan.plan.internal.node;

import io.topoplan.model.Gpu;
import io.topoplan.model.internal.GpuModels;
import io.topoplan.plan.PlanRequest;
import java.util.List;

/**
 * What a free GPU must satisfy to be given to a job, in the order in which a refusal blames them.
 */
public enum GpuConstraint {
  /** It is in MIG mode just if the job wants that, or names the GPU itself. */
  MIG,
  MODEL,
  MEMORY,
  ONE_TYPE;

  boolean admits(NodeModel node, Gpu gpu, Job job) {
    PlanRequest request = job.request();
    return switch (this) {
      case MIG ->
          job.wantsMig()
              ? gpu.migInstances().orElse(List.of()).stream()
                  .anyMatch(each -> each.profile().equals(request.migProfile().get()))
              : !gpu.migEnabled().orElse(false)
                  || request.freeGpus().orElse(List.of()).contains(gpu.id());
      case MODEL ->
          request.gpuModel().isEmpty() || GpuModels.isCalled(gpu, request.gpuModel().get());
      case MEMORY ->
          request.gpuMemoryBytes().isEmpty()
              || GpuModels.memoryBytes(gpu).orElse(0L) >= request.gpuMemoryBytes().get();
      case ONE_TYPE ->
          job.type().isEmpty()
              || job.type().get().covers(GpuType.of(node, gpu, request.mixesModels()))
              || (request.requiredGpus().contains(gpu.id())
                  && gpu.vendor() == job.type().get().vendor());
    };
  }
}
