package io.topoplan.plan.internal.explain;

import io.topoplan.internal.Plurals;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Refusal;
import io.topoplan.plan.internal.hosts.HostCapacity;
import io.topoplan.plan.internal.node.Job;
import java.util.List;
import java.util.function.ToIntFunction;

/** Says what a cluster lacks for a job, by trying the constraints from the plainest on. */
public record RefusalExplainer(List<HostCapacity> hosts, Job job, int ranks) {
  /** Says which host of several a refusal is about. */
  public static Refusal onHost(Refusal refusal, String host, int ranks) {
    return Refusal.of(
        refusal.cause(),
        refusal.requested(),
        refusal.available(),
        "for its " + Plurals.count(ranks, "rank") + " on " + host + ", " + refusal.message());
  }

  /** Explains that the ranks that the mapping put on some host cannot keep the floor there. */
  public static Refusal ofMapping(Job job, int ranks) {
    return Refusal.of(
        Refusal.Cause.BELOW_FLOOR,
        job.gpusFor(ranks),
        job.gpusFor(ranks),
        "no mapping was found that keeps the heaviest flows inside each host on "
            + job.request().floor().orElseThrow()
            + " or better");
  }

  /** Explains that no block has room for a job that must stay on a GPU fabric. */
  public Refusal noBlock() {
    return Refusal.of(
        Refusal.Cause.BELOW_FLOOR,
        job.gpusFor(ranks),
        freeGpus(),
        "no block has room for %s on %s"
            .formatted(Plurals.count(ranks, "rank"), job.request().floor().orElseThrow()));
  }

  /** Explains that no switch has room below it for more than so many ranks. */
  public Refusal noRoom(long mostRoom) {
    PlanRequest request = job.request();
    long free = freeGpus();
    if (free < job.gpusFor(ranks)) {
      long all = sum(host -> host.node.gpus.size);
      return tooFewGpus(
          free,
          all == 0
              ? "the sources show none"
              : free + " of the cluster's " + all + " " + Plurals.isAre(free) + " free");
    }
    long byGpus = sum(HostCapacity::ranksByGpus);
    if (byGpus < ranks
        && !request.requiredGpus().isEmpty()
        && request.ranksPerNode().map(each -> ranks / each <= hosts.size()).orElse(true)
        && hosts.stream()
            .anyMatch(
                host -> !host.hasRequiredGpus() || host.job.request().requiredGpus().isEmpty())) {
      return Refusal.of(
          Refusal.Cause.REQUIRED_GPU_BUSY,
          ranks,
          byGpus,
          "too few hosts have "
              + DeviceNumbers.gpus(request.requiredGpus())
              + " free, which each must include");
    }
    if (byGpus < ranks) {
      int each = request.ranksPerNode().orElse(1);
      long usable = job.gpusFor(byGpus);
      return tooFewGpus(
          usable,
          request.ranksPerNode().isPresent()
              ? "at %s per node it needs %s, and there is room on %s"
                  .formatted(
                      Plurals.count(each, "rank"),
                      Plurals.count(ranks / each, "host"),
                      byGpus / each)
              : "only %s of the %s that are free lie in groups of %s on one host"
                  .formatted(usable, free, job.gpusFor(1)));
    }
    return byCores(mostRoom);
  }

  /** Blames the cores or the network, since there are enough GPUs. */
  private Refusal byCores(long mostRoom) {
    long cores = job.request().coresPerRank().orElse(1);
    long byCores = sum(HostCapacity::ranksByGpusAndCores);
    if (byCores < ranks) {
      return Refusal.of(
          Refusal.Cause.TOO_FEW_CORES,
          ranks * cores,
          byCores * cores,
          "the job needs %s beside its GPUs, but the hosts with free GPUs have cores for %s"
              .formatted(Plurals.count(ranks * cores, "core"), Plurals.count(byCores, "rank")));
    }
    if (mostRoom < ranks && sum(host -> host.room(0, 1)) >= ranks) {
      return tooFewGpus(
          job.gpusFor(mostRoom),
          "no switch joins more than "
              + job.gpusFor(mostRoom)
              + " that it could use, with each host counted under its first switch");
    }
    return byConstraint(mostRoom);
  }

  /** Blames the floor or the required GPUs, since GPUs and cores alone would suffice. */
  private Refusal byConstraint(long mostRoom) {
    PlanRequest request = job.request();
    String share = "no way was found to share " + Plurals.count(ranks, "rank");
    String includes = " includes " + DeviceNumbers.gpus(request.requiredGpus());
    if (request.floor().isPresent()) {
      return Refusal.of(
          Refusal.Cause.BELOW_FLOOR,
          job.gpusFor(ranks),
          freeGpus(),
          "%s among the %s free GPUs so that each host's part is on %s or better%s"
              .formatted(
                  share,
                  freeGpus(),
                  request.floor().get(),
                  request.requiredGpus().isEmpty() ? "" : " and" + includes));
    }
    return request.requiredGpus().isEmpty()
        ? tooFewGpus(job.gpusFor(mostRoom), "too few hosts have both the GPUs and the cores")
        : Refusal.of(
            Refusal.Cause.REQUIRED_GPU_BUSY,
            ranks,
            mostRoom,
            share + " so that each host's part" + includes);
  }

  private long freeGpus() {
    return sum(host -> host.freeGpus.cardinality());
  }

  private long sum(ToIntFunction<HostCapacity> amount) {
    return hosts.stream().mapToLong(amount::applyAsInt).sum();
  }

  private Refusal tooFewGpus(long available, String supply) {
    long needed = job.gpusFor(ranks);
    return Refusal.of(
        Refusal.Cause.TOO_FEW_GPUS,
        needed,
        available,
        "the job needs " + Plurals.count(needed, "GPU") + ", but " + supply);
  }
}
