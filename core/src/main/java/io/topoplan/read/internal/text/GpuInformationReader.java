package io.topoplan.read.internal.text;

import com.google.common.base.Ascii;
import io.topoplan.input.InputException;
import io.topoplan.model.DeviceMinor;
import io.topoplan.model.PciAddress;
import io.topoplan.model.Vendor;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.GpuField;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads {@code /proc/driver/nvidia/gpus/ADDRESS/information}, one or many run together. */
public final class GpuInformationReader {
  private static final Pattern FIELD =
      Pattern.compile("(?i)(?:^|:)(Model|GPU UUID|Bus Location|Device Minor|GPU Excluded): ?(.*)");
  private static final String ADDRESS = "bus location";

  private GpuInformationReader() {}

  public static List<Facts> read(PastedText text) throws InputException {
    List<Map<String, Line>> blocks = new ArrayList<>();
    for (Line line : text.lines()) {
      Matcher field = FIELD.matcher(line.text());
      // lscpu has a Model too, which is a number.
      if (line.text().contains(":") && !line.text().matches("(?i)Model: \\d+") && field.find()) {
        String key = Ascii.toLowerCase(field.group(1));
        if (blocks.isEmpty() || blocks.get(blocks.size() - 1).containsKey(key)) {
          blocks.add(new HashMap<>());
        }
        blocks.get(blocks.size() - 1).put(key, line.withText(field.group(2)));
      }
    }
    List<Facts> found = new ArrayList<>();
    for (Map<String, Line> block : blocks) {
      Line address = block.get(ADDRESS);
      if (address == null && block.containsKey("device minor")) {
        text.notice(
            block.get("device minor"), "skipped a GPU's information, which lacks its Bus Location");
      } else if (address != null) {
        PciAddress pci = address.pciAddress(address.text());
        // An address that repeats starts another listing, such as a second host's.
        if (found.isEmpty()
            || found.get(found.size() - 1).gpus.stream().anyMatch(gpu -> pci.equals(gpu.pci))) {
          found.add(address.startFacts(Format.DRIVER_QUERY));
        }
        DeviceFacts gpu = found.get(found.size() - 1).addGpu(Vendor.NVIDIA, address.number());
        gpu.pci = pci;
        gpu.set(GpuField.MODEL, known(block.get("model")));
        gpu.set(GpuField.UUID, known(block.get("gpu uuid")));
        gpu.lost = "Yes".equalsIgnoreCase(known(block.get("gpu excluded")));
        Line minor = block.get("device minor");
        gpu.set(
            GpuField.MINOR, minor == null ? null : new DeviceMinor(minor.gpuIndex(minor.text())));
      }
    }
    return found;
  }

  /** Returns a value, or null for the placeholders of a GPU that was never initialised. */
  private static @Nullable String known(@Nullable Line value) {
    return value == null || value.text().contains("??") || value.text().equals("Unknown")
        ? null
        : value.text();
  }
}
