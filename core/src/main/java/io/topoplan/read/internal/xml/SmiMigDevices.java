package io.topoplan.read.internal.xml;

import static java.math.RoundingMode.CEILING;
import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Strings;
import com.google.common.math.IntMath;
import com.google.common.primitives.Ints;
import io.topoplan.internal.Limits;
import io.topoplan.model.internal.MigProfiles;
import io.topoplan.read.internal.facts.MigFacts;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads the MIG instances in {@code nvidia-smi -q -x}, which gives their sizes but not their
 * profiles.
 *
 * <p>Only on Ampere does the size fix the profile: a slice is 14 multiprocessors and one copy
 * engine, and the name has so many eighths of the GPU's memory. Later GPUs have uneven slices, and
 * names that changed between drivers.
 */
final class SmiMigDevices {
  private static final int MULTIPROCESSORS_PER_SLICE = 14;
  private static final int MAX_SLICES = 7;
  private static final int MEMORY_PARTS = 8;
  private static final Pattern MEBIBYTES = Pattern.compile("([1-9]\\d{0,6}) MiB");

  private SmiMigDevices() {}

  /** Returns a GPU's instances, or null if the document does not list them. */
  static @Nullable List<MigFacts> read(Element gpu, boolean ampere) {
    List<Element> lists = gpu.children("mig_devices");
    if (lists.isEmpty()) {
      return null;
    }
    return lists.get(0).children("mig_device").stream()
        .map(
            device ->
                new MigFacts(
                    ampere ? ampereProfile(device, mebibytes(gpu)) : null,
                    null,
                    number(device, "gpu_instance_id"),
                    number(device, "compute_instance_id")))
        .toList();
  }

  private static @Nullable String ampereProfile(Element device, int gpuMebibytes) {
    int slices = requireNonNullElse(number(device, "copy_engine_count"), 0);
    int mebibytes = mebibytes(device);
    boolean fillsGpuInstance =
        slices > 0
            && slices <= MAX_SLICES
            && Objects.equals(
                number(device, "multiprocessor_count"), slices * MULTIPROCESSORS_PER_SLICE);
    if (!fillsGpuInstance || mebibytes == 0 || mebibytes > gpuMebibytes) {
      return null;
    }
    int parts = IntMath.divide(mebibytes * MEMORY_PARTS, gpuMebibytes, CEILING);
    // A part of a GPU that has the optical flow engine is a +me profile, which not all drivers
    // mark.
    if (parts < MEMORY_PARTS && !Objects.equals(number(device, "ofa_count"), 0)) {
      return null;
    }
    int gigabytes = IntMath.divide(gpuMebibytes, 1024, CEILING) * parts / MEMORY_PARTS;
    return MigProfiles.name(slices, slices, gigabytes);
  }

  /** Returns the memory of a GPU or an instance, or 0 if it is not shown. */
  private static int mebibytes(Element owner) {
    for (Element memory : owner.children("fb_memory_usage")) {
      Matcher total = MEBIBYTES.matcher(Strings.nullToEmpty(memory.find("total")));
      if (total.matches()) {
        return Integer.parseInt(total.group(1));
      }
    }
    return 0;
  }

  private static @Nullable Integer number(Element device, String name) {
    Integer value = Ints.tryParse(Strings.nullToEmpty(device.find(name)));
    return value == null || value < 0 || value >= Limits.GPU_INDEX ? null : value;
  }
}
