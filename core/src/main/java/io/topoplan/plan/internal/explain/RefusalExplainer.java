package io.topoplan.plan.internal.explain;

import com.google.common.collect.Iterables;
import com.google.common.math.LongMath;
import io.topoplan.internal.Plurals;
import io.topoplan.internal.SafeText;
import io.topoplan.internal.Spelling;
import io.topoplan.model.Gpu;
import io.topoplan.model.MigInstance;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.model.internal.GpuModels;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Refusal;
import io.topoplan.plan.internal.hosts.HostCapacity;
import io.topoplan.plan.internal.node.GpuConstraint;
import io.topoplan.plan.internal.node.Job;
import io.topoplan.plan.internal.node.Supply;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Says what a cluster lacks for a job, by trying the constraints from the plainest on. */
public record RefusalExplainer(List<String> names, List<HostCapacity> hosts, Job job, int ranks) {
  /** Of the refusals for each type of GPU, the greatest is that of the type that came nearest. */
  public static final Comparator<Refusal> BY_NEARNESS =
      Comparator.<Refusal, Boolean>comparing(
              refusal -> refusal.cause() != Refusal.Cause.MIXED_MODELS)
          .thenComparingDouble(
              refusal -> (double) refusal.available() / Math.max(1, refusal.requested()));

  private static final int MAX_HOSTS_NAMED = 3;

