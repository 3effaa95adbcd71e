package io.topoplan.model;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.base.Strings;
import io.topoplan.input.UsageException;
import io.topoplan.internal.SafeText;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A PCI function's address. It sorts in PCI order and prints as in sysfs.
 *
 * @param domain 32 bits: Intel VMD starts at 0x10000, and on Azure only the domain tells GPUs apart
 * @param bus 0 to 255
 * @param device 0 to 31
 * @param function 0 to 7
 */
public record PciAddress(long domain, int bus, int device, int function)
    implements Comparable<PciAddress> {
  private static final Pattern FORM =
      Pattern.compile("(?:(\\p{XDigit}{1,8}):)?(\\p{XDigit}{2}):([01]\\p{XDigit})\\.([0-7])");

  /** Checks the range of each part. */
  public PciAddress {
    checkUsage(
        domain >> 32 == 0 && bus >> 8 == 0 && device >> 5 == 0 && function >> 3 == 0,
        "no such PCI address: domain %s, bus %s, device %s, function %s",
        domain,
        bus,
        device,
        function);
  }

  /**
   * Reads an address as sysfs, lspci or nvidia-smi spell it.
   *
   * @throws IllegalArgumentException if the text is not an address
   */
  public static PciAddress parse(String text) {
    Matcher parts = FORM.matcher(text.strip());
    if (!parts.matches()) {
      throw new UsageException(SafeText.quote(text) + " is not a PCI address such as 0000:3b:00.0");
    }
    return new PciAddress(
        parts.group(1) == null ? 0 : Long.parseLong(parts.group(1), 16),
        Integer.parseInt(parts.group(2), 16),
        Integer.parseInt(parts.group(3), 16),
        Integer.parseInt(parts.group(4), 16));
  }

  @Override
  public int compareTo(PciAddress other) {
    return Long.compare(packed(), other.packed());
  }

  private long packed() {
    return domain << 16 | bus << 8 | device << 3 | function;
  }

  @Override
  public String toString() {
    return hex(domain, 4) + ":" + hex(bus, 2) + ":" + hex(device, 2) + "." + function;
  }

  private static String hex(long value, int digits) {
    return Strings.padStart(Long.toHexString(value), digits, '0');
  }
}
