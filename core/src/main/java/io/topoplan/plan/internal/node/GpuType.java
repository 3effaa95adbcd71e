package io.topoplan.plan.internal.node;

import io.topoplan.model.Gpu;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.GpuModels;
import java.util.Optional;
import java.util.Set;

/** A vendor and model of GPU, as far as they are known. A job keeps to one. */
public record GpuType(
    Vendor vendor, Optional<GpuGeneration> generation, Optional<Set<String>> model) {
  /** Returns a GPU's type or, for a job that mixes models, just its vendor. */
  public static GpuType of(Gpu gpu, boolean mixesModels) {
    return mixesModels
        ? new GpuType(gpu.vendor(), Optional.empty(), Optional.empty())
        : new GpuType(gpu.vendor(), gpu.generation(), gpu.model().map(GpuModels::words));
  }

  /** Returns whether all that is known of another type agrees with this one. */
  public boolean covers(GpuType other) {
    return vendor == other.vendor
        && (other.generation.isEmpty() || generation.equals(other.generation))
        && (other.model.isEmpty() || model.equals(other.model));
  }
}
