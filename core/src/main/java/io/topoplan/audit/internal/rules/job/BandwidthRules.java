package io.topoplan.audit.internal.rules.job;

import com.google.common.base.Ascii;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.collect.Sets;
import com.google.common.math.Quantiles;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Groups;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.facts.Symptom;
import io.topoplan.audit.internal.facts.TestRun;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Generations;
import io.topoplan.model.internal.HostKind;
import io.topoplan.plan.Planner;
import io.topoplan.plan.Prediction;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;

/** Rules on the bandwidth that nccl-tests measured. */
public final class BandwidthRules {
  /** A run is slow below this share of the range's low end. */
  private static final double OF_RANGE = 0.9;

  /** A run is slow below this share of what the faster half of like runs reach. */
  private static final double OF_LIKE_RUNS = 0.8;

  private static final int FEWEST_RUNS = 3;

  /**
   * The boards on which every two GPUs have NVLink. A pair of A100s on the smallest reaches about
   * 70 GB/s.
   */
  private static final Pattern ALL_LINKED =
      Pattern.compile("A100-SXM|H100 80GB HBM3|\\b(?:H200|G?B[23]00)\\b(?! NVL)");

  private static final int LEAST_ON_NVLINK = 50;
  private static final List<String> ON_NVLINK =
      List.of(
          "transport-disabled-by-env",
          "peers-hidden",
          "nvlink-unused",
          "nvlink-degraded",
          "p2p-broken",
          "rank-cpu-starved");
  private static final List<String> LIMITING =
      List.of(
          "NCCL_MAX_NCHANNELS",
          "NCCL_MAX_NRINGS",
          "NCCL_MAX_CTAS",
          "NCCL_PROTO",
          "NCCL_ALGO",
          "NCCL_NTHREADS");

  private final Evidence evidence;
  private final Map<List<Object>, Planner> planners = new HashMap<>();

  private BandwidthRules(Evidence evidence) {
    this.evidence = evidence;
  }

  /** Finds runs that reach less than their GPUs should. */
  public static void belowPrediction(Evidence evidence, Verdict verdict) {
    BandwidthRules rule = new BandwidthRules(evidence);
    for (TestRun run : evidence.log().testRuns()) {
      Prediction predicted = rule.predict(run).orElse(null);
      double measured = run.busGigabytesPerSecond();
      if (isBelowItsNvlink(run) && (predicted == null || predicted.low() < LEAST_ON_NVLINK)) {
        String text =
            figure(measured)
                + " GB/s on GPUs that are all built with NVLink, and should reach over "
                + LEAST_ON_NVLINK
                + ".";
        rule.explain(verdict, text, ON_NVLINK)
            .of(run.subjects())
            .likelyIf(true)
            .quoting(run.line());
      } else if (predicted != null && measured >= OF_RANGE * predicted.low()) {
        verdict.checks(true);
      } else if (predicted == null || !run.fillsLinks()) {
        verdict.doubts(true);
      } else {
        int hosts = run.gpusByHost().size();
        String text =
            "%s GB/s where %s should reach %s to %s."
                .formatted(
                    figure(measured),
                    hosts == 1 ? "this node" : "these nodes",
                    figure(predicted.low()),
                    figure(predicted.high()));
        rule.explain(verdict, text, causes(hosts, predicted))
            .of(run.subjects())
            .likelyIf(!predicted.assumptions().isEmpty())
            .quoting(run.line());
      }
    }
  }

  /** Fires for a slow run. If no variable limits NCCL, the verdicts on its causes make the fix. */
  private Fault explain(Verdict verdict, String text, List<String> causes) {
    List<String> set =
        LIMITING.stream().filter(name -> evidence.settings(name).findAny().isPresent()).toList();
    return set.isEmpty()
        ? verdict.fire(text, "").causedBy(causes)
        : verdict.fire(
            text,
            "These variables overrule NCCL's tuning. Measure again without:",
            "unset " + String.join(" ", set));
  }

  /**
   * Returns whether a run on one host is too slow for its model, whatever the sources say of the
   * links.
   */
  private static boolean isBelowItsNvlink(TestRun run) {
    return run.fillsLinks()
        && run.gpusByHost().size() == 1
        && run.busGigabytesPerSecond() < LEAST_ON_NVLINK
        && run.gpusByHost().values().stream()
            .flatMap(List::stream)
            .allMatch(gpu -> ALL_LINKED.matcher(gpu.model()).find());
  }

  /** Finds runs whose check of their results failed. */
  public static void wrongResults(Evidence evidence, Verdict verdict) {
    verdict.checks(evidence.log().testRunsSeen() > 0);
    MessageRules.report(evidence, Symptom.WRONG_RESULTS, verdict);
  }

  /** Returns the rules whose faults can slow such a run, the likeliest first. */
  private static List<String> causes(int hosts, Prediction predicted) {
    if (hosts > 1) {
      return List.of(
          "net-socket-fallback",
          "gdr-unused",
          "acs-redirect",
          "nic-mixed-link",
          "nic-far",
          "hardware-missing",
          "pcie-link-degraded",
          "nvlink-unused",
          "rank-cpu-starved");
    }
    return predicted.links().stream().anyMatch(link -> link.kind().isFabric())
        ? ON_NVLINK
        : List.of(
            "acs-redirect",
            "pcie-link-degraded",
            "transport-disabled-by-env",
            "peers-hidden",
            "rank-cpu-starved");
  }

  private static String figure(double value) {
    return value < 10
        ? String.format(Locale.ROOT, "%.1f", value)
        : String.valueOf(Math.round(value));
  }

