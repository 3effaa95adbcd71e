package io.topoplan.read.internal.facts;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableMap;
import io.topoplan.model.GpuFabric;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Makes a {@link GpuFabric} of NVML's numbers, or of nvidia-smi's words for them. */
public final class FabricStates {
  /** Each flag of the health mask in its order there, by its name in nvidia-smi's XML. */
  public static final ImmutableMap<String, String> HEALTH_FLAGS =
      ImmutableMap.of(
          "bandwidth", "its bandwidth is degraded",
          "route_recovery_in_progress", "its routes are being recovered",
          "route_unhealthy", "a route is unhealthy",
          "access_timeout_recovery", "it is recovering from an access that timed out");

  public static final String MISCONFIGURED = "the fabric is configured wrongly";

  /** In the order of their numbers, from 1. */
  private static final List<GpuFabric.State> STATES =
      List.of(GpuFabric.State.NOT_STARTED, GpuFabric.State.IN_PROGRESS, GpuFabric.State.COMPLETED);

  private static final int BITS_PER_FLAG = 2;

  private FabricStates() {}

  /** Takes nvmlGpuFabricInfo_t's fields. State 0 means that the GPU needs no fabric. */
  public static @Nullable GpuFabric ofNumbers(
      long state, long status, String cluster, long clique, long health) {
    if (state < 1 || state > STATES.size()) {
      return null;
    }
    List<String> faults = new ArrayList<>();
    long rest = health;
    for (String flag : HEALTH_FLAGS.values()) {
      // Each is 0 for not supported, 1 for true and 2 for false.
      if ((rest & 3) == 1) {
        faults.add(flag);
      }
      rest >>= BITS_PER_FLAG;
    }
    if ((rest & 15) > 1) {
      faults.add(MISCONFIGURED);
    }
    return of(
        STATES.get((int) state - 1),
        status == 0 ? null : "NVML error " + status,
        cluster,
        String.valueOf(clique),
        faults);
  }

  /** The other fields mean nothing until the registration is complete. */
  public static GpuFabric of(
      GpuFabric.State state,
      @Nullable String failure,
      String cluster,
      String clique,
      List<String> faults) {
    if (state != GpuFabric.State.COMPLETED) {
      return new GpuFabric(state, Optional.empty(), List.of());
    }
    if (failure != null) {
      return new GpuFabric(state, Optional.empty(), List.of("its registration failed: " + failure));
    }
    boolean leavesHost =
        cluster.matches("[\\p{XDigit}-]+") && !cluster.matches("[0-]+") && clique.matches("\\d+");
    return new GpuFabric(
        state,
        Optional.of(Ascii.toLowerCase(cluster) + "." + clique).filter(unused -> leavesHost),
        faults);
  }
}
