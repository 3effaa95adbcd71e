package io.topoplan.read.internal.xml;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.Comparators;
import com.google.common.collect.Iterables;
import com.google.common.primitives.Ints;
import io.topoplan.input.InputException;
import io.topoplan.model.CpuKind;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.Link;
import io.topoplan.model.NumaId;
import io.topoplan.model.PciAddress;
import io.topoplan.model.PcieLink;
import io.topoplan.model.Port;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.Generations;
import io.topoplan.model.internal.NcclNames;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.FabricLink;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.GpuField;
import io.topoplan.read.internal.facts.PciIds;
import io.topoplan.read.internal.facts.PciRoute;
import io.topoplan.read.internal.facts.Throughput;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads NCCL's and RCCL's topology XML: a dump of one job's devices, or a cloud vendor's hints. */
final class NcclXmlReader {
  private static final int NVSWITCH_CLASS = 0x068000;
  private static final int POWER_CPU_CLASS = 0x068001;

  private final Facts facts;
  private final Map<DeviceFacts, Element> gpuElements = new LinkedHashMap<>();

  private NcclXmlReader(Element root) {
    facts = root.line.startFacts(Format.NCCL_XML);
  }

  static Facts read(Element root) throws InputException {
    NcclXmlReader reader = new NcclXmlReader(root);
    if (root.children("cpu").isEmpty()) {
      throw root.error("NCCL's topology has no cpu element");
    }
    // A job that NVLink joins across hosts, as on NVL72, dumps all of them as one topology.
    String host = root.children("cpu").get(0).get("host_hash");
    for (Element cpu : root.children("cpu")) {
      if (cpu.get("host_hash").equals(host)) {
        reader.readNode(cpu);
      } else {
        reader.facts.report(
            Diagnostic.Kind.NOTE, "The NCCL topology has several hosts; the first was read.");
      }
    }
    reader.facts.showsFabric = !reader.gpuElements.isEmpty();
    for (Map.Entry<DeviceFacts, Element> gpu : reader.gpuElements.entrySet()) {
      reader.readLinks(gpu.getKey(), gpu.getValue());
    }
    reader.dropIndexesOutOfPciOrder();
    if (reader.facts.gpus.isEmpty()) {
      reader.facts.report(
          Diagnostic.Kind.NOTE, "The NCCL topology does not say which of its devices are GPUs.");
    }
    return reader.facts;
  }

  private void readNode(Element cpu) throws InputException {
    String number = cpu.get("numaid");
    NumaId node = number.isEmpty() || number.startsWith("-") ? null : cpu.line.numaId(number);
    CpuSet mask = cpu.mask("affinity");
    CpuSet cpus = mask.isEmpty() ? null : mask;
    facts.cpus.online = facts.cpus.online.union(mask);
    facts.cpus.kind = kindOf(cpu);
    if (node != null) {
      facts.numaNode(node).line = cpu.line.number();
      facts.numaNode(node).cpus = cpus;
    }
    List<DeviceFacts> devices = new ArrayList<>();
    for (Element pci : cpu.children("pci")) {
      // The format has no host bridges, but devices on one bus are certainly under one.
      String bus = pci.get("busid").replaceFirst(":[^:]*$", "");
      boolean invented = bus.startsWith("ffff");
      String hostBridge = number + "/" + (invented ? pci.get("busid") : bus);
      readDevice(pci, new PciRoute(hostBridge, List.of()), devices);
    }
    for (DeviceFacts device : devices) {
      device.numaNode = node;
      device.cpus = cpus;
      device.cpusComplete = cpus != null;
    }
  }

  private static @Nullable CpuKind kindOf(Element cpu) {
    Integer family = Ints.tryParse(cpu.get("familyid"));
    // NCCL shifts the extended family, where CPUID's rule is to add it.
    if (family != null && family % 16 == 15) {
      family = 15 + family / 16;
    }
    return Generations.ofCpu(
        cpu.get("arch"), cpu.get("vendor"), family, Ints.tryParse(cpu.get("modelid")));
  }

  /** RCCL has the gfx target, once as a number, and gives {@code sm} another meaning. */
  private static @Nullable GpuGeneration generationOf(Element gpu) {
    String target = gpu.get("gcn");
    return target.isEmpty()
        ? Generations.ofCapability(requireNonNullElse(Ints.tryParse(gpu.get("sm")), 0))
        : Generations.ofName(
            target.startsWith("gfx") ? target : "gfx" + target.replace("910", "90a"));
  }

