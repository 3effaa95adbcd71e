package io.topoplan.audit.internal.evidence;

import static java.util.stream.Collectors.toSet;

import com.google.common.base.Ascii;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.MultimapBuilder;
import io.topoplan.input.InputException;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.HostKind;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.HostList;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Slurm's configuration, node by node. Hosts that share all their lines and their hardware are one.
 */
public final class SlurmSite {
  private static final String NAMELESS = "";

  public final List<ConfiguredNode> nodes = new ArrayList<>();
  private final Map<String, ConfiguredNode> byHost = new HashMap<>();
  private final Inputs inputs;

  SlurmSite(Inputs inputs, Hardware hardware) throws InputException {
    this.inputs = inputs;
    checkNoGresLines();
    Map<String, ConfigLine> nodeLines = new LinkedHashMap<>();
    lines().forEach(line -> hosts(line).forEach(host -> nodeLines.put(host, line)));
    List<ConfigLine> gres = inputs.gresConf == null ? List.of() : inputs.gresConf.lines();
    ListMultimap<String, ConfigLine> named =
        MultimapBuilder.linkedHashKeys().arrayListValues().build();
    gres.forEach(line -> hosts(line).forEach(host -> named.put(host, line)));
    List<ConfigLine> forAll = gres.stream().filter(line -> line.get("NodeName").isEmpty()).toList();
    Set<String> hosts =
        new LinkedHashSet<>(nodeLines.isEmpty() ? named.keySet() : nodeLines.keySet());
    if (hosts.isEmpty() && !forAll.isEmpty()) {
      hosts.add(NAMELESS);
    }
    record Lines(Optional<ConfigLine> node, List<ConfigLine> gres, Optional<HostKind> kind) {}

    Map<Lines, ConfiguredNode> distinct = new HashMap<>();
    boolean byName = hosts.stream().anyMatch(hardware::knows);
    Function<String, Optional<Topology>> nodeOf = hardware.among(hosts);
    for (String host : hosts) {
      Optional<Topology> node = byName ? nodeOf.apply(host) : Optional.empty();
      Lines key =
          new Lines(
              Optional.ofNullable(nodeLines.get(host)), named.get(host), node.map(HostKind::of));
      ConfiguredNode configured = distinct.get(key);
      if (configured == null) {
        configured =
            new ConfiguredNode(
                key.node(), Stream.concat(forAll.stream(), key.gres().stream()).toList(), node);
        distinct.put(key, configured);
        nodes.add(configured);
      }
      configured.hosts.add(host);
      byHost.put(host, configured);
    }
    if (!byName) {
      hardware.node.ifPresent(this::assumeLike);
    }
    if (named.isEmpty()) {
      keepGresConfToItsKind();
    }
  }

  /** Swapped files would otherwise pass, since neither has anything that its rules look at. */
  private void checkNoGresLines() throws InputException {
    ConfigLine stray =
        lines().filter(line -> line.get("Name").isPresent()).findFirst().orElse(null);
    if (stray != null) {
      throw new InputException(
          stray.source(),
          stray.number(),
          "was given as slurm.conf, but Name= is a key of gres.conf");
    }
  }

  /**
   * A gres.conf that names no host is often one node's own, and other kinds of node have theirs.
   */
  private void keepGresConfToItsKind() {
    List<ConfiguredNode> withLines =
        nodes.stream().filter(node -> !node.gpuLines.isEmpty()).toList();
    Predicate<ConfiguredNode> fits =
        node ->
            node.gpuLines.stream().mapToInt(GresLine::count).sum()
                    == node.declaredGpus.values().stream().mapToInt(Integer::intValue).sum()
                && node.gpuLines.stream()
                    .allMatch(
                        line ->
                            node.declaredGpus.containsKey("")
                                || node.declaredGpus.containsKey(line.type()));
    Predicate<ConfiguredNode> isOwner =
        withLines.stream().anyMatch(node -> node.hardware.isPresent())
            ? node -> node.hardware.isPresent()
            : fits;
    Set<List<Object>> kinds =
        withLines.stream().filter(isOwner).map(ConfiguredNode::kind).collect(toSet());
    for (ConfiguredNode node : withLines) {
      if (!kinds.isEmpty() && !kinds.contains(node.kind())) {
        node.gpuLines.clear();
        node.hasOtherGresConf = true;
      }
    }
  }

  /** Returns whether slurm.conf is all there, so that what it does not set is unset. */
  public boolean isWhole() {
    return Stream.of("TaskPlugin", "SlurmctldHost", "ControlMachine", "ClusterName", "SelectType")
        .anyMatch(key -> setting(key).isPresent());
  }

  /**
   * A node that no line names can only be judged if the lines describe just one kind of GPU node.
   */
  private void assumeLike(Topology node) {
    List<ConfiguredNode> withGpus =
        nodes.size() == 1 ? nodes : nodes.stream().filter(ConfiguredNode::hasGpus).toList();
    if (withGpus.stream().map(ConfiguredNode::kind).distinct().count() == 1) {
      withGpus.forEach(each -> each.hardware = Optional.of(node));
    }
  }

  private static List<String> hosts(ConfigLine line) {
    return HostList.expand(line.get("NodeName").orElse(""));
  }

  public Stream<ConfigLine> lines() {
    return inputs.slurmConf.stream().flatMap(file -> file.lines().stream());
  }

  public Optional<String> setting(String key) {
    return inputs.slurmConf.stream()
        .flatMap(file -> file.setting(key).stream())
        .reduce((earlier, later) -> later);
  }

  public Optional<ConfiguredNode> of(String host) {
    return Optional.ofNullable(byHost.getOrDefault(host, byHost.get(NAMELESS)));
  }

  /** Returns whether Slurm is told to call NUMA nodes or L3 caches sockets. */
  public boolean splitsSockets(ConfiguredNode node) {
    return Stream.concat(
            setting("SlurmdParameters").stream(),
            node.line.flatMap(line -> line.get("Parameters")).stream())
        .anyMatch(parameters -> Ascii.toLowerCase(parameters).contains("_as_socket"));
  }
}
