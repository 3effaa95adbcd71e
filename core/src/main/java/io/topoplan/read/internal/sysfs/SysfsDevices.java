package io.topoplan.read.internal.sysfs;

import com.google.common.base.Strings;
import com.google.common.primitives.Longs;
import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DeviceMinor;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.NumaId;
import io.topoplan.model.PciAddress;
import io.topoplan.model.PcieLink;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.Generations;
import io.topoplan.model.internal.GpuUse;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.GpuField;
import io.topoplan.read.internal.facts.PciIds;
import io.topoplan.read.internal.facts.PciRoute;
import io.topoplan.read.internal.facts.Throughput;
import io.topoplan.read.internal.tree.FileTree;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToIntFunction;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads the GPUs and NICs on the PCI bus, with their places on the tree. */
final class SysfsDevices {
  private static final String DEVICES = "sys/bus/pci/devices";
  private static final Pattern ROOT_BUS = Pattern.compile("pci\\p{XDigit}{4,8}:\\p{XDigit}{2}");

  private final Sysfs sysfs;
  private final FileTree tree;
  private final Facts facts;

  SysfsDevices(Sysfs sysfs, Facts facts) {
    this.sysfs = sysfs;
    this.tree = sysfs.tree();
    this.facts = facts;
  }

  void read() throws InputException {
    for (String name : tree.list(DEVICES)) {
      PciAddress address = PciIds.addressOrNull(name);
      String folder = address == null ? null : tree.resolve(DEVICES + "/" + name);
      if (folder != null) {
        facts.showsWholeBus = true;
        DeviceFacts device = newDevice(folder, name);
        if (device != null) {
          device.pci = address;
          locate(device, folder);
        }
      }
    }
    if (!facts.showsWholeBus) {
      facts.report(Diagnostic.Kind.NOTE, "sysfs shows no PCI devices here, and so no GPU or NIC.");
    }
  }

  private @Nullable DeviceFacts newDevice(String folder, String name) throws InputException {
    int deviceClass = PciIds.hex(tree.text(folder + "/class")) >> 8;
    if (PciIds.isNic(deviceClass)) {
      DeviceFacts nic = facts.addNic(0);
      SysfsPorts.read(sysfs, folder, nic);
      return nic;
    }
    if (!PciIds.isAccelerator(deviceClass)) {
      return null;
    }
    boolean hasDriver = tree.exists(SysfsReader.DRIVER_GPUS + "/" + name);
    // An SR-IOV function is a slice of a GPU that is listed already, made for a virtual machine.
    if (!hasDriver && tree.exists(folder + "/physfn")) {
      return null;
    }
    Vendor vendor =
        hasDriver ? Vendor.NVIDIA : PciIds.gpuVendor(PciIds.hex(tree.text(folder + "/vendor")));
    DeviceFacts gpu = vendor == null ? null : facts.addGpu(vendor, 0);
    if (gpu != null && vendor != null) {
      gpu.set(
          GpuField.GENERATION,
          Generations.ofPciDevice(vendor, PciIds.hex(tree.text(folder + "/device"))));
    }
    if (gpu != null && vendor == Vendor.AMD) {
      gpu.set(GpuField.MODEL, Strings.emptyToNull(tree.text(folder + "/product_name")));
      gpu.set(
          GpuField.IN_USE,
          GpuUse.byLoad(
              Longs.tryParse(Strings.nullToEmpty(tree.text(folder + "/mem_info_vram_used"))),
              null,
              null));
      for (int minor : sysfs.numbered(folder + "/drm", "renderD", CpuSet.LIMIT)) {
        if (gpu.get(GpuField.MINOR) == null && tree.exists(folder + "/drm/renderD" + minor)) {
          gpu.set(GpuField.MINOR, new DeviceMinor(minor));
        }
      }
    }
    return gpu;
  }

  private void locate(DeviceFacts device, String folder) throws InputException {
    Integer node = sysfs.number(folder + "/numa_node");
    if (node != null && node >= 0 && facts.numaNodes.containsKey(new NumaId(node))) {
      device.numaNode = new NumaId(node);
    }
    device.cpus = sysfs.cpus(folder, "local_cpus", "local_cpulist");
    device.cpusComplete = true;
    device.pcieLink = device.vendor == null ? linkInUse(folder) : link(folder);

    String rootBus = null;
    List<PciRoute.Switch> bridges = new ArrayList<>();
    for (String above = FileTree.parent(folder);
        rootBus == null && !above.isEmpty();
        above = FileTree.parent(above)) {
      String name = FileTree.name(above);
      if (ROOT_BUS.matcher(name).matches()) {
        rootBus = name;
      } else if (PciIds.addressOrNull(name) != null) {
        // An AMD GPU has a switch of its own, whose link slows down when the GPU is idle.
        boolean idles = PciIds.gpuVendor(PciIds.hex(tree.text(above + "/vendor"))) != null;
        PcieLink uplink = idles ? link(above) : linkInUse(above);
        bridges.add(0, new PciRoute.Switch(name, uplink == null ? null : Throughput.of(uplink)));
      }
    }
    device.route = rootBus == null ? null : PciRoute.throughBridges(rootBus, bridges);
  }

  /**
   * Reads a device's PCIe link as the lower of its two ends' maximums. The current speed is not
   * used, since it falls when the device is idle.
   */
  private @Nullable PcieLink link(String folder) {
    return PciIds.link(
        lowerEnd(folder, "/max_link_speed", PciIds::generation),
        lowerEnd(folder, "/max_link_width", PciIds::number),
        PciIds.number(tree.text(folder + "/current_link_width")));
  }

  /** Returns the link of a device that keeps its speed when it is idle. */
  private @Nullable PcieLink linkInUse(String folder) {
    PcieLink link = link(folder);
    return link == null
        ? null
        : link.runningAt(PciIds.generation(tree.textOrEmpty(folder + "/current_link_speed")));
  }

  private int lowerEnd(String folder, String file, ToIntFunction<String> parser) {
    int own = parser.applyAsInt(tree.textOrEmpty(folder + file));
    int ofPort = parser.applyAsInt(tree.textOrEmpty(FileTree.parent(folder) + file));
    return ofPort == 0 ? own : Math.min(own, ofPort);
  }
}
