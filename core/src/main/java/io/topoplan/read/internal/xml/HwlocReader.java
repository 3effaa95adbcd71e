package io.topoplan.read.internal.xml;

import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Strings;
import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import io.topoplan.input.InputException;
import io.topoplan.internal.SafeText;
import io.topoplan.model.Assumption;
import io.topoplan.model.CpuKind;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.NumaId;
import io.topoplan.model.internal.Generations;
import io.topoplan.read.internal.facts.CpuFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.NumaFacts;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads hwloc's XML, versions 1 to 3. {@link HwlocDevices} reads the devices. */
final class HwlocReader {
  private final Facts facts;
  private final HwlocDevices devices;
  private final List<Element> nodes = new ArrayList<>();
  private final List<Element> oldDistances = new ArrayList<>();
  private final IntStream.Builder cpus = IntStream.builder();

  private HwlocReader(Element root) {
    facts = root.line.startFacts(Format.HWLOC);
    devices = new HwlocDevices(facts, root.get("version").startsWith("3."));
  }

  static Facts read(Element root) throws InputException {
    if (!root.get("version").matches("|[123]\\.\\d+")) {
      String version = SafeText.quote(root.get("version"));
      throw root.error("hwloc XML version " + version + " is not known; 1, 2 and 3 are");
    }
    if (root.children("object").isEmpty()) {
      throw root.error("hwloc's topology has no objects");
    }
    Element machine = root.children("object").get(0);
    HwlocReader reader = new HwlocReader(root);
    reader.visit(machine, machine);
    reader.readCpus(machine);
    if (reader.facts.cpus.kind == null) {
      reader.facts.cpus.kind = kindOf(root);
    }
    for (Element kind : root.children("cpukind")) {
      if ("IntelAtom".equals(info(kind, "CoreType"))) {
        reader.facts.cpus.efficiency = reader.facts.cpus.efficiency.union(kind.mask("cpuset"));
      }
    }
    reader.readNodes(machine);
    reader.devices.locate();
    HwlocDistances.read(root, reader.oldDistances, reader.nodes, reader.devices, reader.facts);
    if ("Synthetic".equals(info(machine, "Backend")) || "Synthetic".equals(info(root, "Backend"))) {
      reader.facts.assumptions.add(
          Assumption.of(
              Assumption.Fact.MEMORY,
              "hwloc made this topology up, and its memory with it.",
              "topoplan capture"));
    }
    String host = info(machine, "HostName");
    reader.facts.hostName = host != null ? host : info(root, "HostName");
    return reader.facts;
  }

  /** Returns the value of an object's {@code info} child of that name, or null. */
  static @Nullable String info(Element object, String name) {
    for (Element info : object.children("info")) {
      if (info.get("name").equals(name) && !info.get("value").isBlank()) {
        return info.get("value").strip();
      }
    }
    return null;
  }

  /** Returns the CPUs' kind, if this object has it: a package does, or else the machine. */
  private static @Nullable CpuKind kindOf(Element object) {
    UnaryOperator<String> text = name -> Strings.nullToEmpty(info(object, name));
    return Generations.ofCpu(
        text.apply("Architecture"),
        text.apply("CPUVendor"),
        Ints.tryParse(text.apply("CPUFamilyNumber")),
        Ints.tryParse(text.apply("CPUModelNumber")));
  }

  private void visit(Element object, Element parent) throws InputException {
    if (facts.cpus.kind == null) {
      facts.cpus.kind = kindOf(object);
    }
    switch (object.get("type")) {
      case "PU" -> {
        int cpu = object.line.wholeNumber("os_index", object.get("os_index"));
        cpus.add(object.line.cpuList("os_index", String.valueOf(cpu)).first());
      }
      case "Core" -> facts.cpus.cores.add(object.mask("cpuset"));
      case "Package", "Socket" -> facts.cpus.packages.add(object.mask("cpuset"));
      case "NUMANode" -> nodes.add(object);
      case "Cache", "L3Cache" -> {
        if (object.get("depth").equals("3") || object.get("type").equals("L3Cache")) {
          facts.cpus.l3Caches.add(object.mask("cpuset"));
        }
      }
      case "Bridge", "PCIDev" -> {
        devices.read(object, parent.mask("cpuset"));
        return;
      }
      default -> {}
    }
    oldDistances.addAll(object.children("distances"));
    for (Element child : object.children("object")) {
      visit(child, object.get("cpuset").isEmpty() ? parent : object);
    }
  }

  private void readCpus(Element machine) throws InputException {
    CpuFacts layout = facts.cpus;
    CpuSet listed = CpuSet.of(cpus.build().toArray());
    CpuSet existing = machine.mask("complete_cpuset");
    if (!machine.get("online_cpuset").isEmpty()) {
      layout.offline = existing.minus(machine.mask("online_cpuset"));
    }
    layout.online = listed.minus(layout.offline);
    if (layout.online.isEmpty()) {
      throw machine.error("hwloc's topology has no CPUs");
    }
    CpuSet missing = existing.minus(layout.online).minus(layout.offline);
    layout.complete = missing.isEmpty();
    if (!layout.complete) {
      facts.report(
          Diagnostic.Kind.PARTIAL_VIEW,
          "hwloc left out CPUs "
              + missing
              + ": they are offline, or it ran inside a cgroup without `--disallowed`.");
    }
    CpuSet allowed = machine.mask("allowed_cpuset");
    layout.allowed = allowed.isEmpty() ? null : allowed;
  }

  private void readNodes(Element machine) throws InputException {
    if (nodes.isEmpty()) {
      facts.numaNode(new NumaId(0)).cpus = facts.cpus.online;
      facts.numaNode(new NumaId(0)).memoryBytes = Longs.tryParse(machine.get("local_memory"));
    }
    List<NumaFacts> read = new ArrayList<>();
    for (Element element :
        nodes.stream().sorted(comparing(node -> !node.get("subtype").matches("|DRAM"))).toList()) {
      NumaFacts node = facts.numaNode(element.numaId("os_index"));
      node.line = element.line.number();
      node.cpus = element.mask("cpuset").intersection(facts.cpus.online);
      node.memoryBytes =
          Math.max(0, requireNonNullElse(Longs.tryParse(element.get("local_memory")), 0L));
      read.add(node);
    }
    // From version 2, a node of HBM, CXL or GPU memory repeats the CPUs that it is near. They
    // belong to the narrowest node that lists them, and to ordinary memory before any other.
    read.sort(comparingInt(node -> requireNonNull(node.cpus).size()));
    CpuSet owned = CpuSet.empty();
    for (NumaFacts node : read) {
      node.cpus = requireNonNull(node.cpus).minus(owned);
      owned = owned.union(node.cpus);
    }
  }
}
