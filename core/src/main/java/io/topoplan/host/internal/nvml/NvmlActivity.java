package io.topoplan.host.internal.nvml;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Maps;
import com.sun.jna.Pointer;
import io.topoplan.host.internal.procfs.Procfs;
import io.topoplan.internal.Limits;
import io.topoplan.json.internal.Observations;
import io.topoplan.model.PciAddress;
import io.topoplan.read.internal.facts.PciIds;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongPredicate;

/** Asks NVML which processes are on each GPU, and how busy the GPU is. */
public final class NvmlActivity {
  private final Map<PciAddress, NvmlProcesses> processes = new LinkedHashMap<>();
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
        NvmlProcesses own = new NvmlProcesses(nvml, device);
        processes.put(address, own);
        complete &= own.isListed;
        own.all.forEach(each -> uses.add(new Observations.Use(each.pid(), address, each.bytes())));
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

  /** Returns the pids of the jobs on each GPU. */
  public Map<PciAddress, List<Long>> jobs(Procfs proc) {
    return Maps.transformValues(processes, own -> own.jobs(proc));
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
