package io.topoplan.read.internal.facts;

import io.topoplan.model.Link;
import io.topoplan.model.PcieLink;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The one table of nominal bandwidths, in GB/s in one direction. See docs/cost-model.md. */
public final class Bandwidths {
  /** Stands in for a PCIe link that was not read: the slowest in use in GPU servers. */
  public static final Throughput ASSUMED_PCIE = Throughput.of(new PcieLink(3, 16, 16));

  /** One UPI link at 10.4 GT/s. No source tells the real figure. */
  public static final double BETWEEN_NUMA_NODES = 20.8;

  /** From a host bridge to its NUMA node: set above any slot, so that it never limits a route. */
  public static final double INSIDE_CPU = 256;

  private static final Pattern NVLINK_1 = Pattern.compile("\\bG?P100\\b");
  private static final Pattern NVLINK_GA102 = Pattern.compile("RTX (3090|A[456]\\d00)|\\bA40\\b");
  private static final Pattern NVLINK_2_TO_4 =
      Pattern.compile("\\b(G?V100|A[18]00|A30|G?H[128]00|H20)\\b|RTX (2080|[568]000$)");
  private static final Pattern NVLINK_5 = Pattern.compile("\\bG?B[123]00\\b");

  private Bandwidths() {}

  /** Returns the figure for one link whose generation is unknown. */
  public static double assumedPerLink(Link.Kind kind) {
    return kind == Link.Kind.XGMI || kind == Link.Kind.SIO ? 50 : 25;
  }

  /** Returns the figure for one NVLink of a generation, if the table has it. */
  public static @Nullable Double nvlinkOfGeneration(int generation) {
    return switch (generation) {
      case 1 -> 20.0;
      case 2, 3, 4 -> 25.0;
      case 5 -> 50.0;
      default -> null;
    };
  }

  /** Returns the figure for one NVLink of a GPU with this compute capability, such as 90. */
  public static @Nullable Double nvlinkOfCapability(int capability) {
    return switch (capability) {
      case 60 -> nvlinkOfGeneration(1);
      case 70, 75, 80, 90 -> nvlinkOfGeneration(2);
      case 86 -> Double.valueOf(14.0625);
      case 100, 103 -> nvlinkOfGeneration(5);
      default -> null;
    };
  }

  /** Returns the figure for one NVLink of a product, if its name tells the generation. */
  public static @Nullable Double nvlinkOfModel(String model) {
    if (NVLINK_1.matcher(model).find()) {
      return nvlinkOfGeneration(1);
    }
    if (NVLINK_GA102.matcher(model).find()) {
      return nvlinkOfCapability(86);
    }
    if (NVLINK_2_TO_4.matcher(model).find()) {
      return nvlinkOfGeneration(2);
    }
    return NVLINK_5.matcher(model).find() ? nvlinkOfGeneration(5) : null;
  }
}
