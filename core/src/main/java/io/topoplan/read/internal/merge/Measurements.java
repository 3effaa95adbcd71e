package io.topoplan.read.internal.merge;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Table;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Junction;
import io.topoplan.model.Link;
import io.topoplan.model.Vertex;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.MeasuredRate;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/** Replaces the nominal bandwidths of links and paths by those that were measured. */
final class Measurements {
  /** Rates this near to the next higher count as one, so that noise decides no choice. */
  private static final double NOISE = 0.95;

  /** The best rate from each GPU to each other, and to itself for the host's memory. */
  private final Table<Vertex, Vertex, Double> rates = HashBasedTable.create();

  Measurements(List<Facts> sources, Devices devices) {
    Facts best = Trust.firstWhere(sources, facts -> !facts.measured.isEmpty());
    for (MeasuredRate rate : best == null ? List.<MeasuredRate>of() : best.measured) {
      JoinedDevice gpu = devices.of(rate.gpu());
      JoinedDevice peer = rate.peer() == null ? gpu : devices.of(rate.peer());
      if (gpu != null && peer != null) {
        rates.row(gpu.id()).merge(peer.id(), rate.gigabytesPerSecond(), Math::max);
      }
    }
    if (!rates.isEmpty()) {
      smooth();
    }
  }

  /** Gives each run of rates that lie within the noise of its highest the median of the run. */
  private void smooth() {
    List<Double> descending = rates.values().stream().sorted(Comparator.reverseOrder()).toList();
    NavigableMap<Double, Double> medians = new TreeMap<>();
    for (int first = 0, end = 0; first < descending.size(); first = end) {
      while (end < descending.size() && descending.get(end) >= NOISE * descending.get(first)) {
        end++;
      }
      medians.put(descending.get(first), descending.get((first + end) / 2));
    }
    rates
        .rowMap()
        .values()
        .forEach(
            row ->
                row.replaceAll(
                    (peer, rate) -> requireNonNull(medians.ceilingEntry(rate)).getValue()));
  }

  /** Returns the slower of the two directions, if both were measured. */
  private Optional<Double> between(Vertex a, Vertex b) {
    Double there = rates.get(a, b);
    Double back = rates.get(b, a);
    return there == null || back == null ? Optional.empty() : Optional.of(Math.min(there, back));
  }

  List<DevicePath> paths(List<DevicePath> paths) {
    return rates.isEmpty()
        ? paths
        : paths.stream()
            .map(
                path ->
                    between(path.a(), path.b())
                        .map(
                            rate ->
                                path.toBuilder()
                                    .gigabytesPerSecond(rate)
                                    .bandwidthAssumed(false)
                                    .bandwidthMeasured(true)
                                    .build())
                        .orElse(path))
            .toList();
  }

  List<Link> links(List<Link> links) {
    return rates.isEmpty()
        ? links
        : links.stream().map(link -> rateOf(link).map(link::withMeasured).orElse(link)).toList();
  }

  private Optional<Double> rateOf(Link link) {
    Vertex gpu = link.a();
    if (Junction.is(Junction.Kind.FABRIC_SWITCH, link.b())) {
      // A slow peer says nothing of this GPU's own links.
      return rates.row(gpu).keySet().stream()
          .filter(peer -> !peer.equals(gpu))
          .flatMap(peer -> between(gpu, peer).stream())
          .max(Comparator.naturalOrder());
    }
    return between(gpu, link.kind() == Link.Kind.PCIE ? gpu : link.b());
  }
}
