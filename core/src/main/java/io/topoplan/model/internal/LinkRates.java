package io.topoplan.model.internal;

import com.google.common.primitives.Ints;
import io.topoplan.model.CpuKind;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.Link;
import io.topoplan.model.PathClass;
import org.jspecify.annotations.Nullable;

/**
 * The one table of what links and paths are worth: nominal bandwidths in GB/s in one direction, the
 * weights by which GPUs are chosen, and the costs by which ranks are mapped. See
 * docs/cost-model.md.
 */
public final class LinkRates {
  /** Stands in for a PCIe link that was not read: the slowest in use in GPU servers. */
  public static final double ASSUMED_PCIE = pcie(3, 16);

  /** One UPI link at 10.4 GT/s. No source tells the real figure. */
  public static final double BETWEEN_NUMA_NODES = 20.8;

  /** From a host bridge to its NUMA node: set above any slot, so that it never limits a route. */
  public static final double INSIDE_CPU = 256;

  /**
   * Mapping costs between hosts: inside an NVLink domain, under one switch, and for each level
   * above.
   */
  public static final int COST_IN_BLOCK = 100;

  public static final int COST_UNDER_ONE_SWITCH = 1_000;
  public static final int COST_OF_EACH_LEVEL = 10_000;

  /** The share of a nominal PCIe rate that all-reduce gets: 12 GB/s of generation 3 x16. */
  public static final double USABLE_OF_PCIE = 12 / 15.75;

  /** The same for a rate that was measured with copies. */
  public static final double USABLE_OF_MEASURED = 0.9;

  /** What a path through other GPUs is worth, as a share of one XGMI link: it loads two or more. */
  public static final double SHARE_WHEN_FORWARDED = 0.5;

  private static final int WEIGHT_THROUGH_HOST = 10;

  private LinkRates() {}

  /** Returns the bandwidth of so many lanes of a PCIe generation. */
  public static double pcie(int generation, int lanes) {
    double atSixteenLanes =
        switch (generation) {
          case 1 -> 4;
          case 2 -> 8;
          case 3 -> 15.75;
          case 4 -> 31.5;
          case 5 -> 63;
          case 6 -> 121;
          default -> 242;
        };
    return atSixteenLanes * lanes / 16;
  }

  /**
   * Returns a path's standard weight: its GB/s, if it was measured or is on a GPU fabric. PCIe's
   * nominal rate would not do, being often the same for all classes.
   */
  public static int weight(DevicePath path) {
    if (path.bandwidthMeasured()) {
      return (int) Math.max(1, Math.round(path.gigabytesPerSecond().orElseThrow()));
    }
    int weight =
        switch (path.pathClass()) {
          case NVLINK, XGMI, SIO, HCCS, VENDOR_LINK -> (int) Math.round(ofFabric(path));
          case PIX -> 13;
          case PXB -> 12;
          case PHB -> WEIGHT_THROUGH_HOST;
          case NODE -> 9;
          case SYS, UNKNOWN -> 6;
        };
    return (path.peerAccess().orElse(true) ? weight : Math.min(weight, WEIGHT_THROUGH_HOST))
        * path.healthPercent()
        / 100;
  }

  /**
   * Returns the mapping cost of a path inside a host, from its weight: 8 for NV18, and 600 for SYS.
   */
  public static int costInHost(int weight) {
    return Ints.constrainToRange(3_600 / Math.max(1, weight), 1, 900);
  }

  /**
   * Returns 0 for a path under one PCIe switch, 1 inside a NUMA node, and else 2. Within a tier, a
   * NIC is about as fast.
   */
  public static int nicTier(PathClass pathClass) {
    return pathClass.isAtLeast(PathClass.PXB) ? 0 : pathClass.isAtLeast(PathClass.NODE) ? 1 : 2;
  }

  /** Returns the bandwidth of a path on a GPU fabric. */
  static double ofFabric(DevicePath path) {
    return path.gigabytesPerSecond()
        .orElse(path.links() * assumedPerLink(Link.Kind.valueOf(path.pathClass().name())));
  }

