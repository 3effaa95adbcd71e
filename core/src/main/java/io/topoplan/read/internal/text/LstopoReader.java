package io.topoplan.read.internal.text;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Vendor;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.NumaFacts;
import io.topoplan.read.internal.facts.PciIds;
import io.topoplan.read.internal.facts.PciRoute;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads the tree that {@code lstopo} prints on a terminal, whose indentation says what is in what.
 */
final class LstopoReader {
  private static final Pattern MACHINE =
      Pattern.compile("Machine(?: L#0)? \\((?:P#0 )?(?:total=|local=)?\\d+[KMGT]i?B.*");
  private static final Pattern TYPE =
      Pattern.compile(
          "(Machine|Package|Socket|Die|Group\\d*|NUMANode|MemCache|L\\d[di]?(?:Cache)?|Core|PU|HostBridge|PCIBridge|Bridge|PCI|\\d+"
              + " x|Misc|Block|Net|Network|OpenFabrics|OFED|CoProc|GPU|DMA|OSDev|Storage|Mem|Memory)\\b.*");
  private static final Pattern OS_INDEX = Pattern.compile("P#(\\d+)");
  private static final Pattern MEMORY = Pattern.compile("(\\d{1,9})([KMGT])i?B");
  private static final Pattern ADDRESS =
      Pattern.compile("(?:\\p{XDigit}{4,8}:)?\\p{XDigit}{2}:\\p{XDigit}{2}\\.[0-7]");
  private static final Pattern VENDOR_ID =
      Pattern.compile("(?:id=|^PCI )(\\p{XDigit}{4}):\\p{XDigit}{4}\\b");
  private static final Pattern NAME = Pattern.compile("\"([^\"]+)\"");
  private static final Pattern NUMBERED_GPU = Pattern.compile("(nvml|rsmi)(\\d{1,4})");
  private static final int MAX_DEPTH = 80;

  /** The share of the machine's memory that its NUMA nodes add up to, however they are rounded. */
  private static final double WHOLE_MEMORY = 0.95;

  /** An object. Those that a line joins by + are each in the one before. */
  private static final class Node {
    final Line line;
    final String type;
    final int indent;
    final List<Node> children = new ArrayList<>();
    CpuSet cpus = CpuSet.empty();

    Node(Line line, String type, int indent) {
      this.line = line;
      this.type = type;
      this.indent = indent;
    }

    Optional<String> find(Pattern pattern, int group) {
      return pattern.matcher(line.text()).results().findFirst().map(match -> match.group(group));
    }
  }

  private final PastedText text;
  private final Facts facts;
  private boolean isWhole = true;

  private LstopoReader(PastedText text, Line first) {
    this.text = text;
    this.facts = first.startFacts(Format.HWLOC);
  }

  static List<Facts> read(PastedText text) throws InputException {
    List<Facts> found = new ArrayList<>();
    for (int i = 0; i < text.lines().size(); i++) {
      Line line = text.lines().get(i);
      if (line.text().startsWith("Machine") && MACHINE.matcher(line.text()).matches()) {
        found.add(new LstopoReader(text, line).read(i));
      }
    }
    return found;
  }

  private Facts read(int first) throws InputException {
    Node machine = parse(first);
    if (machine.children.isEmpty()) {
      throw machine.line.error(
          "lstopo's tree is empty, or has lost its indentation; use `lstopo --of xml`");
    }
    gatherCpus(machine);
    visit(machine, machine.cpus, null, List.of());
    long shown =
        facts.numaNodes.values().stream()
            .mapToLong(numa -> requireNonNullElse(numa.memoryBytes, 0L))
            .sum();
    isWhole &= shown == 0 || shown >= WHOLE_MEMORY * memoryOf(machine).orElse(0L);
    if (!isWhole) {
      // A line takes one notice, and the first may have that of the GPUs' maker.
      text.notice(
          machine.children.get(machine.children.size() - 1).line,
          "lstopo's tree is not whole, so GPUs, NICs and CPUs may be missing");
    }
    facts.cpus.online = machine.cpus;
    facts.cpus.complete = isWhole && machine.cpus.ranges().size() == 1 && machine.cpus.contains(0);
    for (DeviceFacts device : Iterables.concat(facts.gpus, facts.nics)) {
      device.cpusComplete = facts.cpus.complete;
      // hwloc may hang a device under one L3, but memory is as near from all of its NUMA node.
      device.cpus = device.numaNode == null ? device.cpus : facts.numaNode(device.numaNode).cpus;
    }
    return facts;
  }

