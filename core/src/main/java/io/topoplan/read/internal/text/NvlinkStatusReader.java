package io.topoplan.read.internal.text;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Ascii;
import io.topoplan.input.InputException;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.MigProfiles;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.GpuField;
import io.topoplan.read.internal.facts.MigFacts;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads {@code nvidia-smi nvlink --status} and {@code nvidia-smi -L}, which has MIG instances in
 * place of links.
 */
final class NvlinkStatusReader {
  private static final Pattern GPU =
      Pattern.compile("(?i)GPU (\\d+): (.{1,100}) \\(UUID: ([^)]*)\\)");
  private static final Pattern LINK =
      Pattern.compile("(?i)Link \\d+: (?:(\\d{1,4}(?:\\.\\d+)?) GB/s|<inactive>)");

  private static final Pattern MIG_DEVICE =
      Pattern.compile(
          "(?i)MIG (" + MigProfiles.REGEX + ") Device \\d+:(?: \\(UUID: ([^)]*)\\)|.*)");
  private static final Pattern DAMAGED_MIG_DEVICE =
      Pattern.compile("(?i)MIG \\S+ Device \\d+:|^MIG \\d\\S*(?: D\\w*(?: \\d+)?)?$");

  /** Before release 470, the driver gave the GPU's UUID and the two ids. */
  private static final Pattern MIG_UUID =
      Pattern.compile(
          "(?i)MIG-(?:[\\p{XDigit}-]{36}|GPU-[\\p{XDigit}-]{36}/(\\d{1,3})/(\\d{1,3}))");

  private static final Pattern DAMAGED =
      Pattern.compile("GPU \\d+: .{1,100}\\(UUID|Link \\d+: [\\d<]");
  private static final String OUTPUT = "nvidia-smi's list of GPUs and links";

  private NvlinkStatusReader() {}

  static List<Facts> read(PastedText text) throws InputException {
    List<Facts> found = new ArrayList<>();
    Map<DeviceFacts, Integer> inactive = new LinkedHashMap<>();
    DeviceFacts gpu = null;
    StrayLines strays = new StrayLines(text, OUTPUT);
    for (Line line : text.lines()) {
      Matcher match = GPU.matcher(line.text());
      if (match.matches()) {
        int index = line.gpuIndex(match.group(1));
        if (gpu == null || index <= requireNonNull(gpu.index)) {
          found.add(line.startFacts(Format.NVLINK_STATUS));
          strays = new StrayLines(text, OUTPUT);
        }
        gpu = found.get(found.size() - 1).addGpu(Vendor.NVIDIA, line.number());
        gpu.index = index;
        gpu.set(GpuField.MODEL, match.group(2));
        // People blank the UUID before they post it.
        gpu.set(
            GpuField.UUID,
            match.group(3).matches("(?i)GPU-[\\p{XDigit}-]{36}") ? match.group(3) : null);
      } else if (gpu != null && match.usePattern(MIG_DEVICE).matches()) {
        addMigDevice(gpu, migDevice(match.group(1), requireNonNullElse(match.group(2), "")));
      } else if (gpu != null && match.usePattern(DAMAGED_MIG_DEVICE).find(0)) {
        text.noticeStray(line, OUTPUT);
        addMigDevice(gpu, MigFacts.UNKNOWN);
      } else if (gpu != null && match.usePattern(LINK).matches()) {
        double rate = match.group(1) == null ? 0 : Double.parseDouble(match.group(1));
        gpu.set(
            GpuField.ACTIVE_NVLINKS,
            requireNonNullElse(gpu.get(GpuField.ACTIVE_NVLINKS), 0) + (rate > 0 ? 1 : 0));
        if (rate > 0) {
          gpu.fabricGigabytesPerLink =
              Math.min(rate, requireNonNullElse(gpu.fabricGigabytesPerLink, rate));
        } else {
          inactive.merge(gpu, 1, Integer::sum);
        }
      } else if (!line.reportsLostGpu()) {
        if (gpu != null && match.usePattern(DAMAGED).find()) {
          text.noticeStray(line, OUTPUT);
        } else if (gpu != null && !line.text().contains("all links are inActive")) {
          strays.hold(line);
        }
        continue;
      }
      strays.tableGoesOn();
    }
    found.forEach(NvlinkStatusReader::markGpusWithoutInstances);
    inactive.forEach(
        (device, links) -> {
          device.fabricDown = device.fabricGigabytesPerLink == null;
          // Not a fault in itself: a bridged card has links that nothing is plugged into.
          String note = "NVLinks inactive on GPU" + device.index + ": " + links + ".";
          device.origin.report(Diagnostic.Kind.NOTE, note);
        });
    return found;
  }

  private static MigFacts migDevice(String profile, String uuid) {
    Matcher whole = MIG_UUID.matcher(uuid);
    boolean known = whole.matches();
    boolean hasIds = known && whole.group(1) != null;
    return new MigFacts(
        Ascii.toLowerCase(profile),
        known ? uuid : null,
        hasIds ? Integer.valueOf(whole.group(1)) : null,
        hasIds ? Integer.valueOf(whole.group(2)) : null);
  }

  private static void addMigDevice(DeviceFacts gpu, MigFacts device) {
    gpu.set(GpuField.MIG_ENABLED, true);
    gpu.migDevices = requireNonNullElse(gpu.migDevices, new ArrayList<>());
    gpu.migDevices.add(device);
  }

  /** Only an instance shows that a list is from {@code -L}, and so would show the others too. */
  private static void markGpusWithoutInstances(Facts list) {
    if (list.gpus.stream().anyMatch(gpu -> gpu.migDevices != null)) {
      list.gpus.forEach(gpu -> gpu.migDevices = requireNonNullElse(gpu.migDevices, List.of()));
    }
  }
}
