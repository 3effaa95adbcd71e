package io.topoplan.audit.internal.rules.config;

import com.google.common.base.Splitter;
import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.GresLine;
import io.topoplan.audit.internal.rules.Regeneration;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.internal.Plurals;
import io.topoplan.model.Gpu;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Connectivity;
import io.topoplan.slurm.internal.GresOrder;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** Checks the {@code Links=} that gres.conf has. */
public final class GresLinksRules {
  private GresLinksRules() {}

  /** Finds a {@code Links=} that is malformed, or that contradicts the node's NVLinks. */
  public static void gresLinksInvalid(Evidence evidence, Verdict verdict) {
    verdict.checks(
        evidence.site().gresLines().stream().anyMatch(line -> line.get("Links").isPresent()));
    for (ConfiguredNode node : evidence.site().nodes()) {
      Set<Integer> places = new HashSet<>();
      for (GresLine line : node.gpuLines()) {
        Optional<String> fault =
            line.line()
                .get("Links")
                .map(Splitter.on(',').omitEmptyStrings()::splitToList)
                .flatMap(links -> linksFault(links, line, node, places));
        if (fault.isPresent()) {
          verdict
              .fire(
                  "Links= " + fault.get() + ", so Slurm cannot choose linked GPUs by it.",
                  "Remove Links=, or write it anew on the node:",
                  Regeneration.command(evidence.site(), "--links always"))
              .of(node.subjects())
              .quoting(line.quote());
        }
      }
    }
  }

  private static Optional<String> linksFault(
      List<String> links, GresLine line, ConfiguredNode node, Set<Integer> places) {
    int gpus = node.listedCount();
    int own = links.indexOf("-1");
    if (!links.stream().allMatch(value -> value.matches("-1|\\d{1,4}"))) {
      return Optional.of("has a value that is not a count of links");
    }
    if (Collections.frequency(links, "-1") != 1 || line.count() != 1 || !places.add(own)) {
      return Optional.of("needs exactly one -1, at the place of the line's one GPU");
    }
    if (links.size() != gpus && !(node.autoDetects() && links.size() > gpus)) {
      return Optional.of(
          "has " + Plurals.count(links.size(), "value") + " for " + Plurals.count(gpus, "GPU"));
    }
    return node.hardware()
        .filter(
            hardware -> hardware.gpus().size() == links.size() && Connectivity.showsLinks(hardware))
        .filter(hardware -> contradicts(links, own, hardware))
        .map(hardware -> "contradicts the node's NVLinks");
  }

  /** Returns whether the values rank the peers differently from the links. Only order counts. */
  private static boolean contradicts(List<String> links, int own, Topology hardware) {
    List<Gpu> gpus = GresOrder.byBus(hardware);
    IntUnaryOperator real = peer -> hardware.path(gpus.get(own).id(), gpus.get(peer).id()).links();
    int[] peers = IntStream.range(0, links.size()).filter(peer -> peer != own).toArray();
    IntUnaryOperator stated = peer -> Integer.parseInt(links.get(peer));
    for (int a : peers) {
      for (int b : peers) {
        if (real.applyAsInt(a) > real.applyAsInt(b)
            && stated.applyAsInt(a) <= stated.applyAsInt(b)) {
          return true;
        }
      }
    }
    return false;
  }
}
