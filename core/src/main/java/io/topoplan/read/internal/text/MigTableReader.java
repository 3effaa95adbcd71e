package io.topoplan.read.internal.text;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Ascii;
import io.topoplan.input.InputException;
import io.topoplan.input.internal.Text;
import io.topoplan.input.internal.TextLine;
import io.topoplan.internal.SafeText;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.MigProfiles;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.GpuField;
import io.topoplan.read.internal.facts.MigFacts;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads {@code nvidia-smi mig -lgi}, and recognises that command's other tables. */
public final class MigTableReader {
  private static final String OUTPUT = "the table of GPU instances";

  /** The GPU, the profile's name and id, the instance's id, and its placement. */
  private static final Pattern ROW =
      Pattern.compile(
          "(?i)\\|? ?(\\d+) MIG (" + MigProfiles.REGEX + ") \\d+ (\\d{1,3}) \\d+:\\d+ ?\\|?");

  /** A row of the table of profiles starts alike, but has a count such as 7/7. */
  private static final Pattern DAMAGED_ROW = Pattern.compile("(?i)\\| ?\\d+ MIG\\b[^/]*");

  private static final Pattern PROFILES =
      Pattern.compile(
          "(?i)(GPU|Compute) instance profiles:|Profile ID\\s+\\d+\\s+Placements?\\s*:");
  private static final Pattern COMPUTE_INSTANCES = Pattern.compile("(?i)\\|\\s*Compute instances:");

  private MigTableReader() {}

  static List<Facts> read(PastedText text) throws InputException {
    List<Facts> found = new ArrayList<>();
    Map<Integer, DeviceFacts> gpus = new HashMap<>();
    StrayLines strays = new StrayLines(text, OUTPUT);
    for (Line line : text.lines()) {
      Matcher row = ROW.matcher(line.text());
      if (row.matches()) {
        int index = line.gpuIndex(row.group(1));
        MigFacts instance =
            new MigFacts(
                Ascii.toLowerCase(row.group(2)), null, Integer.valueOf(row.group(3)), null);
        if (found.isEmpty() || isListed(gpus.get(index), instance)) {
          found.add(line.startFacts(Format.MIG_TABLE));
          gpus.clear();
          strays = new StrayLines(text, OUTPUT);
        }
        if (!gpus.containsKey(index)) {
          DeviceFacts gpu = found.get(found.size() - 1).addGpu(Vendor.NVIDIA, line.number());
          gpu.index = index;
          gpu.set(GpuField.MIG_ENABLED, true);
          gpus.put(index, gpu);
        }
        requireNonNull(gpus.get(index)).gpuInstances.add(instance);
        strays.tableGoesOn();
      } else if (row.usePattern(DAMAGED_ROW).matches()) {
        throw line.error("the row is damaged: " + SafeText.quote(line.text()));
      } else if (!found.isEmpty()
          && !line.text().startsWith("+-")
          && !line.text().startsWith("|")) {
        strays.hold(line);
      }
    }
    return found;
  }

  private static boolean isListed(@Nullable DeviceFacts gpu, MigFacts instance) {
    return gpu != null
        && gpu.gpuInstances.stream()
            .anyMatch(each -> Objects.equals(each.gpuInstanceId(), instance.gpuInstanceId()));
  }

  /** Throws if the text has another table of {@code nvidia-smi mig}, and names what to run. */
  public static void refuseOtherTables(Text text) throws InputException {
    for (TextLine line : text.lines()) {
      boolean profiles = PROFILES.matcher(line.text()).find();
      if (profiles || COMPUTE_INSTANCES.matcher(line.text()).find()) {
        throw new InputException(
            text.source(),
            line.number(),
            (profiles
                    ? "lists the MIG profiles that a GPU offers, not the instances that it has"
                    : "is the output of `nvidia-smi mig -lci`, which is not read")
                + "; give the output of `nvidia-smi -L`");
      }
    }
  }
}
