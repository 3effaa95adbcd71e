package io.topoplan.plan.internal.gpu;

import static io.topoplan.input.UsageException.checkUsage;

import io.topoplan.internal.Plurals;
import io.topoplan.model.internal.Connectivity;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.plan.Goal;
import io.topoplan.plan.GpuChoice;
import io.topoplan.plan.Refusal;
import io.topoplan.plan.Selection;
import io.topoplan.plan.internal.bandwidth.BandwidthModel;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Finds the best set of GPUs on one kind of node, and remembers recent answers. Thread-safe. */
public final class GpuChooser {
  /** Enough for every count of every set of free GPUs on a node of eight, for two goals. */
  private static final int MAX_REMEMBERED = 4_096;

  private final GpuTable gpus;
  private final long steps;
  private final @Nullable BandwidthModel bandwidth;
  private final Map<GpuQuery, Selection> memo = new ConcurrentHashMap<>();

  /** Starts a chooser. Without a bandwidth model, path weights alone decide. */
  public GpuChooser(GpuTable gpus, @Nullable BandwidthModel bandwidth, long steps) {
    this.bandwidth = bandwidth;
    this.gpus = gpus;
    this.steps = steps;
  }

  public Selection choose(GpuQuery query) {
    Selection selection = memo.get(query);
    if (selection == null) {
      selection = answer(query);
      // Starting afresh keeps lookups free of the bookkeeping that eviction would need.
      if (memo.size() >= MAX_REMEMBERED) {
        memo.clear();
      }
      memo.put(query, selection);
    }
    return selection;
  }

  private Selection answer(GpuQuery query) {
    int count = query.count();
    int[] free = query.free().stream().toArray();
    int[] required = query.required().stream().toArray();
    checkIncludes(count, required.length);
    if (free.length < count) {
      return tooFewGpus(count, free.length);
    }
    int[] busy = Arrays.stream(required).filter(gpu -> !query.free().get(gpu)).toArray();
    if (busy.length > 0) {
      return Refusal.of(
          Refusal.Cause.REQUIRED_GPU_BUSY,
          required.length,
          required.length - busy.length,
          DeviceNumbers.gpus(gpus.ids(busy))
              + " must be included, but "
              + Plurals.isAre(busy.length)
              + " not free");
    }
    Objective objective = new Objective(gpus, query);
    SetSearch.Outcome outcome = new SetSearch(objective, query, bandwidth, steps).run();
    if (outcome.best() == null) {
      String message =
          "no %s of the %s free GPUs %s%s %s on %s or better"
              .formatted(
                  count,
                  free.length,
                  required.length == 0
                      ? ""
                      : "that include " + DeviceNumbers.gpus(gpus.ids(required)) + " ",
                  outcome.proved() ? "have" : "were found, within the step budget, to have",
                  query.traffic().isPresent()
                      ? "the heaviest flows"
                      : query.goal() == Goal.PAIRWISE ? "all their paths" : "a ring",
                  query.floor().orElseThrow());
      String doubt =
          query.floor().get().isFabric() && !Connectivity.showsLinks(gpus.topology)
              ? ", as far as is known: no source shows whether the GPUs are linked"
              : "";
      return Refusal.of(Refusal.Cause.BELOW_FLOOR, count, free.length, message + doubt);
    }
    return describe(objective.ringWeight, outcome.best().members, outcome.proved());
  }

  /** Checks that a job of so many GPUs can include those that it requires. */
  public static void checkIncludes(long count, int required) {
    checkUsage(
        required <= count, "%s GPUs must be included, but the job has only %s", required, count);
  }

  public Refusal tooFewGpus(long count, int free) {
    String supply =
        gpus.size == 0
            ? "the sources show none"
            : free + " of the node's " + gpus.size + " " + Plurals.isAre(free) + " free";
    return Refusal.of(
        Refusal.Cause.TOO_FEW_GPUS,
        count,
        free,
        "the job needs " + Plurals.count(count, "GPU") + ", but " + supply);
  }

  /** Returns the choice that just takes the first free GPUs, which plans are compared with. */
  public GpuChoice first(BitSet free, int count) {
    return describe(gpus.weight, free.stream().limit(count).toArray(), false);
  }

  private GpuChoice describe(int[][] weight, int[] members, boolean optimal) {
    return gpus.choice(
        members, Rings.best(weight, members, steps), gpus.weightSum(members), optimal);
  }
}
