package io.topoplan.read.internal.xml;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.Iterables;
import com.google.common.primitives.Doubles;
import com.google.common.primitives.Ints;
import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DeviceMinor;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Port;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.Generations;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.GpuField;
import io.topoplan.read.internal.facts.PciIds;
import io.topoplan.read.internal.facts.PciRoute;
import io.topoplan.read.internal.facts.Throughput;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads the PCI tree of an hwloc topology: its GPUs and NICs, and the bridges above them. */
final class HwlocDevices {
  private static final Pattern PCI_TYPE =
      Pattern.compile("(\\p{XDigit}{4}) \\[(\\p{XDigit}{4}):(\\p{XDigit}*).*");
  private static final Pattern PORT_STATE = Pattern.compile("Port(\\d{1,3})State");
  private static final Pattern RENDER_NODE = Pattern.compile("renderD(\\d{1,4})");
  private static final String PORT_ACTIVE = "4";

  /** The vendor of Slingshot NICs, which do RDMA but are not verbs devices. */
  private static final int CRAY = 0x17db;

  /**
   * hwloc records the speed of the moment, and an idle GPU's link drops to this many GB/s or less.
   */
  private static final double IDLE_SPEED = 4;

  private final Facts facts;
  private final boolean typesAreMasks;
  private final Map<String, DeviceFacts> gpusByObject = new HashMap<>();

  HwlocDevices(Facts facts, boolean typesAreMasks) {
    this.facts = facts;
    this.typesAreMasks = typesAreMasks;
  }

  /** Returns the GPU that an object stands for, by the number that distance tables use for it. */
  @Nullable DeviceFacts gpu(String objectIndex) {
    return gpusByObject.get(objectIndex);
  }

  /** Reads a host bridge, or a device of an export that has no bridges. */
  void read(Element top, CpuSet near) throws InputException {
    facts.showsWholeBus = true;
    if (top.get("bridge_type").startsWith("0-")) {
      String bus = top.get("bridge_pci").replaceFirst("-.*", "");
      for (Element child : top.children("object")) {
        visit(child, near, bus, List.of());
      }
    } else {
      visit(top, near, null, List.of());
    }
  }

  private void visit(
      Element object, CpuSet near, @Nullable String hostBridge, List<PciRoute.Switch> bridges)
      throws InputException {
    if (object.get("type").equals("Bridge")) {
      List<PciRoute.Switch> deeper = new ArrayList<>(bridges);
      deeper.add(new PciRoute.Switch(object.get("pci_busid"), speed(object, IDLE_SPEED)));
      int before = facts.gpus.size();
      for (Element child : object.children("object")) {
        if (facts.gpus.size() == before || !isVirtualFunction(child, facts.gpus.get(before))) {
          visit(child, near, hostBridge, deeper);
        }
      }
      return;
    }
    Matcher type = PCI_TYPE.matcher(object.get("pci_type"));
    if (!type.matches()) {
      return;
    }
    int deviceClass = PciIds.hex(type.group(1));
    Vendor vendor = PciIds.gpuVendor(PciIds.hex(type.group(2)));
    DeviceFacts device;
    if (PciIds.isAccelerator(deviceClass) && vendor != null) {
      device = readGpu(object, vendor);
      device.set(GpuField.GENERATION, Generations.ofPciDevice(vendor, PciIds.hex(type.group(3))));
    } else if (PciIds.isNic(deviceClass)) {
      device = readNic(object);
      device.rdma |= PciIds.hex(type.group(2)) == CRAY;
    } else {
      return;
    }
    device.pci = object.line.pciAddress(object.get("pci_busid"));
    device.cpus = near;
    device.route = hostBridge == null ? null : PciRoute.throughBridges(hostBridge, bridges);
  }

  /**
   * A PCIe link leads to device 0 alone, so what follows that GPU there is an SR-IOV slice of it.
   */
  private static boolean isVirtualFunction(Element object, DeviceFacts first) {
    Matcher type = PCI_TYPE.matcher(object.get("pci_type"));
    return type.matches()
        && PciIds.isAccelerator(PciIds.hex(type.group(1)))
        && String.valueOf(first.pci).endsWith(":00.0")
        && !object.get("pci_busid").endsWith(":00.0")
        && object.children("object").stream()
            .noneMatch(device -> device.get("name").matches("(nvml|cuda|rsmi)\\d+"));
  }

  /** Returns a link's speed if it is plausible and more than {@code above} GB/s. */
  private static @Nullable Throughput speed(Element object, double above) {
    Double speed = Doubles.tryParse(object.get("pci_link_speed"));
    return speed == null || !(speed > above + 0.01 && speed < 1000)
        ? null
        : new Throughput(Math.round(speed * 100) / 100.0, 100);
  }

