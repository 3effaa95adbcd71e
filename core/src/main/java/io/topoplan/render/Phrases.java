package io.topoplan.render;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Ascii;
import com.google.common.collect.Iterables;
import io.topoplan.model.Assumption;
import io.topoplan.model.CpuLayout;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import io.topoplan.model.Link;
import io.topoplan.model.PathClass;
import io.topoplan.model.PcieLink;
import io.topoplan.model.Topology;
import io.topoplan.model.Vertex;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Rank;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;

/** The words that the text reports and the pictures share. */
final class Phrases {
  private Phrases() {}

  static String count(long number, String noun) {
    return number + " " + noun + (number == 1 ? "" : "s");
  }

  static String text(Optional<?> value) {
    return value.map(Object::toString).orElse("");
  }

  static String indexes(List<? extends Vertex> vertices) {
    return vertices.stream().map(vertex -> String.valueOf(vertex.index())).collect(joining(","));
  }

  static String decimal(double value) {
    return BigDecimal.valueOf(value)
        .setScale(2, RoundingMode.HALF_UP)
        .stripTrailingZeros()
        .toPlainString();
  }

  static String gibibytes(long bytes) {
    return Math.round(bytes / (double) (1 << 30)) + " GiB";
  }

  /** Shortens a long list for reading, as in {@code 0,2,4,...,126}. */
  static String brief(CpuSet cpus) {
    List<CpuSet> ranges = cpus.ranges();
    if (ranges.size() <= 6) {
      return cpus.toString();
    }
    return ranges.get(0)
        + ","
        + ranges.get(1)
        + ","
        + ranges.get(2)
        + ",...,"
        + Iterables.getLast(ranges);
  }

  static String fabric(Link link) {
    return link.kind() == Link.Kind.NVLINK
        ? "NV" + link.count()
        : link.kind() + (link.count() > 1 ? " x" + link.count() : "");
  }

  static String pcie(PcieLink link) {
    return "gen"
        + link.generation()
        + " x"
        + link.activeLanes()
        + (link.activeLanes() < link.lanes() ? " of x" + link.lanes() : "");
  }

  static String headline(Topology topology) {
    CpuLayout cpus = topology.cpus();
    List<String> parts = new ArrayList<>();
    Set<String> models =
        topology.gpus().stream().map(gpu -> gpu.model().orElse("")).collect(toSet());
    String model = models.size() == 1 ? models.iterator().next() : "";
    parts.add(
        topology.gpus().isEmpty()
            ? "no GPUs"
            : model.isEmpty()
                ? count(topology.gpus().size(), "GPU")
                : topology.gpus().size() + " x " + model);
    if (!topology.nics().isEmpty()) {
      parts.add(count(topology.nics().size(), "NIC"));
    }
    if (!cpus.packages().isEmpty()) {
      parts.add(count(cpus.packages().size(), "package"));
    }
    if (cpus.complete() && !topology.numaNodes().isEmpty()) {
      parts.add(count(topology.numaNodes().size(), "NUMA node"));
    }
    if (cpus.coresComplete()) {
      parts.add(count(cpus.cores().size(), "core"));
    }
    if (!cpus.online().isEmpty()) {
      parts.add((cpus.complete() ? "" : "at least ") + count(cpus.online().size(), "CPU"));
    }
    topology.memoryBytes().ifPresent(bytes -> parts.add(gibibytes(bytes)));
    return topology.hostName().map(host -> host + ": ").orElse("") + String.join(", ", parts);
  }

  /** Rounds down, so that 100% means all. */
  static String percent(double share) {
    return decimal(Math.floor(share * 1000 + 1e-9) / 10) + "%";
  }

  static String headline(Plan plan) {
    long hosts = plan.ranks().stream().map(Rank::node).distinct().count();
    long gpus =
        plan.ranks().stream()
            .flatMap(rank -> rank.gpus().stream().map(gpu -> List.of(rank.node(), gpu)))
            .distinct()
            .count();
    String goal = Ascii.toLowerCase(plan.goal().name()).replace('_', '-');
    return count(plan.ranks().size(), "rank")
        + " on "
        + count(gpus, "GPU")
        + (hosts > 1 ? " of " + hosts + " hosts" : "")
        + ", "
        + (plan.optimal() ? "proved" : "not proved")
        + " optimal for the "
        + goal
        + " goal"
        + (plan.mapping().isPresent() ? " and its traffic" : "");
  }

  /** Groups the assumptions under a heading for each command that would settle them. */
  static Map<String, List<String>> assumptions(List<Assumption> assumptions) {
    Map<String, List<String>> sections = new LinkedHashMap<>();
    for (Assumption each : assumptions) {
      String until =
          each.settledBy().isEmpty()
              ? ""
              : " until you add the output of `" + each.settledBy() + "`";
      sections
          .computeIfAbsent("Assumed or unknown" + until, unused -> new ArrayList<>())
          .add(each.text());
    }
    return sections;
  }

  static List<String> compromises(Plan plan) {
    return plan.compromises().stream().map(each -> each.rule() + ": " + each.text()).toList();
  }

  /** Explains each class of path that a GPU of this node has. */
  static List<String> pathClasses(Topology topology) {
    SortedMap<PathClass, SortedSet<Double>> bandwidths = new TreeMap<>();
    Set<PathClass> assumed = EnumSet.noneOf(PathClass.class);
    for (DevicePath path : topology.paths()) {
      if (path.a() instanceof GpuId) {
        SortedSet<Double> figures =
            bandwidths.computeIfAbsent(path.pathClass(), unused -> new TreeSet<>());
        path.gigabytesPerSecond()
            .ifPresent(total -> figures.add(total / Math.max(1, path.links())));
        if (path.bandwidthAssumed()) {
          assumed.add(path.pathClass());
        }
      }
    }
    List<String> lines = new ArrayList<>();
    bandwidths.forEach(
        (pathClass, figures) -> {
          String name =
              pathClass == PathClass.NVLINK
                  ? "NV#: # NVLinks"
                  : (pathClass == PathClass.UNKNOWN ? "NA" : pathClass)
                      + ": "
                      + pathClass.meaning();
          lines.add(
              figures.isEmpty()
                  ? name
                  : name
                      + "; "
                      + range(figures)
                      + " GB/s"
                      + (pathClass.isFabric() ? " for each link" : "")
                      + (assumed.contains(pathClass) ? " (assumed)" : ""));
        });
    return lines;
  }

  private static String range(SortedSet<Double> figures) {
    return decimal(figures.first()) + (figures.size() > 1 ? " to " + decimal(figures.last()) : "");
  }
}
