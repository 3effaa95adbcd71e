package io.topoplan.host.internal.capture;

import com.google.common.collect.Maps;
import io.topoplan.host.internal.exec.TimeLimit;
import io.topoplan.host.internal.nvml.Nvml;
import io.topoplan.host.internal.nvml.NvmlActivity;
import io.topoplan.host.internal.procfs.Procfs;
import io.topoplan.internal.SafeText;
import io.topoplan.model.GpuId;
import io.topoplan.model.PciAddress;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.GpuUse;
import java.util.List;
import java.util.Map;

/**
 * Finds the jobs that the drivers list on each GPU. A capture has none of this, since it names
 * people.
 */
public final class GpuJobs {
  private static final String KFD = "../sys/class/kfd/kfd/";

  private GpuJobs() {}

  /**
   * Returns the pids of the jobs on AMD's GPUs. KFD has a folder for each process that computes.
   */
  public static Map<GpuId, List<Long>> onAmd(Machine machine, Topology node) {
    Procfs proc = new Procfs(machine.root());
    List<Long> pids = proc.numbers(KFD + "proc");
    List<String> ids =
        pids.isEmpty()
            ? List.of()
            : proc.numbers(KFD + "topology/nodes").stream()
                .map(
                    each ->
                        proc.text(KFD + "topology/nodes/" + each + "/gpu_id").orElse("0").strip())
                .filter(id -> !id.equals("0"))
                .toList();
    return Maps.toMap(
        node.gpuIds(),
        gpu ->
            pids.stream()
                .filter(pid -> GpuUse.isJob(proc.text(pid + "/comm").orElse("").strip(), false, 0))
                .filter(
                    pid ->
                        node.gpu(gpu).rocmNumbers().orElse(List.of()).stream()
                            .anyMatch(
                                number ->
                                    number < ids.size()
                                        && !proc.text(
                                                KFD + "proc/" + pid + "/vram_" + ids.get(number))
                                            .orElse("0")
                                            .strip()
                                            .equals("0")))
                .toList());
  }

  /** Returns a name for each job of each GPU, such as "python (alice, pid 4711)". */
  public static Map<GpuId, List<String>> describe(Machine machine, Topology node) {
    Procfs proc = new Procfs(machine.root());
    Map<GpuId, List<Long>> ofAmd = onAmd(machine, node);
    Map<PciAddress, List<Long>> ofNvidia = onNvidia(machine, proc);
    return Maps.toMap(
        node.gpuIds(),
        gpu ->
            node
                .gpu(gpu)
                .pci()
                .map(ofNvidia::get)
                .orElse(ofAmd.getOrDefault(gpu, List.of()))
                .stream()
                .map(
                    pid ->
                        proc.text(pid + "/comm")
                            .map(
                                name ->
                                    SafeText.printable(name.strip())
                                        + " ("
                                        + proc.owner(pid).orElse("?")
                                        + ", pid "
                                        + pid
                                        + ")")
                            .orElse("pid " + pid))
                .toList());
  }

  private static Map<PciAddress, List<Long>> onNvidia(Machine machine, Procfs proc) {
    try {
      return new TimeLimit(machine.timeLimit())
          .call(
              "NVML",
              () -> Nvml.using(machine.nvmlLibrary(), nvml -> new NvmlActivity(nvml).jobs(proc)))
          .orElse(Map.of());
    } catch (TimeLimit.Failure reportedWithTheNode) {
      return Map.of();
    }
  }
}