  private DeviceFacts readGpu(Element object, Vendor vendor) throws InputException {
    DeviceFacts gpu = facts.addGpu(vendor, object.line.number());
    gpu.pcieThroughput = speed(object, IDLE_SPEED);
    gpusByObject.put(object.get("gp_index"), gpu);
    // The PCI tree has every GPU, but the table of NVLinks only those that a cgroup let NVML see.
    gpu.fabricUnseen =
        vendor == Vendor.NVIDIA
            && object.children("object").stream()
                .noneMatch(device -> device.get("name").startsWith("nvml"));
    for (Element device : object.children("object")) {
      gpusByObject.put(device.get("gp_index"), gpu);
      Matcher renderNode = RENDER_NODE.matcher(device.get("name"));
      if (vendor == Vendor.AMD && gpu.get(GpuField.MINOR) == null && renderNode.matches()) {
        gpu.set(GpuField.MINOR, new DeviceMinor(Integer.parseInt(renderNode.group(1))));
      }
      if (gpu.get(GpuField.MODEL) == null) {
        gpu.set(GpuField.MODEL, HwlocReader.info(device, "GPUModel"));
      }
      if (gpu.get(GpuField.UUID) == null) {
        gpu.set(GpuField.UUID, HwlocReader.info(device, "NVIDIAUUID"));
      }
    }
    List<Integer> numbers =
        object.children("object").stream()
            .map(device -> device.get("name"))
            .filter(name -> name.matches("rsmi\\d{1,4}"))
            .map(name -> Integer.valueOf(name.substring("rsmi".length())))
            .sorted()
            .toList();
    gpu.set(GpuField.ROCM_NUMBERS, numbers.isEmpty() ? null : numbers);
    return gpu;
  }

  private DeviceFacts readNic(Element object) throws InputException {
    DeviceFacts nic = facts.addNic(object.line.number());
    nic.pcieThroughput = speed(object, 0);
    List<String> interfaces = new ArrayList<>();
    for (Element device : object.children("object")) {
      int type = requireNonNullElse(Ints.tryParse(device.get("osdev_type")), 0);
      // An OpenFabrics device, or else a network interface. hwloc 3 made the types bit masks.
      if (typesAreMasks ? (type & 32) != 0 : type == 3) {
        nic.rdma = true;
        nic.names.add(device.get("name"));
        readPorts(device, nic);
      } else if (typesAreMasks ? (type & 16) != 0 : type == 2) {
        interfaces.add(device.get("name"));
      }
    }
    nic.names.addAll(interfaces);
    return nic;
  }

  private static void readPorts(Element device, DeviceFacts nic) {
    for (Element info : device.children("info")) {
      Matcher port = PORT_STATE.matcher(info.get("name"));
      if (port.matches()) {
        int number = Integer.parseInt(port.group(1));
        Optional<Boolean> up = Optional.of(info.get("value").equals(PORT_ACTIVE));
        nic.ports.add(Port.of(device.get("name"), number, Optional.empty(), up, Optional.empty()));
      } else if (info.get("name").matches("Port\\d+GID0")
          && !info.get("value").matches(".*ff:fe..:....")) {
        // A GID with ff:fe in it is made of an Ethernet port's MAC address.
        nic.addGid(info.get("value"), device.get("name"));
      }
    }
  }

  /** Sets each device's CPUs and NUMA node, once the CPUs and NUMA nodes are read. */
  void locate() {
    for (DeviceFacts device : Iterables.concat(facts.gpus, facts.nics)) {
      CpuSet near = requireNonNull(device.cpus).intersection(facts.cpus.online);
      device.cpus = near.isEmpty() ? null : near;
      device.cpusComplete = facts.cpus.complete;
      facts.numaNodes.forEach(
          (id, node) -> {
            if (!near.isEmpty() && requireNonNull(node.cpus).containsAll(near)) {
              device.numaNode = id;
            }
          });
    }
    // Files are published with their UUIDs blanked, and then they are all equal.
    if (facts.gpus.stream().map(gpu -> gpu.get(GpuField.UUID)).distinct().count()
        < facts.gpus.size()) {
      facts.gpus.forEach(gpu -> gpu.set(GpuField.UUID, null));
    }
    if (!facts.showsWholeBus) {
      facts.report(
          Diagnostic.Kind.NOTE,
          "The hwloc topology was exported without I/O, so it shows no GPU or NIC.");
    }
  }
}
