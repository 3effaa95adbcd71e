package io.topoplan.read.internal.text;

import com.google.common.collect.Iterables;
import io.topoplan.input.InputException;
import io.topoplan.model.Vendor;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.GpuField;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the GPUs' models from the report that PyTorch's or vLLM's {@code collect_env} prints. */
final class CollectEnvReader {
  private static final Pattern HEADING = Pattern.compile("GPU models and configuration ?: ?(.*)");
  private static final Pattern GPU = Pattern.compile("GPU (\\d+): ([^(]+?)(?: \\(.*)?");

  /** With ROCm it gives one name for all. */
  private static final Pattern ONE_FOR_ALL = Pattern.compile("(?:(\\S.*) )?\\(gfx\\w+.*\\)");

  private CollectEnvReader() {}

  /** Names the GPUs that other readers found in the same text, or else adds them. */
  static void addTo(List<Facts> found, PastedText text) throws InputException {
    List<Line> lines = text.lines();
    for (int i = 0; i < lines.size(); i++) {
      Matcher heading =
          lines.get(i).text().startsWith("GPU models")
              ? HEADING.matcher(lines.get(i).text())
              : null;
      if (heading != null && heading.matches()) {
        read(
            Iterables.concat(
                List.of(lines.get(i).withText(heading.group(1))),
                lines.subList(i + 1, lines.size())),
            lines.get(i),
            found);
        return;
      }
    }
  }

  private static void read(Iterable<Line> lines, Line heading, List<Facts> found)
      throws InputException {
    List<DeviceFacts> known =
        found.stream()
            .flatMap(facts -> facts.gpus.stream())
            .filter(gpu -> gpu.get(GpuField.MODEL) == null)
            .toList();
    boolean isAlone = found.stream().allMatch(facts -> facts.gpus.isEmpty());
    Facts own = heading.startFacts(Format.NVLINK_STATUS);
    for (Line line :
        Iterables.filter(
            lines, each -> !each.text().isEmpty() && !each.text().startsWith("MIG "))) {
      Matcher match = GPU.matcher(line.text());
      if (!match.matches()) {
        if (match.usePattern(ONE_FOR_ALL).matches()) {
          known.stream()
              .filter(gpu -> gpu.vendor == Vendor.AMD)
              .forEach(gpu -> gpu.set(GpuField.MODEL, match.group(1)));
        }
        break;
      }
      Integer index = line.gpuIndex(match.group(1));
      known.stream()
          .filter(gpu -> index.equals(gpu.index))
          .forEach(gpu -> gpu.set(GpuField.MODEL, match.group(2)));
      if (isAlone) {
        DeviceFacts gpu = own.addGpu(Vendor.NVIDIA, line.number());
        gpu.index = index;
        gpu.set(GpuField.MODEL, match.group(2));
      }
    }
    if (!own.gpus.isEmpty()) {
      found.add(own);
    }
  }
}