  /** Says which host of several a refusal is about. */
  public static Refusal onHost(Refusal refusal, String host, int ranks) {
    return Refusal.of(
            refusal.cause(),
            refusal.requested(),
            refusal.available(),
            "for its " + Plurals.count(ranks, "rank") + " on " + host + ", " + refusal.message())
        .on(List.of(host));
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

  /** Explains that the GPUs that talk most would do so over the network. */
  public static Refusal ofNetwork(Job job, int ranks) {
    return Refusal.of(
        Refusal.Cause.BELOW_FLOOR,
        job.gpusFor(ranks),
        job.gpusFor(ranks),
        "the GPUs that talk most would be on different hosts, and joined by the network, not by "
            + job.request().floor().orElseThrow());
  }

  /** Explains that one host lacks the memory for so many ranks. */
  public static Refusal ofMemory(Supply supply, int ranks) {
    long needed =
        LongMath.saturatedMultiply(supply.job.request().memoryBytesPerRank().orElseThrow(), ranks);
    return Refusal.of(
        Refusal.Cause.HOST_MEMORY,
        needed,
        supply.memoryBytes.orElse(0L),
        "the job needs "
            + Spelling.gibibytes(needed)
            + " of memory, but "
            + supply
                .memoryBytes
                .map(free -> Spelling.gibibytes(free) + " is free")
                .orElse("no source gives the host's; `numactl -H` does"));
  }

  /**
   * Explains that a job which must stay on a GPU fabric would be cut up more than its size needs.
   */
  public Refusal offFabric(boolean hasBlocks) {
    return Refusal.of(
        Refusal.Cause.BELOW_FLOOR,
        job.gpusFor(ranks),
        freeGpus(),
        ("no "
                + (hasBlocks ? "block or " : "")
                + "host has room for %s on %s, nor have as few hosts as could hold them")
            .formatted(Plurals.count(ranks, "rank"), job.request().floor().orElseThrow()));
  }

  /**
   * Blames the constraint on GPUs, if there is one, before which enough are free and after which
   * too few.
   */
  public Optional<Refusal> byGpuConstraint() {
    long needed = job.gpusFor(ranks);
    long before =
        job.wantsMig() ? Long.MAX_VALUE : sum(host -> host.supply.offeredGpus.cardinality());
    for (GpuConstraint constraint : GpuConstraint.values()) {
      ToIntFunction<HostCapacity> passing = host -> host.supply.countPassing(constraint);
      long after = sum(passing);
      if (before >= needed && after < needed) {
        List<String> failing =
            hostsWhere(host -> passing.applyAsInt(host) < host.supply.offeredGpus.cardinality());
        return Optional.of(describe(constraint, needed, after).on(failing));
      }
      before = after;
    }
    return Optional.empty();
  }

  private Refusal describe(GpuConstraint constraint, long needed, long free) {
    PlanRequest request = job.request();
    String needs =
        "the job needs " + Plurals.count(needed, job.wantsMig() ? "MIG instance" : "GPU");
    String has = ", but " + free + " such " + Plurals.isAre(free) + " free";
    return switch (constraint) {
      case MIG ->
          Refusal.of(
              Refusal.Cause.MIG,
              needed,
              free,
              job.wantsMig()
                  ? needs
                      + " of "
                      + request.migProfile().get()
                      + has
                      + "; "
                      + present(
                          "profiles",
                          gpu ->
                              gpu.migInstances().orElse(List.of()).stream()
                                  .map(MigInstance::profile))
                  : needs + " with MIG off" + has);
      case MODEL ->
          Refusal.of(
              Refusal.Cause.GPU_MODEL,
              needed,
              free,
              needs
                  + " of the model "
                  + SafeText.quote(request.gpuModel().orElseThrow())
                  + has
                  + "; "
                  + present("models", gpu -> gpu.model().stream()));
      case MEMORY ->
          Refusal.of(
              Refusal.Cause.GPU_MEMORY,
              needed,
              free,
              needs
                  + " with "
                  + gigabytes(request.gpuMemoryBytes().orElseThrow())
                  + has
                  + "; "
                  + present(
                      "sizes",
                      gpu -> GpuModels.memoryBytes(gpu).map(RefusalExplainer::gigabytes).stream()));
      case ONE_TYPE ->
          Refusal.of(
              Refusal.Cause.MIXED_MODELS,
              needed,
              free,
              needs
                  + (request.mixesModels() ? " of one vendor" : " of one vendor and model")
                  + ", but at most "
                  + free
                  + " such "
                  + Plurals.isAre(free)
                  + " free");
    };
  }

  private static String gigabytes(long bytes) {
    return bytes / 1_000_000_000 + " GB";
  }

  /** Lists the values that the cluster's GPUs have. */
  private String present(String what, Function<Gpu, Stream<String>> values) {
    List<String> all =
        hosts.stream()
            .map(host -> host.node)
            .distinct()
            .flatMap(node -> node.gpus.topology.gpus().stream())
            .flatMap(values)
            .distinct()
            .sorted()
            .toList();
    return all.isEmpty()
        ? "the sources show no " + what + ", as a capture of the node would"
        : "the " + what + " are " + SafeText.printable(String.join(", ", all));
  }

  private List<String> hostsWhere(Predicate<HostCapacity> test) {
    return IntStream.range(0, hosts.size())
        .filter(host -> test.test(hosts.get(host)))
        .mapToObj(names::get)
        .toList();
  }

  /** Returns a refusal for want of something that hosts with free GPUs have too little of. */
  private Refusal shortOn(
      Refusal.Cause cause,
      long each,
      String amount,
      String noun,
      ToIntFunction<HostCapacity> before,
      ToIntFunction<HostCapacity> after) {
    List<String> failing = hostsWhere(host -> after.applyAsInt(host) < before.applyAsInt(host));
    return Refusal.of(
            cause,
            LongMath.saturatedMultiply(ranks, each),
            LongMath.saturatedMultiply(sum(after), each),
            "the job needs %s beside its GPUs, but the hosts with free GPUs have %s for %s; too little is known to be free on %s%s"
                .formatted(
                    amount,
                    noun,
                    Plurals.count(sum(after), "rank"),
                    String.join(", ", Iterables.limit(failing, MAX_HOSTS_NAMED)),
                    failing.size() > MAX_HOSTS_NAMED
                        ? " and " + (failing.size() - MAX_HOSTS_NAMED) + " more"
                        : ""))
        .on(failing);
  }

  /** Explains that no switch has room below it for more than so many ranks. */
  public Refusal noRoom(long mostRoom) {
    if (!job.wantsGpus() && sum(HostCapacity::ranksByGpus) < ranks) {
      long each = job.request().coresPerRank().orElse(1);
      long room = sum(HostCapacity::ranksByGpus);
      return Refusal.of(
          Refusal.Cause.TOO_FEW_CORES,
          ranks * each,
          room * each,
          "the job needs "
              + Plurals.count(ranks * each, "core")
              + ", but the hosts have cores for "
              + Plurals.count(room, "rank"));
    }
    Optional<Refusal> ofConstraint = byGpuConstraint();
    if (ofConstraint.isPresent()) {
      return ofConstraint.get();
    }
    PlanRequest request = job.request();
    long free = freeGpus();
    if (free < job.gpusFor(ranks)) {
      long offered = sum(host -> host.supply.offeredGpus.cardinality());
      long all = sum(host -> host.node.gpus.size);
      return tooFewGpus(
          offered,
          all == 0
              ? "the sources show none"
              : offered + " of the cluster's " + all + " " + Plurals.isAre(offered) + " free");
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

  /** Blames the cores, the memory or the network, since there are enough GPUs. */
  private Refusal byCores(long mostRoom) {
    long cores = job.request().coresPerRank().orElse(1);
    if (sum(HostCapacity::ranksByGpusAndCores) < ranks) {
      return shortOn(
          Refusal.Cause.TOO_FEW_CORES,
          cores,
          Plurals.count(ranks * cores, "core"),
          "cores",
          HostCapacity::ranksByGpus,
          HostCapacity::ranksByGpusAndCores);
    }
    if (sum(HostCapacity::ranksThatFit) < ranks) {
      long bytes = job.request().memoryBytesPerRank().orElseThrow();
      return shortOn(
          Refusal.Cause.HOST_MEMORY,
          bytes,
          Spelling.gibibytes(LongMath.saturatedMultiply(ranks, bytes)),
          "memory",
          HostCapacity::ranksByGpusAndCores,
          HostCapacity::ranksThatFit);
    }
    if (mostRoom < ranks && sum(host -> host.room(0, 1)) >= ranks) {
      return Refusal.of(
          Refusal.Cause.NETWORK,
          job.gpusFor(ranks),
          job.gpusFor(mostRoom),
          "the job needs "
              + Plurals.count(job.gpusFor(ranks), "GPU")
              + ", but no switch joins more than "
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
    return sum(host -> host.supply.count(host.freeGpus));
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
