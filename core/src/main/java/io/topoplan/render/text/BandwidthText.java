package io.topoplan.render.text;

import com.google.common.math.IntMath;
import io.topoplan.model.Assumption;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.plan.GpuChoice;
import io.topoplan.plan.GpuRequest;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Planner;
import io.topoplan.plan.Prediction;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Puts predictions into words: the lead of a plan, and the tables of {@code show}. */
public final class BandwidthText {
  /** Above this many GPUs, the tables list only the powers of two and the whole node. */
  private static final int MAX_EVERY_SIZE = 16;

  private static final List<String> NUMBERS =
      List.of("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten");

  private BandwidthText() {}

  /** Returns the sentence that a plan leads with, if it has a prediction. */
  public static Optional<String> lead(Plan plan) {
    return plan.prediction()
        .map(
            prediction ->
                "All-reduce: about "
                    + figure(prediction.busGigabytesPerSecond())
                    + " GB/s ("
                    + range(prediction)
                    + "), limited by "
                    + prediction.bottleneck()
                    + prediction.host().map(host -> " on " + host).orElse("")
                    + comparison(plan, prediction)
                    + ".");
  }

  private static String comparison(Plan plan, Prediction prediction) {
    if (prediction.ofFirstFreeGpus().isEmpty()) {
      return "";
    }
    String other = figure(prediction.ofFirstFreeGpus().get());
    return "; the first "
        + firstFree(plan)
        + " would give "
        + (other.equals(figure(prediction.busGigabytesPerSecond())) ? "the same" : other);
  }

  private static String firstFree(Plan plan) {
    if (plan.ranks().stream().anyMatch(rank -> !rank.node().equals(plan.ranks().get(0).node()))) {
      return "free GPUs of each host";
    }
    int gpus = (int) plan.ranks().stream().flatMap(rank -> rank.gpus().stream()).distinct().count();
    return (gpus >= 2 && gpus - 2 < NUMBERS.size() ? NUMBERS.get(gpus - 2) : String.valueOf(gpus))
        + " free GPUs";
  }

  /**
   * Adds the tables of the best set for each size of job, on this host alone and on several like
   * it.
   */
  static void writeBestSets(Topology node, Page page) {
    Planner planner = Planner.of(node);
    Set<Assumption> assumptions = new LinkedHashSet<>();
    // Three hosts stand for any number, since two have a faster way of their own.
    for (int hosts : new int[] {1, 3}) {
      List<List<String>> rows = new ArrayList<>();
      int most = node.jobGpus().size();
      for (int count = 1; count <= most; count++) {
        if (most <= MAX_EVERY_SIZE || count == most || IntMath.isPowerOfTwo(count)) {
          GpuChoice best =
              planner.chooseGpus(GpuRequest.builder(count).hosts(hosts).build()).choiceOrThrow();
          planner
              .predict(best.gpus(), hosts)
              .ifPresent(
                  prediction -> {
                    rows.add(row(best, prediction));
                    assumptions.addAll(prediction.assumptions());
                  });
        }
      }
      page.table(
          List.of(
              hosts == 1 ? "GPUs on one host" : "GPUs per host, on many",
              "Best set",
              "All-reduce GB/s",
              "Limited by"),
          rows);
    }
    page.section("To narrow these ranges", narrowing(assumptions));
  }

  /** Lists the best set of each size among these GPUs. */
  public static void writeBestFreeSets(Topology node, List<GpuId> free, Page page) {
    Planner planner = Planner.of(node);
    List<List<String>> rows = new ArrayList<>();
    for (int count = 1; count <= free.size(); count++) {
      if (count == free.size() || count <= MAX_EVERY_SIZE / 2 || IntMath.isPowerOfTwo(count)) {
        GpuChoice best =
            planner.chooseGpus(GpuRequest.builder(count).freeGpus(free).build()).choiceOrThrow();
        List<String> alone =
            List.of(String.valueOf(count), DeviceNumbers.ranges(best.gpus()), "", "");
        rows.add(
            planner.predict(best.gpus(), 1).map(prediction -> row(best, prediction)).orElse(alone));
      }
    }
    page.table(List.of("Free GPUs", "Best free set", "All-reduce GB/s", "Limited by"), rows);
  }

  private static List<String> row(GpuChoice best, Prediction prediction) {
    return List.of(
        String.valueOf(best.gpus().size()),
        DeviceNumbers.ranges(best.gpus()) + (best.optimal() ? "" : " (not proved)"),
        figure(prediction.busGigabytesPerSecond()) + " (" + range(prediction) + ")",
        prediction.bottleneck());
  }

  /** Returns a sentence for each guess that widens a range. */
  static List<String> narrowing(Collection<Assumption> assumptions) {
    return assumptions.stream()
        .map(each -> "Add the output of `" + each.settledBy() + "`. " + each.text())
        .toList();
  }

  private static String range(Prediction prediction) {
    return figure(prediction.low()) + " to " + figure(prediction.high());
  }

  /** Rounds to two digits, since the model is no better than that. */
  private static String figure(double gigabytesPerSecond) {
    return BigDecimal.valueOf(gigabytesPerSecond)
        .round(new MathContext(2))
        .stripTrailingZeros()
        .toPlainString();
  }
}
