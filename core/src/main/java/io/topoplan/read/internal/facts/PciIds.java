package io.topoplan.read.internal.facts;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.CharMatcher;
import com.google.common.base.Strings;
import com.google.common.primitives.Ints;
import io.topoplan.input.UsageException;
import io.topoplan.model.PciAddress;
import io.topoplan.model.PcieLink;
import io.topoplan.model.Vendor;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Interprets PCI class codes, vendor ids and link speeds. */
public final class PciIds {
  private static final Pattern TRANSFER_RATE = Pattern.compile("(\\d{1,3})(?:\\.\\d+)? GT/s.*");
  private static final List<Integer> GIGATRANSFERS = List.of(2, 5, 8, 16, 32, 64, 128);

  private PciIds() {}

  /** Reads an id in hex, with or without 0x. Anything else gives 0: no class and no vendor. */
  public static int hex(@Nullable String id) {
    return id == null ? 0 : requireNonNullElse(Ints.tryParse(id.strip().replace("0x", ""), 16), 0);
  }

  /** Returns whether a class and subclass, such as 0x0302, are those of a GPU or accelerator. */
  public static boolean isAccelerator(int deviceClass) {
    return deviceClass >> 8 == 0x03 || deviceClass == 0x1200;
  }

  /**
   * Returns whether a PCI class is that of a network adapter. Old InfiniBand adapters call
   * themselves a serial bus.
   */
  public static boolean isNic(int deviceClass) {
    return deviceClass >> 8 == 0x02 || deviceClass == 0x0c06;
  }

  /**
   * Returns the GPU vendor with this id, or null: any other display device is a BMC's or a VM's.
   */
  public static @Nullable Vendor gpuVendor(int vendorId) {
    return switch (vendorId) {
      case 0x10de -> Vendor.NVIDIA;
      case 0x1002 -> Vendor.AMD;
      default -> null;
    };
  }

  /**
   * Returns whether readers of the PCI bus count a vendor's GPUs. Ascend's ids do not follow it.
   */
  public static boolean isKnownOnBus(@Nullable Vendor vendor) {
    return vendor == Vendor.NVIDIA || vendor == Vendor.AMD;
  }

  /** Reads a speed such as {@code 16.0 GT/s PCIe}; 0 if it is unknown. */
  public static int generation(@Nullable String speed) {
    Matcher rate = TRANSFER_RATE.matcher(Strings.nullToEmpty(speed).strip());
    return rate.matches() ? GIGATRANSFERS.indexOf(Integer.valueOf(rate.group(1))) + 1 : 0;
  }

  /** Reads a link's width or generation as a number; 0 if it is unknown. */
  public static int number(@Nullable String text) {
    String digits = CharMatcher.anyOf("x ").trimFrom(Strings.nullToEmpty(text));
    int number = requireNonNullElse(Ints.tryParse(digits), 0);
    return number >= 1 && number <= 32 ? number : 0;
  }

  /** Returns the link, or null where a VM or an old kernel does not tell. 0 stands for unknown. */
  public static @Nullable PcieLink link(int generation, int lanes, int activeLanes) {
    if (generation < 1 || generation > GIGATRANSFERS.size() || lanes < 1 || lanes > 32) {
      return null;
    }
    return PcieLink.of(generation, lanes, activeLanes < 1 ? lanes : Math.min(lanes, activeLanes));
  }

  public static @Nullable PciAddress addressOrNull(@Nullable String text) {
    try {
      return text == null || text.indexOf('.') < 0 ? null : PciAddress.parse(text);
    } catch (UsageException e) {
      return null;
    }
  }
}
