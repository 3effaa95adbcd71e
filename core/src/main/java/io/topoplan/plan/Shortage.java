package io.topoplan.plan;

import io.topoplan.internal.Plurals;
import io.topoplan.model.internal.DeviceNumbers;
import java.util.List;
import java.util.function.ToIntFunction;

/** Says what a cluster is short of for a job. */
record Shortage(List<Offer> offers, PlanRequest request, int ranks, long roomInOneFabric) {
  Refusal refusal() {
    long needed = request.gpusFor(ranks);
    long free = sum(offer -> offer.freeGpus.size());
    if (free < needed) {
      return tooFewGpus(
          free,
          free
              + " of the cluster's "
              + sum(offer -> offer.planner.gpus.size)
              + " "
              + Plurals.isAre(free)
              + " free");
    }
    int each = request.ranksPerNode().orElse(1);
    long byGpus =
        sum(
            offer ->
                offer.ranksByGpus() >= each
                    ? request.ranksPerNode().orElse(offer.ranksByGpus())
                    : 0);
    if (byGpus < ranks) {
      long usable = request.gpusFor((int) byGpus);
      return tooFewGpus(
          usable,
          "only "
              + usable
              + " of the "
              + free
              + " that are free lie in groups of "
              + request.gpusFor(each)
              + " on one host");
    }
    int cores = request.coresPerRank().orElse(1);
    long byCores =
        sum(
            offer ->
                offer.freeCores / cores >= each
                    ? request
                        .ranksPerNode()
                        .orElse(Math.min(offer.ranksByGpus(), offer.freeCores / cores))
                    : 0);
    if (byCores < ranks) {
      return Refusal.of(
          Refusal.Cause.TOO_FEW_CORES,
          (long) ranks * cores,
          byCores * cores,
          "the job needs "
              + Plurals.count((long) ranks * cores, "core")
              + " beside its GPUs, but the hosts with free GPUs have cores for "
              + Plurals.count(byCores, "rank"));
    }
    if (roomInOneFabric < ranks && sum(offer -> offer.room(0, 1)) >= ranks) {
      long joined = request.gpusFor((int) roomInOneFabric);
      return tooFewGpus(joined, "no switch joins more than " + joined + " that it could use");
    }
    return byConstraint(free);
  }

  private Refusal byConstraint(long free) {
    long needed = request.gpusFor(ranks);
    if (request.floor().isPresent()) {
      return Refusal.of(
          Refusal.Cause.BELOW_FLOOR,
          needed,
          free,
          "no way was found to share "
              + Plurals.count(ranks, "rank")
              + " among the "
              + free
              + " free GPUs so that each host's part is on "
              + request.floor().get()
              + " or better");
    }
    return request.requiredGpus().isEmpty()
        ? tooFewGpus(
            request.gpusFor((int) roomInOneFabric),
            "too few hosts have both the GPUs and the cores")
        : Refusal.of(
            Refusal.Cause.REQUIRED_GPU_BUSY,
            ranks,
            roomInOneFabric,
            "too few hosts have "
                + DeviceNumbers.gpus(request.requiredGpus())
                + " free, which each must include");
  }

  private long sum(ToIntFunction<Offer> amount) {
    return offers.stream().mapToLong(amount::applyAsInt).sum();
  }

  private Refusal tooFewGpus(long available, String supply) {
    long needed = request.gpusFor(ranks);
    return Refusal.of(
        Refusal.Cause.TOO_FEW_GPUS,
        needed,
        available,
        "the job needs " + Plurals.count(needed, "GPU") + ", but " + supply);
  }
}
