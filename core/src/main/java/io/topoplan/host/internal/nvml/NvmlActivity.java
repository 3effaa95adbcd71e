package io.topoplan.host.internal.nvml;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ImmutableMap;
import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import com.sun.jna.ptr.IntByReference;
import io.topoplan.internal.Limits;
import io.topoplan.json.internal.Observations;
import io.topoplan.model.PciAddress;
import io.topoplan.read.internal.facts.PciIds;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongPredicate;

/** Asks NVML which processes are on each GPU, and how busy the GPU is. */
public final class NvmlActivity {
  private static final int MAX_PROCESSES = 1_024;

  /**
   * The size of an nvmlProcessInfo_t for each version of the call. They are tried in this order,
   * the latest last, since early drivers of the 535 series write larger entries for it than others
   * do.
   */
  private static final Map<String, Integer> ENTRY_BYTES =
      ImmutableMap.of("_v2", 24, "", 16, "_v3", 24);

  private static final int MEMORY_OFFSET = 8;

  private final List<Observations.Use> uses = new ArrayList<>();
  public final List<Observations.Load> loads = new ArrayList<>();

  /** Whether every GPU's processes were listed. A GPU in MIG mode lists them only to root. */
  public boolean complete = true;

  private final Nvml nvml;

  public NvmlActivity(Nvml nvml) {
    this.nvml = nvml;
    long count = requireNonNullElse(nvml.number("nvmlDeviceGetCount_v2"), 0L);
    for (int index = 0; index < Math.min(count, Limits.GPUS); index++) {
      Pointer device = nvml.device(index);
      String busId = device == null ? null : nvml.busId("nvmlDeviceGetPciInfo_v3", device);
      PciAddress address = PciIds.addressOrNull(busId);
      if (device != null && address != null) {
        complete &= list("Compute", device, address);
        list("Graphics", device, address);
        list("MPSCompute", device, address);
        load(device, address);
      }
    }
  }

  public Set<Long> pids() {
    return uses.stream().map(Observations.Use::pid).collect(toSet());
  }

  /**
   * Returns which processes use which GPU. A process that may not be named has pid 0, so its GPU
   * still shows as busy.
   */
  public List<Observations.Use> uses(LongPredicate mayBeNamed) {
    return uses.stream()
        .map(
            use ->
                mayBeNamed.test(use.pid()) ? use : new Observations.Use(0, use.gpu(), use.bytes()))
        .toList();
  }

  /** Records a GPU's processes of one kind, and returns whether the driver listed them. */
  private boolean list(String kind, Pointer device, PciAddress address) {
    for (Map.Entry<String, Integer> version : ENTRY_BYTES.entrySet()) {
      String function = "nvmlDeviceGet" + kind + "RunningProcesses" + version.getKey();
      IntByReference count = new IntByReference(MAX_PROCESSES);
      // With room to spare, larger entries cannot overrun the buffer.
      try (Memory entries = new Memory(2L * MAX_PROCESSES * version.getValue())) {
        if (nvml.call(function, device, count, entries)) {
          for (long i = 0; i < Math.min(count.getValue(), MAX_PROCESSES); i++) {
            long pid = Integer.toUnsignedLong(entries.getInt(i * version.getValue()));
            long bytes = Math.max(0, entries.getLong(i * version.getValue() + MEMORY_OFFSET));
            uses.add(new Observations.Use(pid, address, bytes));
          }
          return true;
        }
      }
    }
    return false;
  }

  private void load(Pointer device, PciAddress address) {
    int[] percents = new int[2];
    boolean known = nvml.call("nvmlDeviceGetUtilizationRates", device, percents);
    Long generation = nvml.number("nvmlDeviceGetCurrPcieLinkGeneration", device);
    Long highest = nvml.number("nvmlDeviceGetMaxPcieLinkGeneration", device);
    // Utilisation looks back up to a second. A GPU that has gone idle since has slowed its link.
    Long performanceState = nvml.number("nvmlDeviceGetPerformanceState", device);
    if (known && generation != null && highest != null && performanceState != null) {
      int busy = performanceState <= 2 ? percents[0] : 0;
      loads.add(new Observations.Load(address, busy, generation.intValue(), highest.intValue()));
    }
  }
}
