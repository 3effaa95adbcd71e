package io.topoplan.model.internal;

import com.google.common.collect.ImmutableMap;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Tells a card by its UUID, which stays with it when the driver numbers the GPUs anew. */
public final class GpuUuids {
  /** People blank or shorten a UUID before they post it. */
  private static final Pattern WHOLE = Pattern.compile("GPU-[\\p{XDigit}-]{36}");

  private GpuUuids() {}

  /** Returns the UUIDs that were read whole. */
  public static Map<GpuId, String> of(Topology node) {
    ImmutableMap.Builder<GpuId, String> uuids = ImmutableMap.builder();
    for (Gpu gpu : node.gpus()) {
      gpu.uuid()
          .filter(uuid -> WHOLE.matcher(uuid).matches())
          .ifPresent(uuid -> uuids.put(gpu.id(), uuid));
    }
    return uuids.buildOrThrow();
  }

  /** Returns the UUIDs of these GPUs in their order, or none if any is unknown. */
  public static List<String> select(Map<GpuId, String> uuids, List<GpuId> gpus) {
    return uuids.keySet().containsAll(gpus) ? gpus.stream().map(uuids::get).toList() : List.of();
  }
}
