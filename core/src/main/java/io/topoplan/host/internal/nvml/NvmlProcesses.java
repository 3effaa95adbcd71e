package io.topoplan.host.internal.nvml;

import com.google.common.collect.ImmutableMap;
import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import com.sun.jna.ptr.IntByReference;
import io.topoplan.host.internal.procfs.Procfs;
import io.topoplan.model.internal.GpuUse;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The processes that NVML lists on one GPU. */
final class NvmlProcesses {
  private static final int MAX_PROCESSES = 1_024;

  /**
   * The size of an nvmlProcessInfo_t for each version of the call. They are tried in this order,
   * the latest last, since early drivers of the 535 series write larger entries for it than others
   * do.
   */
  private static final Map<String, Integer> ENTRY_BYTES =
      ImmutableMap.of("_v2", 24, "", 16, "_v3", 24);

  private static final int MEMORY_OFFSET = 8;

  record Entry(long pid, long bytes, boolean draws) {}

  final List<Entry> all = new ArrayList<>();

  /** Whether the driver listed them. A GPU in MIG mode lists them only to root. */
  final boolean isListed;

  NvmlProcesses(Nvml nvml, Pointer device) {
    isListed = list(nvml, "Compute", device);
    list(nvml, "Graphics", device);
    list(nvml, "MPSCompute", device);
  }

  /** Returns the pids of those that are jobs. */
  List<Long> jobs(Procfs proc) {
    return all.stream()
        .filter(
            each ->
                !each.draws
                    && GpuUse.isJob(
                        proc.text(each.pid + "/comm").orElse("").strip(),
                        all.stream().anyMatch(other -> other.draws && other.pid == each.pid),
                        each.bytes))
        .map(Entry::pid)
        .distinct()
        .toList();
  }

  private boolean list(Nvml nvml, String kind, Pointer device) {
    for (Map.Entry<String, Integer> version : ENTRY_BYTES.entrySet()) {
      String function = "nvmlDeviceGet" + kind + "RunningProcesses" + version.getKey();
      IntByReference count = new IntByReference(MAX_PROCESSES);
      // With room to spare, larger entries cannot overrun the buffer.
      try (Memory entries = new Memory(2L * MAX_PROCESSES * version.getValue())) {
        if (nvml.call(function, device, count, entries)) {
          for (long i = 0; i < Math.min(count.getValue(), MAX_PROCESSES); i++) {
            long pid = Integer.toUnsignedLong(entries.getInt(i * version.getValue()));
            all.add(
                new Entry(
                    pid,
                    Math.max(0, entries.getLong(i * version.getValue() + MEMORY_OFFSET)),
                    kind.equals("Graphics")));
          }
          return true;
        }
      }
    }
    return false;
  }
}