  /** Returns the nominal figure for one NVLink or XGMI link of a generation. */
  public static double perLink(GpuGeneration generation) {
    return switch (generation) {
      case MAXWELL, PASCAL -> 20;
      case VOLTA, TURING, AMPERE, ADA, HOPPER -> 25;
      case AMPERE_GA10X -> 14.0625;
      case BLACKWELL, CDNA2 -> 50;
      case CDNA1 -> 46;
      case CDNA3 -> 64;
      case CDNA4 -> 76.8;
    };
  }

  /**
   * Returns what all-reduce gets of one NVLink or XGMI link, by NCCL's and RCCL's own figures. That
   * for CDNA4 is scaled from CDNA3's.
   */
  public static double usablePerLink(GpuGeneration generation) {
    return switch (generation) {
      case PASCAL -> 18;
      case AMPERE_GA10X -> 12;
      case HOPPER -> 20.6;
      case BLACKWELL -> 40.1;
      case CDNA1 -> 24;
      case CDNA2 -> 36;
      case CDNA3 -> 48;
      case CDNA4 -> 57.6;
      default -> 20;
    };
  }

  /** Returns the share of that at which NVSwitch reduces data itself (NVLS); 0 if it cannot. */
  public static double usableOfNvls(GpuGeneration generation) {
    return switch (generation) {
      case HOPPER -> 0.85;
      case BLACKWELL -> 0.75;
      default -> 0;
    };
  }

  /** Returns what all-reduce gets between two NUMA nodes, by NCCL's own figures. */
  public static double usableBetweenNumaNodes(CpuKind cpu) {
    return switch (cpu) {
      case INTEL_BROADWELL, ARM -> 6;
      case INTEL_SKYLAKE, INTEL_ICE_LAKE -> 10;
      case AMD_MILAN, AMD_GENOA -> 16;
      case INTEL_SAPPHIRE_RAPIDS -> 22;
      case POWER -> 32;
      case INTEL_EMERALD_RAPIDS -> 40;
    };
  }

  /** Returns the PCIe generation of a GPU. */
  public static int pcieGeneration(GpuGeneration generation) {
    return switch (generation) {
      case MAXWELL, PASCAL, VOLTA, TURING -> 3;
      case AMPERE, AMPERE_GA10X, ADA, CDNA1, CDNA2 -> 4;
      case HOPPER, BLACKWELL, CDNA3, CDNA4 -> 5;
    };
  }

  /** Returns the PCIe generation of a CPU. */
  public static int pcieGeneration(CpuKind cpu) {
    return switch (cpu) {
      case INTEL_BROADWELL, INTEL_SKYLAKE -> 3;
      case INTEL_ICE_LAKE, AMD_MILAN, POWER -> 4;
      case INTEL_SAPPHIRE_RAPIDS, INTEL_EMERALD_RAPIDS, AMD_GENOA, ARM -> 5;
    };
  }

  /** Returns the figure for one link whose generation is unknown. */
  public static double assumedPerLink(Link.Kind kind) {
    return kind == Link.Kind.XGMI || kind == Link.Kind.SIO ? 50 : 25;
  }

  /** Returns the figure for one NVLink of a generation, if the table has it. */
  public static @Nullable Double nvlinkOfGeneration(int generation) {
    return switch (generation) {
      case 1 -> 20.0;
      case 2, 3, 4 -> 25.0;
      case 5, 6 -> 50.0;
      default -> null;
    };
  }

  /**
   * Returns whether a ring would stay on the GPU fabric, with peer access, where the used one
   * crosses PCIe. Each is given by its weakest link.
   */
  public static boolean avoidsPcie(DevicePath other, DevicePath used) {
    return !used.pathClass().isFabric()
        && other.pathClass().isFabric()
        && other.peerAccess().orElse(true);
  }
}
