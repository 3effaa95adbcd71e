package io.topoplan.plan.internal.node;

import com.google.common.math.LongMath;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Vacancy;
import io.topoplan.plan.internal.mapping.TrafficModel;
import java.math.RoundingMode;
import java.util.Optional;

/** A request as the engine sees it, with the arithmetic of ranks and GPUs. */
public record Job(PlanRequest request, Optional<TrafficModel> traffic) {
  /** One core for a rank's main thread, and one for NCCL's proxy and the data loaders. */
  public static final int ENOUGH_CORES = 2;

  /** Returns how many ranks so many GPUs can take. */
  public int ranksOn(int gpus) {
    return gpus / request.gpusPerRank() * request.ranksPerGpu();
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

  /** Returns this job with only the GPUs and CPUs that both it and a host have free. */
  public Job within(Vacancy vacancy) {
    return new Job(
        request.toBuilder()
            .freeGpus(
                vacancy.gpus().stream()
                    .filter(gpu -> request.freeGpus().map(free -> free.contains(gpu)).orElse(true))
                    .toList())
            .freeCpus(
                vacancy
                    .cpus()
                    .map(cpus -> cpus.intersection(request.freeCpus().orElse(cpus)))
                    .or(request::freeCpus)
                    .orElse(null))
            .build(),
        traffic);
  }
}