  private Node parse(int first) throws InputException {
    Deque<Node> open = new ArrayDeque<>();
    StrayLines strays = new StrayLines(text, "lstopo's tree");
    for (int i = first; i < text.lines().size(); i++) {
      Line line = text.lines().get(i);
      int indent = CharMatcher.whitespace().negate().indexIn(text.original(i));
      if (!TYPE.matcher(line.text()).matches()) {
        isWhole &= !line.text().contains("...") && !line.text().contains("\u2026");
        strays.hold(line);
        continue;
      }
      if (i > first && indent <= open.getLast().indent) {
        break;
      }
      strays.tableGoesOn();
      while (i > first && open.getFirst().indent >= indent) {
        open.pop();
      }
      for (String object : Splitter.on(" + ").split(line.text())) {
        Matcher type = TYPE.matcher(object);
        Node node = new Node(line.withText(object), type.matches() ? type.group(1) : "", indent);
        if (!open.isEmpty()) {
          open.getFirst().children.add(node);
        }
        open.push(node);
      }
      if (open.size() > MAX_DEPTH) {
        throw line.error("lstopo's tree is more than " + MAX_DEPTH + " levels deep");
      }
      isWhole &= !text.stopsInside(line) || line.text().matches(".*[)\"]");
    }
    return open.getLast();
  }

  private void gatherCpus(Node node) throws InputException {
    if (node.type.equals("PU")) {
      node.cpus =
          node.line.cpuList(
              "PU",
              node.find(OS_INDEX, 1)
                  .orElseThrow(() -> node.line.error("the PU has no P#; run lstopo without -l")));
      return;
    }
    for (Node child : node.children) {
      gatherCpus(child);
    }
    node.cpus = CpuSet.unionOf(Lists.transform(node.children, child -> child.cpus));
    isWhole &= !node.cpus.isEmpty() || !node.type.matches("Package|Socket|Core");
  }

  /** Takes the CPUs of the nearest object above that has any, and the way down the PCI tree. */
  private void visit(
      Node node, CpuSet above, @Nullable String hostBridge, List<PciRoute.Switch> bridges)
      throws InputException {
    CpuSet near = node.cpus.isEmpty() ? above : node.cpus;
    String place = "line " + node.line.number() + "/" + bridges.size();
    List<PciRoute.Switch> below = bridges;
    switch (node.cpus.isEmpty() && node.type.matches("Package|Socket|Core|L3.*") ? "" : node.type) {
      case "Package", "Socket" -> facts.cpus.packages.add(node.cpus);
      case "Core" -> facts.cpus.cores.add(node.cpus);
      case "L3", "L3Cache" -> facts.cpus.l3Caches.add(node.cpus);
      case "NUMANode" -> readNumaNode(node, near);
      case "PCIBridge" ->
          below =
              ImmutableList.<PciRoute.Switch>builder()
                  .addAll(bridges)
                  .add(new PciRoute.Switch(place, null))
                  .build();
      case "PCI" ->
          readDevice(
              node, near, hostBridge == null ? null : PciRoute.throughBridges(hostBridge, bridges));
      default -> {}
    }
    // A package whose CPUs were left out of the text must not get those of the others.
    CpuSet inherited = node.type.matches("Package|Socket|Group.*") ? node.cpus : near;
    for (Node child : node.children) {
      visit(child, inherited, node.type.equals("HostBridge") ? place : hostBridge, below);
    }
  }

