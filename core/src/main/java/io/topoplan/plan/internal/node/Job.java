package io.topoplan.plan.internal.node;

import com.google.common.math.LongMath;
import io.topoplan.plan.CoreShare;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.internal.mapping.TrafficModel;
import java.math.RoundingMode;
import java.util.Optional;

/**
 * A request as the engine sees it, with the arithmetic of ranks and GPUs.
 *
 * @param type the type of GPU that it keeps to, once that is chosen and if there are several
 * @param isPart whether these ranks join others that run on other hosts already
 */
public record Job(
    PlanRequest request, Optional<TrafficModel> traffic, Optional<GpuType> type, boolean isPart) {
  /** One core for a rank's main thread, and one for NCCL's proxy and the data loaders. */
  public static final int ENOUGH_CORES = 2;

  /** Returns how many ranks so many GPUs can take. */
  public int ranksOn(int gpus) {
    return wantsGpus() ? gpus / request.gpusPerRank() * request.ranksPerGpu() : 0;
  }

  /** Returns how many GPUs so many ranks need. */
  public long gpusFor(long ranks) {
    return LongMath.divide(ranks, request.ranksPerGpu(), RoundingMode.CEILING)
        * request.gpusPerRank();
  }

  /** Returns the size of the groups of ranks that a host should get whole; 1 if there are none. */
  public int groupSize(int ranks) {
    return traffic
        .map(TrafficModel::groupSize)
        .filter(size -> ranks % size == 0 && request.ranksPerNode().isEmpty())
        .orElse(1);
  }

  public CoreShare cores() {
    return request.cores().orElse(CoreShare.NEAR);
  }

  public boolean wantsGpus() {
    return request.gpusPerRank() > 0;
  }

  /** Returns whether the job gets whole GPUs, and so cares how they are linked. */
  public boolean wantsWholeGpus() {
    return wantsGpus() && !wantsMig();
  }

  public boolean wantsMig() {
    return request.migProfile().isPresent();
  }

  /** Returns whether the job must stay on NVLink or its like. */
  public boolean needsFabric() {
    return request.floor().isPresent() && request.floor().get().isFabric();
  }

  public Job with(PlanRequest other) {
    return new Job(other, traffic, type, isPart);
  }

  public Job keptTo(GpuType only) {
    return new Job(request, traffic, Optional.of(only), isPart);
  }
}
