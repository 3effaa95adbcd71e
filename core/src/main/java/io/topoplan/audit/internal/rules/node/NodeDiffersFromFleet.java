package io.topoplan.audit.internal.rules.node;

import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Groups;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Connectivity;
import io.topoplan.model.internal.HardwareProfile;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;

/** A node is unlike nearly all the others that have the same model of GPU. */
public final class NodeDiffersFromFleet {
  private static final int MIN_NODES = 3;

  /** More than one node in so many is a second kind, and no accident. */
  private static final int RARE = 5;

  private NodeDiffersFromFleet() {}

  public static void check(Evidence evidence, Verdict verdict) {
    List<Hardware.Kind> fleet =
        evidence.hardware().kinds().stream().filter(kind -> !kind.hosts().isEmpty()).toList();
    if (!verdict.checks(fleet.stream().mapToInt(kind -> kind.hosts().size()).sum() >= MIN_NODES)) {
      return;
    }
    Topology commonest = commonest(fleet);
    compare(
        fleet,
        "kind of machine",
        kind -> Optional.of(family(kind.node(), commonest)),
        Level.NOTE,
        verdict);
    for (List<Hardware.Kind> family :
        Groups.by(fleet.stream(), kind -> family(kind.node(), commonest))) {
      Topology typical = commonest(family);
      Map<Hardware.Kind, HardwareProfile> profiles =
          Maps.toMap(family, kind -> HardwareProfile.of(kind.node(), typical));
      for (HardwareProfile.Aspect aspect : HardwareProfile.Aspect.values()) {
        compare(
            family,
            aspect.label(),
            kind -> requireNonNull(profiles.get(kind)).get(aspect),
            Level.WARNING,
            verdict);
      }
    }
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
                + each.gpus().stream()
                    .mapToInt(gpu -> Connectivity.linkCount(each, gpu.id()))
                    .max()
                    .orElse(0)
                + " links";
    Topology like =
        node.cpus().online().equals(commonest.cpus().online())
                || gpus.apply(node).equals(gpus.apply(commonest))
            ? commonest
            : node;
    return HardwareProfile.gpuModel(node)
        .or(() -> HardwareProfile.gpuModel(like))
        .orElse(gpus.apply(like) + " and " + like.cpus().online().size() + " CPUs");
  }

  /** An aspect that a node's sources do not show is empty, and is not compared. */
  private static void compare(
      List<Hardware.Kind> kinds,
      String name,
      Function<Hardware.Kind, Optional<String>> aspect,
      Level level,
      Verdict verdict) {
    Map<String, List<String>> hostsByValue = new TreeMap<>();
    for (Hardware.Kind kind : kinds) {
      aspect
          .apply(kind)
          .ifPresent(
              value ->
                  hostsByValue
                      .computeIfAbsent(value, unused -> new ArrayList<>())
                      .addAll(kind.hosts()));
    }
    int total = hostsByValue.values().stream().mapToInt(List::size).sum();
    Map.Entry<String, List<String>> usual =
        Iterables.find(hostsByValue.entrySet(), each -> 2 * each.getValue().size() > total, null);
    if (usual == null || total < MIN_NODES) {
      return;
    }
    String fix =
        Fix.of(
            "Compare its hardware and firmware settings with those of "
                + usual.getValue().get(0)
                + ". On each:",
            "topoplan show");
    String others = ", but " + usual.getKey() + " on " + usual.getValue().size() + " others";
    hostsByValue.forEach(
        (value, hosts) -> {
          if (!value.equals(usual.getKey()) && hosts.size() <= Math.max(1, total / RARE)) {
            List<Subject> odd = Subject.hosts(hosts);
            verdict
                .fire(level, "The node is unlike the rest of the fleet.", fix)
                .of(odd)
                .quoting(Subject.list(odd) + ", " + name + ": " + value + others);
          }
        });
  }
}