  private void readDevice(Element pci, PciRoute route, List<DeviceFacts> devices)
      throws InputException {
    int lanes = PciIds.number(pci.get("link_width"));
    PcieLink link = PciIds.link(PciIds.generation(pci.get("link_speed")), lanes, lanes);
    DeviceFacts device = newDevice(pci);
    if (device != null) {
      device.pci = pci.line.pciAddress(pci.get("busid"));
      // Over C2C, as on Grace, the GPU's PCIe link carries no data.
      device.pcieLink = pci.find("c2c") == null ? link : null;
      device.route = route;
      devices.add(device);
    }
    List<PciRoute.Switch> deeper = new ArrayList<>(route.switches());
    String name = route.hostBridge() + "/" + pci.get("busid");
    deeper.add(new PciRoute.Switch(name, link == null ? null : Throughput.of(link)));
    for (Element child : pci.children("pci")) {
      readDevice(child, new PciRoute(route.hostBridge(), deeper), devices);
    }
  }

  private @Nullable DeviceFacts newDevice(Element pci) throws InputException {
    int deviceClass = PciIds.hex(pci.get("class")) >> 8;
    List<Element> gpus = pci.children("gpu");
    Vendor vendor = PciIds.gpuVendor(PciIds.hex(pci.get("vendor")));
    if (!gpus.isEmpty()
        || (PciIds.isAccelerator(deviceClass) && (vendor != null || pci.get("vendor").isEmpty()))) {
      boolean byRccl = !gpus.isEmpty() && !gpus.get(0).get("gcn").isEmpty();
      Vendor maker = requireNonNullElse(vendor, byRccl ? Vendor.AMD : Vendor.NVIDIA);
      DeviceFacts gpu = facts.addGpu(maker, pci.line.number());
      GpuGeneration stated = gpus.isEmpty() ? null : generationOf(gpus.get(0));
      gpu.set(
          GpuField.GENERATION,
          stated != null ? stated : Generations.ofPciDevice(maker, PciIds.hex(pci.get("device"))));
      if (!gpus.isEmpty()) {
        Element element = gpus.get(0);
        gpu.index =
            element.get("dev").matches("\\d{1,3}") ? Integer.valueOf(element.get("dev")) : null;

        gpuElements.put(gpu, element);
      }
      return gpu;
    }
    if (pci.children("nic").isEmpty() && !PciIds.isNic(deviceClass)) {
      return null;
    }
    DeviceFacts nic = facts.addNic(pci.line.number());
    pci.children("nic").stream()
        .flatMap(element -> element.children("net").stream())
        .forEach(net -> readPort(nic, net));
    return nic;
  }

  /** Reads a NIC's port. NCCL lists only ports that are up, and numbers a TCP interface's 0. */
  private static void readPort(DeviceFacts nic, Element net) {
    String name = NcclNames.device(net.get("name"));
    if (!name.isEmpty()) {
      // The attribute counts ports across a card's devices, where verbs count them for each.
      int number = Collections.frequency(nic.names, name) + 1;
      Optional<Double> rate =
          Optional.ofNullable(Ints.tryParse(net.get("speed")))
              .filter(speed -> speed > 0)
              .map(speed -> speed / 1000.0);
      nic.names.add(name);
      nic.rdma |= PciIds.number(net.get("port")) > 0;
      nic.ports.add(Port.of(name, number, Optional.empty(), Optional.of(true), rate));
    }
  }

  private void readLinks(DeviceFacts gpu, Element element) throws InputException {
    for (Element link : element.children) {
      int count = PciIds.number(link.get("count"));
      if (count == 0 || !Set.of("nvlink", "xgmi", "c2c").contains(link.name)) {
        continue;
      }
      PciAddress target = PciIds.addressOrNull(link.get("target"));
      int targetClass = PciIds.hex(link.get("tclass"));
      DeviceFacts peer = Iterables.find(facts.gpus, each -> Objects.equals(each.pci, target), null);
      if (peer == gpu) {
        facts.showsFabric = false;
        facts.report(
            Diagnostic.Kind.NOTE,
            "The NCCL topology has NVLinks from a GPU to itself, which were ignored.");
      } else if (peer != null) {
        Link.Kind kind = link.name.equals("xgmi") ? Link.Kind.XGMI : Link.Kind.NVLINK;
        facts.fabricLinks.add(FabricLink.toGpu(gpu, peer, kind, count));
      } else if (targetClass == NVSWITCH_CLASS) {
        facts.fabricLinks.add(FabricLink.nvlinkTo(gpu, FabricLink.End.SWITCH, count));
      } else if (targetClass == POWER_CPU_CLASS) {
        facts.fabricLinks.add(FabricLink.nvlinkTo(gpu, FabricLink.End.CPU, count));
      }
    }
  }

  /**
   * Forgets the GPUs' indexes if they do not follow the bus. {@code dev} is the driver's index in
   * NCCL's dumps, but not in every file.
   */
  private void dropIndexesOutOfPciOrder() {
    List<Integer> indexes =
        facts.gpus.stream()
            .sorted(comparing(gpu -> requireNonNull(gpu.pci)))
            .map(gpu -> gpu.index)
            .filter(Objects::nonNull)
            .toList();
    if (!Comparators.isInStrictOrder(indexes, Comparator.naturalOrder())) {
      facts.gpus.forEach(gpu -> gpu.index = null);
    }
  }
}