  /** Returns the prediction for the run's slowest host, if all its hosts can be predicted. */
  private Optional<Prediction> predict(TestRun run) {
    Function<Optional<String>, Optional<Topology>> nodes =
        evidence.hardware().among(run.gpusByHost().keySet());
    List<Prediction> predictions = new ArrayList<>();
    run.gpusByHost()
        .forEach(
            (host, devices) ->
                nodes
                    .apply(Optional.of(host))
                    .flatMap(node -> predict(node, devices, run.gpusByHost().size()))
                    .ifPresent(predictions::add));
    return predictions.size() < run.gpusByHost().size()
        ? Optional.empty()
        : predictions.stream().min(Comparator.comparingDouble(Prediction::low));
  }

  private Optional<Prediction> predict(Topology node, List<TestRun.Device> devices, int hosts) {
    String model = devices.get(0).model();
    GpuGeneration stated = Generations.ofName(model);
    if (node.gpus().stream()
        .flatMap(gpu -> gpu.generation().stream())
        .anyMatch(own -> stated != null && own != stated)) {
      return Optional.empty();
    }
    Planner planner =
        planners.computeIfAbsent(
            List.of(HostKind.of(node), model), unused -> Planner.of(withModel(node, model)));
    return gpus(node, devices).flatMap(gpus -> planner.predict(gpus, hosts));
  }

  /** Gives a matrix's GPUs the model that the run names, which narrows the range. */
  private static Topology withModel(Topology node, String model) {
    return node.gpus().stream().anyMatch(gpu -> gpu.model().isPresent()) || model.isEmpty()
        ? node
        : node.toBuilder()
            .gpus(
                node.gpus().stream()
                    .map(
                        gpu ->
                            gpu.toBuilder()
                                .model(model)
                                .generation(Generations.ofName(model))
                                .build())
                    .toList())
            .build();
  }

  /**
   * Finds a run's GPUs by their addresses. Ordinals tell nothing where a job saw only some GPUs.
   */
  private static Optional<List<GpuId>> gpus(Topology node, List<TestRun.Device> devices) {
    if (devices.size() == node.gpus().size()) {
      return Optional.of(node.gpuIds());
    }
    List<GpuId> found =
        devices.stream()
            .flatMap(device -> node.gpus().stream().filter(gpu -> isAt(gpu, device)).map(Gpu::id))
            .distinct()
            .toList();
    boolean anyWillDo =
        devices.size() < node.gpus().size()
            && node.gpus().stream().allMatch(gpu -> gpu.pci().isEmpty());
    if (found.size() == devices.size()) {
      return Optional.of(found);
    }
    // Without addresses, the ordinals are taken for indexes.
    List<GpuId> byOrdinal =
        devices.stream().map(device -> new GpuId(device.ordinal())).distinct().toList();
    return anyWillDo && byOrdinal.size() == devices.size() && node.gpuIds().containsAll(byOrdinal)
        ? Optional.of(byOrdinal)
        : Optional.empty();
  }

  private static boolean isAt(Gpu gpu, TestRun.Device device) {
    String address = Ascii.toLowerCase(device.address());
    return gpu.pci()
        .filter(
            pci ->
                String.format(Locale.ROOT, "%08x:%02x", pci.domain(), pci.bus()).endsWith(address))
        .isPresent();
  }

  /** Finds the hosts that are in slow runs and in no fast one, among runs that should be alike. */
  public static void slowHost(Evidence evidence, Verdict verdict) {
    for (List<TestRun> like :
        Groups.by(
            evidence.log().testRuns().stream().filter(TestRun::fillsLinks),
            run -> List.of(run.kind(), run.bytes() >> 30 > 0 ? 0 : run.bytes()))) {
      if (verdict.checks(like.size() >= FEWEST_RUNS)) {
        compare(like, verdict);
      }
    }
  }

  private static void compare(List<TestRun> runs, Verdict verdict) {
    double usual =
        Quantiles.quartiles()
            .index(3)
            .compute(runs.stream().mapToDouble(TestRun::busGigabytesPerSecond).toArray());
    Set<String> cleared = new HashSet<>();
    List<TestRun> slow = new ArrayList<>();
    for (TestRun run : runs) {
      if (run.busGigabytesPerSecond() < OF_LIKE_RUNS * usual) {
        slow.add(run);
      } else {
        cleared.addAll(run.gpusByHost().keySet());
      }
    }
    Multiset<String> inSlowRuns = HashMultiset.create();
    slow.forEach(run -> inSlowRuns.addAll(run.gpusByHost().keySet()));
    for (TestRun run : slow) {
      // A host that is in most slow runs explains them, and so clears those that it ran with.
      Set<String> open = Sets.difference(run.gpusByHost().keySet(), cleared);
      int most = open.stream().mapToInt(inSlowRuns::count).max().orElse(0);
      List<String> suspects = open.stream().filter(host -> inSlowRuns.count(host) == most).toList();
      String text =
          suspects.isEmpty()
              ? "Runs on these hosts were slow, though each was fast in another: the network"
                  + " between them, or another job, is in the way."
              : suspects.size() == 1
                  ? "Runs are slow whenever this host is in them."
                  : "Runs are slow on these hosts. Run each with a fast host to tell which is at"
                      + " fault.";
      verdict
          .fire(
              text,
              "Capture the slow host and some fast ones into a folder, and compare them:",
              "topoplan audit --fleet DIR")
          .of(suspects.isEmpty() ? run.subjects() : Subject.hosts(suspects))
          .likelyIf(suspects.size() != 1)
          .quoting(run.line() + ", where like runs reach " + figure(usual));
    }
  }
}
