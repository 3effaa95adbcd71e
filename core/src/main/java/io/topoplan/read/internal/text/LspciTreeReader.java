package io.topoplan.read.internal.text;

import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Strings;
import io.topoplan.input.InputException;
import io.topoplan.internal.Limits;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.Generations;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.GpuField;
import io.topoplan.read.internal.facts.PciIds;
import io.topoplan.read.internal.facts.PciRoute;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads {@code lspci -tv}. It shows no classes, so GPUs and NICs are known by their names. A device
 * is below each bridge whose range of buses holds its own, which holds after grep too.
 */
final class LspciTreeReader {
  private static final String NUMBER = "(\\p{XDigit}{2})";

  /** A root bus, or a function with the buses behind it if it is a bridge. */
  private static final Pattern TOKEN =
      Pattern.compile(
          "(?<=-)\\[(\\p{XDigit}{4,8}):"
              + NUMBER
              + "]|(?<=-)"
              + NUMBER
              + "\\.([0-7])(?:-\\[(?:\\p{XDigit}{4}:)?"
              + NUMBER
              + "(?:-"
              + NUMBER
              + ")?])?");

  private static final Pattern TREE_LINE =
      Pattern.compile(
          "([-+|\\\\ ]*+(?<=-)[\\[\\p{XDigit}][-+\\\\\\[\\]:.\\p{XDigit}]*+)(?: ++(.*))?");
  private static final Pattern DEVICE_ID =
      Pattern.compile("(?:Device |\\[\\p{XDigit}{4}:)(\\p{XDigit}{4})\\b");
  private static final Pattern MODEL = Pattern.compile(".*?\\[((?!AMD|\\p{XDigit}{4}:)[^]]++)].*");
  private static final Pattern NOT_GPU =
      Pattern.compile("(?i)audio|usb|switch|bridge|port of|22a3");
  private static final Pattern RDMA_NIC =
      Pattern.compile("ConnectX|BlueField.*network|Elastic Fabric|Omni-Path|Cassini|InfiniBand");
  private static final Pattern OTHER_NIC =
      Pattern.compile("Ethernet|Network (?:Connection|Adapter)|network device");

  /** A range of buses, whose functions are drawn from a column on. */
  private record Buses(int domain, int first, int last, int column) {}

  private record Endpoint(Line line, Buses behind, int device, int number, String name) {}

  private final List<Buses> roots = new ArrayList<>();
  private final Set<Buses> bridges = new LinkedHashSet<>();
  private final Deque<Buses> open = new ArrayDeque<>();
  private final List<Endpoint> functions = new ArrayList<>();
  private int domain;

  private LspciTreeReader() {}

  static List<Facts> read(PastedText text) throws InputException {
    LspciTreeReader reader = new LspciTreeReader();
    Line headless = null;
    for (int i = 0; i < text.lines().size(); i++) {
      Line line = text.lines().get(i);
      Matcher parts =
          line.text().contains("-") && "-+|\\".indexOf(line.text().charAt(0)) >= 0
              ? TREE_LINE.matcher(text.original(i).stripTrailing())
              : null;
      if (parts != null && parts.matches()) {
        reader.readLine(line, parts.group(1), Strings.nullToEmpty(parts.group(2)));
        headless = headless == null && reader.roots.isEmpty() ? line : headless;
      }
    }
    if (reader.functions.isEmpty()) {
      return List.of();
    }
    if (headless != null) {
      text.notice(headless, "lspci's tree lacks its start, so GPUs and NICs may be missing");
    }
    return List.of(reader.facts());
  }

  private void readLine(Line line, String drawing, String name) throws InputException {
    boolean isFirst = true;
    for (Matcher token = TOKEN.matcher(drawing); token.find(); isFirst = false) {
      if (token.group(1) != null) {
        domain = Integer.parseUnsignedInt(token.group(1), 16);
        open.clear();
        open.push(new Buses(domain, PciIds.hex(token.group(2)), 0xff, token.end()));
        roots.add(open.getFirst());
        continue;
      }
      int device = PciIds.hex(token.group(3));
      int number = PciIds.hex(token.group(4));
      Endpoint previous = functions.isEmpty() ? null : functions.get(functions.size() - 1);
      // A card's further functions need no column, which a paste may have lost.
      boolean continues =
          previous != null
              && previous.device == device
              && previous.number < number
              && previous.behind.equals(open.peek());
      while (isFirst && !continues && open.size() > 1 && open.getFirst().column > token.start()) {
        open.pop();
      }
      if (token.group(5) != null) {
        open.push(
            new Buses(
                domain,
                PciIds.hex(token.group(5)),
                PciIds.hex(requireNonNullElse(token.group(6), token.group(5))),
                token.end()));
        bridges.add(new Buses(domain, open.getFirst().first, open.getFirst().last, 0));
      } else if (!open.isEmpty() && !name.isEmpty()) {
        functions.add(new Endpoint(line, open.getFirst(), device, number, name));
      }
      if (bridges.size() + roots.size() > Limits.NICS * 16) {
        throw line.error("the tree has more than the limit of " + Limits.NICS * 16 + " bridges");
      }
    }
  }

  private Facts facts() throws InputException {
    Facts facts = functions.get(0).line.startFacts(Format.LSPCI_TREE);
    for (Endpoint function : functions) {
      DeviceFacts device = add(facts, function);
      if (device != null) {
        Buses bus = function.behind;
        device.pci =
            function.line.pciAddress(
                "%04x:%02x:%02x.%x"
                    .formatted(bus.domain, bus.first, function.device, function.number));
        device.route = route(bus);
      }
    }
    return facts;
  }

  private static @Nullable DeviceFacts add(Facts facts, Endpoint function) throws InputException {
    String name = function.name;
    Vendor vendor =
        name.startsWith("NVIDIA") ? Vendor.NVIDIA : name.contains("[AMD/ATI]") ? Vendor.AMD : null;
    if (vendor != null && function.number == 0 && !NOT_GPU.matcher(name).find()) {
      Matcher id = DEVICE_ID.matcher(name);
      GpuGeneration generation =
          id.find() ? Generations.ofPciDevice(vendor, PciIds.hex(id.group(1))) : null;
      if (generation != null || !name.contains("Device ")) {
        DeviceFacts gpu = facts.addGpu(vendor, function.line.number());
        Matcher model = MODEL.matcher(name);
        gpu.set(GpuField.MODEL, model.matches() ? model.group(1) : null);
        gpu.set(GpuField.GENERATION, generation);
        return gpu;
      }
    }
    boolean rdma = RDMA_NIC.matcher(name).find() && !name.contains("Bridge");
    if (!rdma && !OTHER_NIC.matcher(name).find()) {
      return null;
    }
    DeviceFacts nic = facts.addNic(function.line.number());
    nic.rdma = rdma;
    nic.virtualFunction = name.contains("Virtual Function");
    return nic;
  }

  private @Nullable PciRoute route(Buses bus) {
    Predicate<Buses> holds =
        range -> range.domain == bus.domain && range.first <= bus.first && bus.first <= range.last;
    List<PciRoute.Switch> above =
        bridges.stream()
            .filter(holds)
            .sorted(comparingInt(Buses::first))
            .map(bridge -> new PciRoute.Switch(bridge.domain + ":" + bridge.first, null))
            .toList();
    return roots.stream()
        .filter(holds)
        .max(comparingInt(Buses::first))
        .map(root -> PciRoute.throughBridges(root.domain + ":" + root.first, above))
        .orElse(null);
  }
}
