package io.topoplan.render.text;

import io.topoplan.model.Assumption;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Connectivity;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;

/** Explains the classes of path. */
public final class PathLegend {
  private PathLegend() {}

  /** Explains each class of path that a GPU of this node has. */
  public static List<String> of(Topology topology) {
    SortedMap<PathClass, SortedSet<Double>> bandwidths = new TreeMap<>();
    Set<PathClass> assumed = EnumSet.noneOf(PathClass.class);
    Set<PathClass> measured = EnumSet.noneOf(PathClass.class);
    for (DevicePath path : topology.paths()) {
      if (path.a() instanceof GpuId && !Connectivity.isForwarded(topology, path)) {
        SortedSet<Double> figures =
            bandwidths.computeIfAbsent(path.pathClass(), unused -> new TreeSet<>());
        path.gigabytesPerSecond()
            .ifPresent(total -> figures.add(total / Math.max(1, path.links())));
        if (path.bandwidthMeasured()) {
          measured.add(path.pathClass());
        }
        if (path.bandwidthAssumed()) {
          assumed.add(path.pathClass());
        }
      }
    }
    List<String> lines = new ArrayList<>();
    bandwidths.forEach(
        (pathClass, figures) -> {
          String unit = pathClass.isFabric() ? " GB/s for each link" : " GB/s";
          String note =
              assumed.contains(pathClass)
                  ? " (assumed)"
                  : measured.contains(pathClass) ? " (measured)" : "";
          String bandwidth = figures.isEmpty() ? "" : "; " + range(figures) + unit + note;
          boolean isPcie =
              pathClass == PathClass.UNKNOWN
                  && topology.assumptionsAbout(Assumption.Fact.FABRIC).isEmpty();
          lines.add(
              isPcie
                  ? "NA: PCIe, but no source says through what"
                  : meaning(pathClass) + bandwidth);
        });
    return lines;
  }

  private static String range(SortedSet<Double> figures) {
    return Labels.decimal(figures.first())
        + (figures.size() > 1 ? " to " + Labels.decimal(figures.last()) : "");
  }

  private static String meaning(PathClass pathClass) {
    return switch (pathClass) {
      case NVLINK -> "NV#: # NVLinks";
      case XGMI -> "XGMI: AMD's Infinity Fabric";
      case SIO -> "SIO: the bus inside one Ascend package";
      case HCCS -> "HCCS: Huawei's link between NPUs";
      case VENDOR_LINK -> "LINK#: # of the vendor's own links between GPUs";
      case PIX -> "PIX: PCIe, through at most one switch";
      case PXB -> "PXB: PCIe, through several switches";
      case PHB -> "PHB: PCIe, through one host bridge (the CPU)";
      case NODE -> "NODE: PCIe, between host bridges of one NUMA node";
      case SYS -> "SYS: PCIe, and the link between NUMA nodes";
      case UNKNOWN -> "NA: no source says";
    };
  }
}
