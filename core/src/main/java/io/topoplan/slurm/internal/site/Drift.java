package io.topoplan.slurm.internal.site;

import com.google.common.base.Ascii;
import com.google.common.collect.Streams;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.internal.Plurals;
import io.topoplan.internal.SafeText;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SlurmConfig.Change;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * Compares the existing configuration with a generated one, host by host. Lines that the site wrote
 * may leave a fact out, and differ only where they contradict the hardware.
 */
public final class Drift {
  private static final List<String> DEVICE_KEYS = List.of("Type", "Cores", "Links");

  /** A GPU in gres.conf, with the line that lists it. */
  private record Device(String file, ConfigLine line) {}

  private final Site site;
  private final NodeFiles generated;
  private final Map<Change, List<String>> hostsByChange = new LinkedHashMap<>();

  private final Set<String> rebuilt = new TreeSet<>();

  /** Compares these hosts' existing lines with those in a generated nodes.conf and gres.conf. */
  public Drift(Site site, String nodes, String gres, Collection<String> hosts)
      throws InputException {
    this.site = site;
    this.generated = new NodeFiles(lines("nodes.conf", nodes), lines("gres.conf", gres));
    String nodesFile = site.nameFor("nodes.conf");
    for (String host : hosts) {
      compareNode(host).forEach(text -> add(nodesFile, text, host));
      compareGres(host).forEach(text -> add("gres.conf", text, host));
      NodeFiles existing = site.filesOf(host);
      if (existing.hosts().contains(host)
          && !shape(existing, host).equals(shape(generated, host))) {
        rebuilt.add(host);
      }
    }
  }

  /** Returns the changes. Hosts with the same change share one. */
  public List<Change> changes() {
    List<Change> changes = new ArrayList<>();
    hostsByChange.forEach(
        (change, own) ->
            changes.add(
                new Change(
                    change.file(),
                    (own.contains("") ? "" : HostList.collapse(own) + ": ") + change.text())));
    return changes;
  }

  /** Returns the existing hosts whose cores or GPUs change, which running jobs do not survive. */
  public Set<String> rebuiltHosts() {
    return rebuilt;
  }

  private static List<Object> shape(NodeFiles files, String host) {
    Optional<ConfigLine> node = files.nodeLine(host);
    return List.of(
        node.flatMap(NodeLines::sockets),
        node.flatMap(line -> line.get("CoresPerSocket")),
        node.flatMap(line -> line.get("ThreadsPerCore")),
        node.map(NodeLines::gpuCounts),
        devices(files.gresLines(host)).stream()
            .map(device -> List.of(device.file(), device.line().get("Cores")))
            .toList());
  }

  /** Parses a generated file, but for the site's includes, which cannot be followed from a text. */
  private static List<ConfigLine> lines(String name, String whole) throws InputException {
    String text = whole.replaceAll("(?im)^\\s*include\\s.*", "");
    return ConfigFile.read(Source.of(name, text)).lines();
  }

  private void add(String file, String text, String host) {
    hostsByChange
        .computeIfAbsent(new Change(file, SafeText.printable(text)), unused -> new ArrayList<>())
        .add(host);
  }

  private List<String> compareNode(String host) {
    ConfigLine before = site.filesOf(host).nodeLine(host).orElse(null);
    ConfigLine after = generated.nodeLine(host).orElse(null);
    if (before == null || after == null) {
      return host.isEmpty() ? List.of() : List.of("has no node line");
    }
    boolean lenient = site.own().hosts().contains(host);
    List<String> changes = new ArrayList<>();
    if (!lenient && site.awaitsInstallation()) {
      changes.add("its line is not installed: slurm.conf does not include this file");
    }
    contrast("Sockets", NodeLines.sockets(before), NodeLines.sockets(after), lenient)
        .ifPresent(changes::add);
    for (String key : List.of("CoresPerSocket", "ThreadsPerCore")) {
      contrast(key, before.get(key), after.get(key), lenient).ifPresent(changes::add);
    }
    Optional<Long> memory = NodeLines.number(before, "RealMemory");
    Optional<Long> fitting = NodeLines.number(after, "RealMemory");
    if (!lenient || memory.orElse(0L) > fitting.orElse(0L)) {
      contrast("RealMemory", memory, fitting, lenient).ifPresent(changes::add);
    }
    boolean untyped = lenient && NodeLines.gpuCounts(before).containsKey("");
    if (untyped
        ? NodeLines.gpuCount(before) != NodeLines.gpuCount(after)
        : !NodeLines.gpuCounts(before).equals(NodeLines.gpuCounts(after))) {
      contrast("Gres", before.get("Gres"), after.get("Gres"), false).ifPresent(changes::add);
    }
    return changes;
  }

  private List<String> compareGres(String host) {
    List<ConfigLine> before = site.filesOf(host).gresLines(host);
    List<ConfigLine> after = generated.gresLines(host);
    boolean lenient = site.own().hosts().contains(host);
    if (!detector(before).equals(detector(after))) {
      return lenient
          ? List.of()
          : contrast(
                  "AutoDetect", Optional.of(detector(before)), Optional.of(detector(after)), false)
              .stream()
              .toList();
    }
    List<Device> listed = devices(before);
    List<Device> found = devices(after);
    if (listed.size() != found.size()) {
      return List.of(
          "gres.conf lists %s, and the node has %s"
              .formatted(Plurals.count(listed.size(), "GPU"), found.size()));
    }
    List<String> changes = new ArrayList<>();
    for (int index = 0; index < found.size(); index++) {
      Device old = listed.get(index);
      Device now = found.get(index);
      String gpu = "for GPU " + index + ", ";
      contrast(gpu + "File", Optional.of(old.file()), Optional.of(now.file()), lenient)
          .ifPresent(changes::add);
      for (String key : DEVICE_KEYS) {
        if (!lenient || now.line().get(key).isPresent()) {
          contrast(gpu + key, old.line().get(key), now.line().get(key), lenient)
              .ifPresent(changes::add);
        }
      }
    }
    return changes;
  }

  private static String detector(List<ConfigLine> lines) {
    return Streams.findLast(lines.stream().flatMap(line -> line.get("AutoDetect").stream()))
        .map(Ascii::toLowerCase)
        .orElse("off");
  }

  private static List<Device> devices(List<ConfigLine> lines) {
    return lines.stream()
        .filter(line -> line.get("Name").filter("gpu"::equalsIgnoreCase).isPresent())
        .flatMap(
            line ->
                HostList.expand(line.get("File").orElse("")).stream()
                    .map(file -> new Device(file, line)))
        .toList();
  }

  private static <T> Optional<String> contrast(
      String what, Optional<T> before, Optional<T> after, boolean mayBeLeftOut) {
    return before.equals(after) || (mayBeLeftOut && before.isEmpty())
        ? Optional.empty()
        : Optional.of("%s is %s, and should be %s".formatted(what, spell(before), spell(after)));
  }

  private static String spell(Optional<?> value) {
    return value.map(String::valueOf).orElse("left out");
  }
}
