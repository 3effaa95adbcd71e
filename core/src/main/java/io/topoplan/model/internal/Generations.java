package io.topoplan.model.internal;

import io.topoplan.model.CpuKind;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.Vendor;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Tells a GPU's generation and a CPU's kind from the names and numbers that sources give. */
public final class Generations {
  /** Product and architecture names. The first match wins, so A100 is not taken for A10. */
  private static final class Names {
    static final Map<GpuGeneration, Pattern> PATTERNS = new LinkedHashMap<>();
    static final Pattern GEFORCE = Pattern.compile("(?i)GeForce|\\bRTX [2-5]0[5-9]0");

    static {
      add(GpuGeneration.BLACKWELL, "G?B[123]00|Blackwell|RTX (50[5-9]0|PRO \\d{4})\\w?");
      add(GpuGeneration.HOPPER, "G?H[128]00|H20|Hopper");
      add(GpuGeneration.ADA, "L40S?|L20|L4|L2|Ada|RTX 40[5-9]0\\w?");
      add(GpuGeneration.AMPERE, "G?A[18]00X?|A30X?");
      add(GpuGeneration.AMPERE_GA10X, "A40|A10G?|A16|A2|RTX (30[5-9]0|A\\d{3,4})");
      add(GpuGeneration.TURING, "T4|Turing|RTX (20[678]0|[4568]000)|TITAN RTX|GTX 16[56]0");
      add(GpuGeneration.VOLTA, "G?V100S?|Volta|TITAN V");
      add(GpuGeneration.PASCAL, "G?P100|P40?|Pascal|GTX 10[5-8]0|TITAN Xp");
      add(GpuGeneration.MAXWELL, "K[248]0\\w?|M[146]0|Kepler|Maxwell");
      add(GpuGeneration.CDNA4, "MI35[05]X?|gfx950");
      add(GpuGeneration.CDNA3, "MI3(00|08|25)[AX]?|gfx94[012]");
      add(GpuGeneration.CDNA2, "MI2[015]0X?|Aldebaran|gfx90a");
      add(GpuGeneration.CDNA1, "MI(100|50|60)|Arcturus|gfx90[68]");
    }

    private static void add(GpuGeneration generation, String names) {
      PATTERNS.put(generation, Pattern.compile("(?i)\\b(" + names + ")\\b"));
    }
  }

  private Generations() {}

  /** Returns the generation that a product name, architecture name or gfx target tells. */
  public static @Nullable GpuGeneration ofName(String name) {
    return Names.PATTERNS.entrySet().stream()
        .filter(each -> each.getValue().matcher(name).find())
        .map(Map.Entry::getKey)
        .findFirst()
        .orElse(null);
  }

  /** Returns whether a product is a GeForce, whose driver allows no peer access over PCIe. */
  public static boolean isGeForce(String name) {
    return Names.GEFORCE.matcher(name).find();
  }

  /** Returns the generation of a compute capability, given as in 86 for 8.6. */
  public static @Nullable GpuGeneration ofCapability(int capability) {
    return switch (capability / 10) {
      case 2, 3, 5 -> GpuGeneration.MAXWELL;
      case 6 -> GpuGeneration.PASCAL;
      case 7 -> capability == 75 ? GpuGeneration.TURING : GpuGeneration.VOLTA;
      case 8 ->
          capability == 80
              ? GpuGeneration.AMPERE
              : capability == 89 ? GpuGeneration.ADA : GpuGeneration.AMPERE_GA10X;
      case 9 -> GpuGeneration.HOPPER;
      case 10, 11, 12 -> GpuGeneration.BLACKWELL;
      default -> null;
    };
  }

  /** Returns the generation of a PCI device id. Each chip has a block of ids. */
  public static @Nullable GpuGeneration ofPciDevice(Vendor vendor, int device) {
    if (vendor == Vendor.AMD) {
      return switch (device >> 4) {
        case 0x66a, 0x738, 0x739 -> GpuGeneration.CDNA1;
        case 0x740, 0x741 -> GpuGeneration.CDNA2;
        case 0x74a, 0x74b -> GpuGeneration.CDNA3;
        case 0x75a, 0x75b -> GpuGeneration.CDNA4;
        default -> null;
      };
    }
    return switch (device >> 8) {
      case 0x0f, 0x10, 0x11, 0x12, 0x13, 0x14, 0x17 -> GpuGeneration.MAXWELL;
      case 0x15, 0x1b, 0x1c -> GpuGeneration.PASCAL;
      case 0x1d -> device < 0x1d80 ? GpuGeneration.PASCAL : GpuGeneration.VOLTA;
      case 0x1e, 0x1f, 0x21 -> GpuGeneration.TURING;
      case 0x20 -> GpuGeneration.AMPERE;
      case 0x22, 0x24, 0x25 -> GpuGeneration.AMPERE_GA10X;
      case 0x23 -> GpuGeneration.HOPPER;
      case 0x26, 0x27, 0x28 -> GpuGeneration.ADA;
      case 0x29, 0x2b, 0x2c, 0x2d, 0x2f, 0x31 -> GpuGeneration.BLACKWELL;
      default -> null;
    };
  }

  /**
   * Returns the kind of a CPU from its architecture, as {@code uname -m} or NCCL spell it, and on
   * x86 from its CPUID vendor, family and model.
   */
  public static @Nullable CpuKind ofCpu(
      String architecture, String vendor, @Nullable Integer family, @Nullable Integer model) {
    if (architecture.startsWith("ppc")) {
      return CpuKind.POWER;
    }
    if (architecture.equals("aarch64") || architecture.equals("arm64")) {
      return CpuKind.ARM;
    }
    if (family == null || model == null) {
      return null;
    }
    if (vendor.equals("AuthenticAMD")) {
      boolean zen4 = family == 0x19 && (model >> 4 == 1 || model >= 0x60);
      return zen4 || family > 0x19 ? CpuKind.AMD_GENOA : CpuKind.AMD_MILAN;
    }
    if (!vendor.equals("GenuineIntel")) {
      return null;
    }
    if (family > 15 || model >= 0xcf) {
      return CpuKind.INTEL_EMERALD_RAPIDS;
    }
    return model >= 0x8f
        ? CpuKind.INTEL_SAPPHIRE_RAPIDS
        : model >= 0x6a
            ? CpuKind.INTEL_ICE_LAKE
            : model >= 0x55 ? CpuKind.INTEL_SKYLAKE : CpuKind.INTEL_BROADWELL;
  }
}
