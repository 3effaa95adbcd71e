package io.topoplan.plan.internal.node;

import io.topoplan.model.Gpu;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.GpuModels;
import java.util.Optional;
import java.util.Set;

/**
 * A vendor and model of GPU, as far as they are known. A job keeps to one.
 *
 * @param links the most links between two of its node's GPUs, which tells unknown models apart
 */
public record GpuType(
    Vendor vendor,
    Optional<GpuGeneration> generation,
    Optional<Set<String>> model,
    Optional<Integer> links) {
  /** Returns a GPU's type or, for a job that mixes models, just its vendor. */
  public static GpuType of(NodeModel node, Gpu gpu, boolean mixesModels) {
    return mixesModels
        ? new GpuType(gpu.vendor(), Optional.empty(), Optional.empty(), Optional.empty())
        : new GpuType(
            gpu.vendor(), gpu.generation(), gpu.model().map(GpuModels::words), node.mostLinks);
  }

  /** Returns whether all that is known of another type agrees with this one. */
  public boolean covers(GpuType other) {
    return vendor == other.vendor
        && (other.generation.isEmpty() || generation.equals(other.generation))
        && (other.model.isPresent()
            ? model.equals(other.model)
            : other.links.isEmpty() || links.equals(other.links));
  }
}
