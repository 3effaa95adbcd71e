package io.topoplan.audit.internal.join;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.MultimapBuilder;
import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.GresLine;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.source.slurm.NodeConfigReader;
import io.topoplan.input.InputException;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.HostKind;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.HostList;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Groups the hosts in Slurm's files by their lines, and matches each group to its hardware. */
final class ConfigMatcher {
  /** Hosts with the same lines and the same hardware form one group. */
  private record Key(Optional<ConfigLine> line, List<ConfigLine> gres, Optional<HostKind> kind) {}

  private ConfigMatcher() {}

  static List<ConfiguredNode> nodes(Inputs inputs, Hardware hardware) throws InputException {
    Map<String, ConfigLine> nodeLines = nodeLines(inputs.slurmConf);
    List<ConfigLine> gres = inputs.gresConf.map(ConfigFile::lines).orElse(List.of());
    ListMultimap<String, ConfigLine> named =
        MultimapBuilder.linkedHashKeys().arrayListValues().build();
    gres.forEach(line -> hosts(line).forEach(host -> named.put(host, line)));
    List<ConfigLine> forAll = gres.stream().filter(line -> line.get("NodeName").isEmpty()).toList();
    Set<String> hosts = nodeLines.isEmpty() ? named.keySet() : nodeLines.keySet();

    Map<Key, List<String>> groups = new LinkedHashMap<>();
    for (String host : hosts) {
      Optional<HostKind> kind = hardware.named(host).map(HostKind::of);
      Key key = new Key(Optional.ofNullable(nodeLines.get(host)), named.get(host), kind);
      groups.computeIfAbsent(key, unused -> new ArrayList<>()).add(host);
    }
    if (hosts.isEmpty() && !forAll.isEmpty()) {
      groups.put(new Key(Optional.empty(), List.of(), Optional.empty()), List.of());
    }
    List<ConfiguredNode> nodes = new ArrayList<>();
    for (Map.Entry<Key, List<String>> group : groups.entrySet()) {
      Key key = group.getKey();
      List<ConfigLine> lines = Stream.concat(forAll.stream(), key.gres().stream()).toList();
      nodes.add(
          NodeConfigReader.read(group.getValue(), key.line(), lines)
              .withHardware(key.kind().map(HostKind::node)));
    }
    if (hosts.stream().noneMatch(hardware::knows)) {
      assumeHardware(nodes, hardware.node());
    }
    if (named.isEmpty()) {
      limitGresConfToItsKind(nodes);
    } else if (forAll.isEmpty()) {
      limitToNamedKind(nodes);
    }
    return List.copyOf(nodes);
  }

  /** Returns each host's line. A gres.conf given as slurm.conf is refused, or it would pass. */
  private static Map<String, ConfigLine> nodeLines(List<ConfigFile> files) throws InputException {
    Map<String, ConfigLine> byHost = new LinkedHashMap<>();
    for (ConfigLine line : files.stream().flatMap(file -> file.lines().stream()).toList()) {
      if (line.get("Name").isPresent()) {
        String problem = "was given as slurm.conf, but Name= is a key of gres.conf";
        throw new InputException(line.source(), line.number(), problem);
      }
      hosts(line).forEach(host -> byHost.put(host, line));
    }
    return byHost;
  }

  /** Applies a node that no line names to all GPU nodes, if they are all declared alike. */
  private static void assumeHardware(List<ConfiguredNode> nodes, Optional<Topology> hardware) {
    Predicate<ConfiguredNode> applies = node -> nodes.size() == 1 || node.hasGpus();
    if (nodes.stream().filter(applies).map(ConfigMatcher::kind).distinct().count() == 1) {
      nodes.replaceAll(node -> applies.test(node) ? node.withHardware(hardware) : node);
    }
  }

  /**
   * Takes gres.conf away from the kinds of node that it was not written for. A file that names no
   * host is often one node's own copy.
   */
  private static void limitGresConfToItsKind(List<ConfiguredNode> nodes) {
    List<ConfiguredNode> withLines =
        nodes.stream().filter(node -> !node.gpuLines().isEmpty()).toList();
    boolean anyHardware = withLines.stream().anyMatch(node -> node.hardware().isPresent());
    Set<List<Object>> owners =
        withLines.stream()
            .filter(node -> anyHardware ? node.hardware().isPresent() : agreesWithGresConf(node))
            .map(ConfigMatcher::kind)
            .collect(toSet());
    if (!owners.isEmpty()) {
      nodes.replaceAll(
          node ->
              node.gpuLines().isEmpty() || owners.contains(kind(node))
                  ? node
                  : node.withOtherGresConf());
    }
  }

  /** A file that names the hosts of just one kind is often that kind's own, too. */
  private static void limitToNamedKind(List<ConfiguredNode> nodes) {
    Predicate<ConfiguredNode> isNamed = node -> !node.gpuLines().isEmpty() || node.autoDetects();
    Set<List<Object>> owners =
        nodes.stream().filter(isNamed).map(ConfigMatcher::kind).collect(toSet());
    if (owners.size() == 1) {
      nodes.replaceAll(
          node -> !node.hasGpus() || owners.contains(kind(node)) ? node : node.withOtherGresConf());
    }
  }

  private static boolean agreesWithGresConf(ConfiguredNode node) {
    Set<Optional<String>> types = node.declaredGpus().keySet();
    return node.listedCount() == node.declaredCount()
        && (types.contains(Optional.empty())
            || node.gpuLines().stream().map(GresLine::type).allMatch(types::contains));
  }

  private static List<Object> kind(ConfiguredNode node) {
    return List.of(node.layout(), node.declaredGpus());
  }

  private static List<String> hosts(ConfigLine line) {
    return HostList.expand(line.get("NodeName").orElse(""));
  }
}
