package io.topoplan.plan.internal;

import com.google.common.collect.Iterables;
import io.topoplan.model.Network;
import io.topoplan.model.internal.network.MergedNetwork;
import io.topoplan.model.internal.network.NetworkTree;
import io.topoplan.plan.Prediction;
import io.topoplan.plan.internal.hosts.PlannedHost;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Lowers a prediction to what the uplinks of the job's switches carry.
 *
 * <p>A ring leaves a switch once for each run of hosts below it, so even thin uplinks often carry
 * it in full. The range reaches down to what is left when all hosts send through them at once: that
 * is so for all-to-all, and beside other jobs.
 */
final class UplinkLimit {
  /** Rates and counts of cables rarely divide evenly. */
  private static final double TOLERANCE = 1.05;

  private double gigabytesPerSecond = Double.POSITIVE_INFINITY;
  private double oversubscription = 1;
  private String narrowest = "";
  private String mostShared = "";

  /** Takes a job's hosts in the order of their first ranks. */
  UplinkLimit(List<PlannedHost> ring, NetworkTree tree) {
    Map<Integer, Integer> departures = new TreeMap<>();
    Map<Integer, Long> nics = new HashMap<>();
    for (int i = 0; i < ring.size() && !tree.uplinks().isEmpty(); i++) {
      PlannedHost part = ring.get(i);
      List<Integer> next = tree.above(ring.get((i + 1) % ring.size()).host());
      long used =
          part.layout().slots.stream().flatMap(slot -> slot.nics().stream()).distinct().count();
      for (int branch : Iterables.filter(tree.above(part.host()), each -> !next.contains(each))) {
        departures.merge(branch, 1, Integer::sum);
        nics.merge(branch, Math.max(1, used), Math::max);
      }
    }
    departures.forEach(
        (branch, times) ->
            add(tree.branches().get(branch).device(), tree, times, nics.getOrDefault(branch, 1L)));
  }

  private void add(Network.Switch device, NetworkTree tree, int departures, long nics) {
    MergedNetwork.Uplinks uplinks = tree.uplinks().get(device);
    if (uplinks == null) {
      return;
    }
    double carried = uplinks.leastRate() / Byte.SIZE * Math.min(uplinks.rails(), nics) / departures;
    if (carried < gigabytesPerSecond) {
      gigabytesPerSecond = carried;
      narrowest = device.name();
    }
    if (uplinks.oversubscription() > Math.max(TOLERANCE, oversubscription)) {
      oversubscription = uplinks.oversubscription();
      mostShared = device.name();
    }
  }

  Prediction apply(Prediction ofHosts) {
    double figure = Math.min(ofHosts.busGigabytesPerSecond(), gigabytesPerSecond);
    if (figure == ofHosts.busGigabytesPerSecond()) {
      return oversubscription == 1
          ? ofHosts
          : with(ofHosts, figure, ofHosts.high(), ofHosts.bottleneck())
              .links(ofHosts.links())
              .host(ofHosts.host().orElse(null))
              .ofFirstFreeGpus(ofHosts.ofFirstFreeGpus().orElse(null))
              .build();
    }
    return with(
            ofHosts,
            figure,
            figure * ofHosts.high() / ofHosts.busGigabytesPerSecond(),
            "the uplinks of " + narrowest)
        .build();
  }

  private Prediction.Builder with(
      Prediction ofHosts, double figure, double high, String bottleneck) {
    double low =
        ofHosts.low() * Math.min(1 / oversubscription, figure / ofHosts.busGigabytesPerSecond());
    return Prediction.builder(
            rounded(figure),
            rounded(Math.min(low, figure)),
            rounded(Math.max(high, figure)),
            bottleneck)
        .assumptions(ofHosts.assumptions());
  }

  private static double rounded(double figure) {
    return new BigDecimal(figure, new MathContext(3)).doubleValue();
  }

  Optional<String> reason() {
    return oversubscription == 1
        ? Optional.empty()
        : Optional.of(
            "The job crosses the uplinks of %s, which are oversubscribed %s:1. A ring needs them for few of its hops; all-to-all, or other jobs, can cut the bandwidth by that factor."
                .formatted(
                    mostShared,
                    new BigDecimal(oversubscription, new MathContext(2))
                        .stripTrailingZeros()
                        .toPlainString()));
  }
}
