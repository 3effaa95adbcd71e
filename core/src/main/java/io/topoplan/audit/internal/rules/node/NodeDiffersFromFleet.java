package io.topoplan.audit.internal.rules.node;

import static java.util.Comparator.comparingInt;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.topoplan.audit.Level;
import io.topoplan.audit.internal.evidence.Evidence;
import io.topoplan.audit.internal.evidence.Hardware;
import io.topoplan.audit.internal.evidence.NicChoice;
import io.topoplan.audit.internal.evidence.Subject;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.internal.Plurals;
import io.topoplan.model.Gpu;
import io.topoplan.model.Link;
import io.topoplan.model.NumaId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Cpus;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/** A node is unlike nearly all the others that have the same model of GPU. */
public final class NodeDiffersFromFleet {
  private static final int MIN_NODES = 3;

  /** More than one node in so many is a second kind, and no accident. */
  private static final int RARE = 5;

  private static final double SAME_MEMORY = 0.03;

  private NodeDiffersFromFleet() {}

  public static void check(Evidence evidence, Verdict verdict) {
    List<Hardware.Kind> fleet =
        evidence.hardware.kinds.stream().filter(kind -> !kind.hosts().isEmpty()).toList();
    if (!verdict.checks(hosts(fleet) >= MIN_NODES)) {
      return;
    }
    Topology commonest = commonest(fleet);
    compare(fleet, "kind of machine", node -> family(node, commonest), Level.NOTE, verdict);
    for (List<Hardware.Kind> family :
        fleet.stream()
            .collect(
                groupingBy(
                    kind -> family(kind.node(), commonest),
                    LinkedHashMap::new,
                    Collectors.toList()))
            .values()) {
      aspects(commonest(family).memoryBytes().orElse(0L))
          .forEach((name, aspect) -> compare(family, name, aspect, Level.WARNING, verdict));
    }
  }

  private static Map<String, Function<Topology, String>> aspects(long usual) {
    Map<String, Function<Topology, String>> aspects = new LinkedHashMap<>();
    aspects.put(
        "number of GPUs", node -> String.valueOf(node.gpus().stream().filter(Gpu::usable).count()));
    aspects.put(
        "NVLinks of each GPU",
        node -> Hardware.showsLinks(node) ? each(node, gpu -> Optional.of(links(node, gpu))) : "");
    aspects.put(
        "NUMA node of each GPU", node -> each(node, gpu -> gpu.numaNode().map(NumaId::index)));
    aspects.put(
        "PCIe lanes of each GPU",
        node ->
            each(
                node,
                gpu ->
                    gpu.pcieLink()
                        .map(link -> "gen" + link.generation() + "x" + link.activeLanes())));
    aspects.put(
        "VBIOS",
        node ->
            node.gpus().stream()
                .flatMap(gpu -> gpu.vbios().stream())
                .distinct()
                .sorted()
                .collect(joining(",")));
    aspects.put(
        "CPUs",
        node ->
            node.cpus().complete()
                ? node.cpus().online().size()
                    + " in "
                    + Plurals.count(Cpus.ofEach(node.numaNodes()).size(), "NUMA node")
                : "");
    aspects.put(
        "memory",
        node ->
            node.memoryBytes()
                .map(
                    bytes ->
                        ((Math.abs(bytes - usual) <= SAME_MEMORY * usual ? usual : bytes) >> 30)
                            + " GiB")
                .orElse(""));
    aspects.put(
        "number of NICs that are up",
        node ->
            String.valueOf(
                node.nics().stream()
                    .filter(nic -> nic.rdma() && !nic.virtualFunction() && !nic.down())
                    .count()));
    aspects.put(
        "port rates in Gb/s",
        node ->
            NicChoice.activePorts(node)
                .flatMap(port -> port.gigabitsPerSecond().stream())
                .map(Math::round)
                .distinct()
                .sorted()
                .map(String::valueOf)
                .collect(joining(",")));
    return aspects;
  }

  private static Topology commonest(List<Hardware.Kind> kinds) {
    return Collections.max(kinds, comparingInt(kind -> kind.hosts().size())).node();
  }

  /** With no model known, a node is of another kind only if both its CPUs and its GPUs differ. */
  private static String family(Topology node, Topology commonest) {
    Function<Topology, String> gpus =
        each ->
            each.gpus().size()
                + " GPUs with "
                + each.gpus().stream().mapToInt(gpu -> links(each, gpu)).max().orElse(0)
                + " links";
    Topology like =
        node.cpus().online().equals(commonest.cpus().online())
                || gpus.apply(node).equals(gpus.apply(commonest))
            ? commonest
            : node;
    return model(node)
        .or(() -> model(like))
        .orElse(gpus.apply(like) + " and " + like.cpus().online().size() + " CPUs");
  }

  private static Optional<String> model(Topology node) {
    return node.gpus().stream().flatMap(gpu -> gpu.model().stream()).findFirst();
  }

  private static int links(Topology node, Gpu gpu) {
    return node.links().stream()
        .filter(
            link ->
                link.kind().isFabric() && (link.a().equals(gpu.id()) || link.b().equals(gpu.id())))
        .mapToInt(Link::count)
        .sum();
  }

  private static String each(Topology node, Function<Gpu, Optional<?>> fact) {
    return node.gpus().stream()
        .flatMap(gpu -> fact.apply(gpu).stream())
        .map(String::valueOf)
        .collect(joining(","));
  }

  private static int hosts(List<Hardware.Kind> kinds) {
    return kinds.stream().mapToInt(kind -> kind.hosts().size()).sum();
  }

  /** An aspect that a node's sources do not show is empty, and is not compared. */
  private static void compare(
      List<Hardware.Kind> kinds,
      String name,
      Function<Topology, String> aspect,
      Level level,
      Verdict verdict) {
    Map<String, List<Hardware.Kind>> byValue =
        kinds.stream()
            .collect(
                groupingBy(kind -> aspect.apply(kind.node()), TreeMap::new, Collectors.toList()));
    byValue.remove("");
    int total = byValue.values().stream().mapToInt(NodeDiffersFromFleet::hosts).sum();
    byValue.entrySet().stream()
        .filter(usual -> total >= MIN_NODES && 2 * hosts(usual.getValue()) > total)
        .forEach(
            usual ->
                byValue.forEach(
                    (value, odd) -> {
                      if (!value.equals(usual.getKey())
                          && hosts(odd) <= Math.max(1, total / RARE)) {
                        List<String> names =
                            odd.stream().flatMap(kind -> kind.hosts().stream()).toList();
                        verdict
                            .fire(
                                level,
                                "The node is unlike the rest of the fleet.",
                                Fix.of(
                                    "Compare its hardware and firmware settings with those of "
                                        + usual.getValue().get(0).hosts().get(0)
                                        + ". On each:",
                                    "topoplan show"))
                            .of(Subject.hosts(names))
                            .quoting(
                                Subject.list(Subject.hosts(names))
                                    + ", "
                                    + name
                                    + ": "
                                    + value
                                    + ", but "
                                    + usual.getKey()
                                    + " on "
                                    + hosts(usual.getValue())
                                    + " others");
                      }
                    }));
  }
}
