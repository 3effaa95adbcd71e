package io.topoplan.host.internal.nvml;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import io.topoplan.json.internal.NvmlReport;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Asks NVML for the instances of a GPU in MIG mode. */
final class NvmlMigDevices {
  private static final int MAX_SLOTS = 64;
  private static final int NOT_FOUND = 6;

  // The layout of nvmlDeviceAttributes_t.
  private static final int ATTRIBUTES_BYTES = 40;
  private static final int GPU_SLICES_OFFSET = 24;
  private static final int COMPUTE_SLICES_OFFSET = 28;
  private static final int MEMORY_OFFSET = 32;

  private NvmlMigDevices() {}

  /** Returns the instances, or null unless the driver answers for every slot. */
  static @Nullable List<NvmlReport.MigDevice> of(Nvml nvml, Pointer gpu) {
    Long slots = nvml.number("nvmlDeviceGetMaxMigDeviceCount", gpu);
    if (slots == null || slots > MAX_SLOTS) {
      return null;
    }
    List<NvmlReport.MigDevice> devices = new ArrayList<>();
    for (int slot = 0; slot < slots; slot++) {
      Pointer device = nvml.handle("nvmlDeviceGetMigDeviceHandleByIndex", gpu, slot);
      if (device != null) {
        devices.add(
            new NvmlReport.MigDevice(
                nvml.text("nvmlDeviceGetName", device),
                nvml.text("nvmlDeviceGetUUID", device),
                nvml.number("nvmlDeviceGetGpuInstanceId", device),
                nvml.number("nvmlDeviceGetComputeInstanceId", device),
                size(nvml, device)));
      } else if (nvml.lastStatus() != NOT_FOUND) {
        return null;
      }
    }
    return devices;
  }

  private static NvmlReport.@Nullable MigSize size(Nvml nvml, Pointer device) {
    try (Memory attributes = Nvml.zeroed(ATTRIBUTES_BYTES)) {
      return nvml.call("nvmlDeviceGetAttributes_v2", device, attributes)
          ? new NvmlReport.MigSize(
              attributes.getInt(GPU_SLICES_OFFSET),
              attributes.getInt(COMPUTE_SLICES_OFFSET),
              attributes.getLong(MEMORY_OFFSET))
          : null;
    }
  }
}