  private void readNumaNode(Node node, CpuSet near) throws InputException {
    NumaFacts numa =
        facts.numaNode(
            node.line.numaId(
                node.find(OS_INDEX, 1)
                    .orElseThrow(
                        () -> node.line.error("the NUMA node has no P#; run lstopo without -l"))));
    numa.line = node.line.number();
    // Memory such as HBM is listed beside the ordinary node, whose CPUs those are.
    numa.cpus =
        near.minus(
            CpuSet.unionOf(
                facts.numaNodes.values().stream()
                    .map(other -> other.cpus)
                    .filter(Objects::nonNull)
                    .toList()));
    numa.memoryBytes = memoryOf(node).orElse(null);
  }

  private static Optional<Long> memoryOf(Node node) {
    return MEMORY
        .matcher(node.line.text())
        .results()
        .findFirst()
        .map(size -> Long.parseLong(size.group(1)) << (10 * ("KMGT".indexOf(size.group(2)) + 1)))
        .filter(bytes -> bytes >= 0);
  }

  private void readDevice(Node node, CpuSet near, @Nullable PciRoute route) throws InputException {
    List<String> names =
        node.children.stream().flatMap(child -> child.find(NAME, 1).stream()).toList();
    Vendor vendor = gpuVendor(node, names);
    DeviceFacts device;
    if (vendor != null) {
      device = facts.addGpu(vendor, node.line.number());
      for (Matcher number :
          Iterables.filter(Lists.transform(names, NUMBERED_GPU::matcher), Matcher::matches)) {
        device.index = requireNonNullElse(device.index, node.line.gpuIndex(number.group(2)));
      }
    } else if (node.line.text().matches(".*\\((Ethernet|InfiniBand|Fabric|Network)\\).*")
        || node.children.stream().anyMatch(child -> child.type.matches("Net.*|OpenFabrics|OFED"))) {
      device = facts.addNic(node.line.number());
      node.children.stream()
          .filter(child -> child.type.matches("OpenFabrics|OFED"))
          .forEach(child -> child.find(NAME, 1).ifPresent(device.names::add));
      device.rdma =
          !device.names.isEmpty() || names.stream().anyMatch(name -> name.matches("hsi\\d+"));
      names.stream().filter(name -> !device.names.contains(name)).forEach(device.names::add);
    } else {
      return;
    }
    Optional<String> address = node.find(ADDRESS, 0);
    device.pci = address.isEmpty() ? null : node.line.pciAddress(address.get());
    if (device.pci == null && vendor != null && device.index == null) {
      device.index = facts.gpus.size() - 1;
    }
    device.cpus = near.isEmpty() ? null : near;
    device.route = route;
    facts.numaNodes.forEach(
        (id, numa) ->
            device.numaNode =
                !near.isEmpty() && requireNonNull(numa.cpus).containsAll(near)
                    ? id
                    : device.numaNode);
  }

  /** Without its plugins for CUDA and ROCm, lstopo shows only a device's class. */
  private @Nullable Vendor gpuVendor(Node node, List<String> names) {
    String all = String.join(" ", names);
    if (all.matches(".*\\b(nvml|cuda|rsmi|ze)\\d.*")) {
      return all.contains("rsmi")
          ? Vendor.AMD
          : all.matches(".*\\bze\\d.*") ? Vendor.INTEL : Vendor.NVIDIA;
    }
    Optional<String> id = node.find(VENDOR_ID, 1);
    boolean draws = all.matches(".*\\b(renderD|opencl)\\d.*");
    if (id.isPresent()) {
      return draws
              || node.line
                  .text()
                  .matches(".*\\((3D|VGA|Display|ProcessingAccelerator)\\).*|PCI 10de:.*")
          ? PciIds.gpuVendor(PciIds.hex(id.get()))
          : null;
    }
    if (node.line.text().matches(".*\\((3D|Display|ProcessingAccelerator)\\)")) {
      Vendor likely = node.line.text().endsWith("(3D)") ? Vendor.NVIDIA : Vendor.AMD;
      text.notice(
          new Line(facts.source, facts.line, ""),
          "lstopo does not say who made the GPUs; by their class they are taken to be "
              + likely
              + "'s. `lstopo --of xml` says");
      return likely;
    }
    if (draws) {
      text.notice(
          node.line,
          "skipped a graphics card whose maker lstopo does not show; `lstopo --of xml` does");
    }
    return null;
  }
}
