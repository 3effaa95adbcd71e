package io.topoplan.audit.internal.rules.node;

import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Maps;
import com.google.common.collect.MultimapBuilder;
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
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Finds the nodes of a fleet that are missing from it, or odd by their {@link HardwareProfile}. */
public final class FleetRules {
  private static final int MIN_NODES = 3;

  /** A value on more than one node in this many is a second kind of node, not a fault. */
  private static final int RARE = 5;

  private FleetRules() {}

  /** Finds nodes whose sources cannot be used, and which no other rule has therefore seen. */
  public static void nodeUnreadable(Evidence evidence, Verdict verdict) {
    verdict.checks(evidence.hardware().kinds().stream().anyMatch(kind -> !kind.hosts().isEmpty()));
    for (Map.Entry<String, String> node : evidence.hardware().unreadable().entries()) {
      verdict
          .fire(
              "The node could not be read, so nothing on it was checked.",
              "See that the node is up and that nvidia-smi works there, then capture it again:",
              "topoplan capture --force --out DIR/")
          .of(Subject.host(node.getKey()))
          .quoting(node.getValue());
    }
  }

  /** Finds nodes that differ from nearly all others with the same GPU model. */
  public static void nodeDiffersFromFleet(Evidence evidence, Verdict verdict) {
    List<Hardware.Kind> fleet =
        evidence.hardware().kinds().stream().filter(kind -> !kind.hosts().isEmpty()).toList();
    if (!verdict.checks(fleet.stream().mapToInt(kind -> kind.hosts().size()).sum() >= MIN_NODES)) {
      return;
    }
    Topology commonest = commonest(fleet);
    Function<Hardware.Kind, String> familyOf = kind -> family(kind.node(), commonest);
    compare(fleet, "kind of machine", familyOf.andThen(Optional::of), Level.NOTE, verdict);
    for (List<Hardware.Kind> family : Groups.by(fleet.stream(), familyOf)) {
      Topology typical = commonest(family);
      Map<Hardware.Kind, HardwareProfile> profiles =
          Maps.toMap(family, kind -> HardwareProfile.of(kind.node(), typical));
      for (HardwareProfile.Aspect aspect : HardwareProfile.Aspect.values()) {
        Function<Hardware.Kind, Optional<String>> value =
            kind -> requireNonNull(profiles.get(kind)).get(aspect);
        compare(family, aspect.label(), value, Level.WARNING, verdict);
        findShortfalls(family, aspect, value, verdict);
      }
    }
  }

  private static Topology commonest(List<Hardware.Kind> kinds) {
    return Collections.max(kinds, comparingInt(kind -> kind.hosts().size())).node();
  }

  /**
   * Names a kind of machine by its GPU model. If that is unknown, a node differs from the commonest
   * only if both its CPUs and its GPUs do.
   */
  private static String family(Topology node, Topology commonest) {
    Topology typical =
        node.cpus().online().equals(commonest.cpus().online())
                || describeGpus(node).equals(describeGpus(commonest))
            ? commonest
            : node;
    return HardwareProfile.gpuModel(node)
        .or(() -> HardwareProfile.gpuModel(typical))
        .orElse(describeGpus(typical) + " and " + typical.cpus().online().size() + " CPUs");
  }

  private static String describeGpus(Topology node) {
    int links =
        node.gpuIds().stream().mapToInt(gpu -> Connectivity.linkCount(node, gpu)).max().orElse(0);
    return node.gpus().size() + " GPUs with " + links + " links";
  }

  /**
   * Fires for nodes that have a little less than others, however many they are. Half as much is
   * another kind of node.
   */
  private static void findShortfalls(
      List<Hardware.Kind> kinds,
      HardwareProfile.Aspect aspect,
      Function<Hardware.Kind, Optional<String>> value,
      Verdict verdict) {
    double least =
        switch (aspect) {
          case GPU_COUNT, NIC_COUNT -> 0.75;
          case MEMORY -> 0.85;
          default -> 1;
        };
    ListMultimap<Integer, String> hosts = MultimapBuilder.treeKeys().arrayListValues().build();
    for (Hardware.Kind kind : least < 1 ? kinds : List.<Hardware.Kind>of()) {
      value
          .apply(kind)
          .ifPresent(text -> hosts.putAll(Integer.valueOf(text.replace(" GiB", "")), kind.hosts()));
    }
    int most =
        hosts.keySet().stream()
            .filter(count -> hosts.get(count).size() > 1)
            .max(Integer::compare)
            .orElse(0);
    for (int count : hosts.keySet()) {
      // Boards come with six GPUs as well as eight.
      if (count < most
          && count >= least * most
          && !(aspect == HardwareProfile.Aspect.GPU_COUNT && count % 2 == 0)) {
        String unit = aspect == HardwareProfile.Aspect.MEMORY ? " GiB" : "";
        unlike(
            Level.WARNING,
            aspect.label(),
            count + unit,
            hosts.get(count),
            most + unit,
            hosts.get(most),
            verdict);
      }
    }
  }

  private static void unlike(
      Level level,
      String name,
      String value,
      List<String> odd,
      String usual,
      List<String> others,
      Verdict verdict) {
    String advice = "Compare its hardware and firmware settings with those of " + others.get(0);
    verdict
        .fire(
            level,
            "The node is unlike the rest of the fleet.",
            Fix.of(advice + ". On each:", "topoplan show"))
        .of(Subject.hosts(odd))
        .quoting(
            Subject.list(Subject.hosts(odd))
                + ", "
                + name
                + ": "
                + value
                + ", but "
                + usual
                + " on "
                + others.size()
                + " others");
  }

  /** Fires for rare values of an aspect, if most nodes agree. Unknown values are not compared. */
  private static void compare(
      List<Hardware.Kind> kinds,
      String name,
      Function<Hardware.Kind, Optional<String>> aspect,
      Level level,
      Verdict verdict) {
    ListMultimap<String, String> hostsByValue =
        MultimapBuilder.treeKeys().arrayListValues().build();
    for (Hardware.Kind kind : kinds) {
      aspect.apply(kind).ifPresent(value -> hostsByValue.putAll(value, kind.hosts()));
    }
    int total = hostsByValue.size();
    String usual =
        Iterables.find(
            hostsByValue.keySet(), key -> 2 * hostsByValue.get(key).size() > total, null);
    if (usual == null || total < MIN_NODES) {
      return;
    }
    for (String value : hostsByValue.keySet()) {
      List<String> odd = hostsByValue.get(value);
      if (!value.equals(usual) && odd.size() <= Math.max(1, total / RARE)) {
        unlike(level, name, value, odd, usual, hostsByValue.get(usual), verdict);
      }
    }
  }
}
