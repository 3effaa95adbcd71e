package io.topoplan.model.internal;

import static java.util.stream.Collectors.joining;

import io.topoplan.model.GpuId;
import io.topoplan.model.Vertex;
import java.util.Collection;

/** Spells GPUs, NICs and NUMA nodes by their numbers. */
public final class DeviceNumbers {
  private DeviceNumbers() {}

  /** Returns the numbers in the order given, as {@code CUDA_VISIBLE_DEVICES} takes them. */
  public static String list(Collection<? extends Vertex> vertices) {
    return vertices.stream().map(vertex -> String.valueOf(vertex.index())).collect(joining(","));
  }

  /** Returns the numbers in order, with runs folded, as {@code --free-gpus} takes them. */
  public static String ranges(Collection<? extends Vertex> vertices) {
    return RangeList.of(vertices.stream().mapToInt(Vertex::index));
  }

  /** Returns a phrase such as {@code GPUs 0-3,6}. */
  public static String gpus(Collection<GpuId> gpus) {
    return gpus.isEmpty() ? "no GPU" : (gpus.size() == 1 ? "GPU " : "GPUs ") + ranges(gpus);
  }
}
