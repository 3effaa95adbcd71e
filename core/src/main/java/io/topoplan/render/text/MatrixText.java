package io.topoplan.render.text;

import com.google.common.base.Strings;
import io.topoplan.internal.SafeText;
import io.topoplan.model.Device;
import io.topoplan.model.Gpu;
import io.topoplan.model.Nic;
import io.topoplan.model.NumaId;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.Locality;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Prints a topology's paths as nvidia-smi does, but aligned with blanks. */
public final class MatrixText {
  private static final int CELL_WIDTH = 8;
  private static final int AFFINITY_WIDTH = 16;

  private MatrixText() {}

  public static String write(Topology topology) {
    List<Device> devices = new ArrayList<>(topology.gpus());
    devices.addAll(topology.nics());
    int cpusWidth =
        topology.gpus().stream()
            .mapToInt(gpu -> Labels.text(gpu.cpus()).length() + 2)
            .reduce(AFFINITY_WIDTH, Math::max);
    StringBuilder text = new StringBuilder(cell(corner(topology)));
    devices.forEach(device -> text.append(cell(label(device))));
    text.append(affinities("CPU Affinity", cpusWidth, "NUMA Affinity", "GPU NUMA ID")).append('\n');
    for (Device from : devices) {
      StringBuilder row = new StringBuilder(cell(label(from)));
      for (Device to : devices) {
        row.append(
            cell(from.id().equals(to.id()) ? " X" : topology.path(from.id(), to.id()).label()));
      }
      if (from instanceof Gpu gpu) {
        String node = orUnknown(gpu.numaNode().map(NumaId::index));
        String memoryNode = orUnknown(gpu.memoryNode().map(NumaId::index));
        row.append(affinities(orUnknown(gpu.cpus()), cpusWidth, node, memoryNode));
      }
      text.append(row.toString().stripTrailing()).append('\n');
    }
    if (topology.nics().stream().anyMatch(nic -> nic.name().isPresent())) {
      text.append("\nNIC Legend:\n\n");
      for (Nic nic : topology.nics()) {
        nic.name()
            .map(SafeText::printable)
            .ifPresent(name -> text.append("  " + nic.id() + ": " + name + "\n"));
      }
    }
    return text.toString();
  }

  /** Names a vendor that the cells would not tell when they are read back. */
  private static String corner(Topology topology) {
    Vendor vendor = Locality.jobVendor(topology);
    return vendor.canLaunch() ? "" : vendor.name();
  }

  private static String label(Device device) {
    return device instanceof Gpu gpu && gpu.vendor() == Vendor.HUAWEI
        ? "NPU" + gpu.id().index()
        : device.id().toString();
  }

  private static String cell(String content) {
    return Strings.padEnd(content + " ", CELL_WIDTH, ' ');
  }

  private static String affinities(String cpus, int cpusWidth, String node, String memoryNode) {
    return Strings.padEnd(cpus, cpusWidth, ' ')
        + Strings.padEnd(node, AFFINITY_WIDTH, ' ')
        + memoryNode;
  }

  private static String orUnknown(Optional<?> value) {
    return value.map(Object::toString).orElse("N/A");
  }
}
