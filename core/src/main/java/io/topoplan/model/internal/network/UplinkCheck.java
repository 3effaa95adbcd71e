package io.topoplan.model.internal.network;

import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ImmutableMultiset;
import com.google.common.collect.LinkedHashMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Multiset;
import com.google.common.collect.Multisets;
import io.topoplan.internal.Plurals;
import io.topoplan.model.Cabling;
import io.topoplan.model.Cabling.HostCable;
import io.topoplan.model.Cabling.SwitchCable;
import io.topoplan.model.Cabling.SwitchPort;
import io.topoplan.model.Network.Switch;
import io.topoplan.model.internal.HostNames;
import io.topoplan.model.internal.RangeList;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Finds switches with fewer uplinks than those beside them, or other ones. A pulled cable looks
 * like an unused port, so only that comparison shows it.
 */
final class UplinkCheck {
  private final NetworkLayout layout;
  private final Cabling cabling;
  private final Map<Switch, Multiset<Switch>> parents = new LinkedHashMap<>();
  private final List<CablingFault> faults = new ArrayList<>();

  UplinkCheck(NetworkLayout layout, Cabling cabling) {
    this.layout = layout;
    this.cabling = cabling;
  }

  List<CablingFault> faults() {
    Set<Switch> storage = Set.copyOf(layout.storageLeaves());
    for (Switch device : cabling.switches().keySet()) {
      if (!storage.contains(device)
          && !layout.parents(device).isEmpty()
          && layout.downlinkRate(device) > 0) {
        parents.put(device, ImmutableMultiset.copyOf(layout.parents(device)));
      }
    }
    for (List<Switch> siblings : Majority.clusters(parents)) {
      for (Collection<Switch> alike : Multimaps.index(siblings, this::kind).asMap().values()) {
        compare(alike, alike.size() > 1 ? alike : siblings);
      }
    }
    findSideways();
    faults.sort(comparing(fault -> fault.switches().get(0).name(), HostNames.ORDER));
    return faults;
  }

  private Multiset<Switch> parentsOf(Switch device) {
    return requireNonNull(parents.get(device));
  }

  /** Leaves for login or CPU nodes have fewer uplinks than those for GPU nodes, on purpose. */
  private String kind(Switch device) {
    return layout
        .groupOf(device)
        .map(
            group ->
                layout.hostCables(group.hosts().get(0)).size() > 2 || group.leaves().size() > 1
                    ? "several ports"
                    : Majority.commonest(group.hosts().stream().map(HostNames::stem)).orElseThrow())
        .orElse("");
  }

  /** A switch that is the only one of its kind can be judged only if it is nearly like the rest. */
  private void compare(Collection<Switch> judged, Collection<Switch> peers) {
    List<Multiset<Switch>> all = peers.stream().map(this::parentsOf).toList();
    Multiset<Switch> usual = LinkedHashMultiset.create();
    all.stream()
        .flatMap(each -> each.elementSet().stream())
        .distinct()
        .forEach(
            parent ->
                usual.add(
                    parent,
                    Majority.commonest(all.stream().map(each -> each.count(parent)))
                        .orElseThrow()));
    Switch model =
        Collections.min(
            peers, comparingInt(device -> Multisets.difference(usual, parentsOf(device)).size()));
    boolean isUniform = 4 * Collections.frequency(all, usual) >= 3 * all.size();
    for (Switch device : judged) {
      Multiset<Switch> own = parentsOf(device);
      if (own.size() < usual.size()
          && (judged.size() > 1 || 4 * own.size() >= 3 * usual.size())
          && !isSmallerByDesign(device, own, model, usual)) {
        faults.add(fault(device, Multisets.difference(usual, own), model, usual.size()));
      } else if (own.size() == usual.size() && !own.equals(usual) && isUniform) {
        faults.add(
            toWrongParent(
                device, Multisets.difference(own, usual), Multisets.difference(usual, own)));
      }
    }
  }

  private CablingFault toWrongParent(
      Switch device, Multiset<Switch> extra, Multiset<Switch> lacking) {
    Function<Multiset<Switch>, String> words =
        some ->
            some.elementSet().stream()
                .map(parent -> some.count(parent) + " to " + parent.name())
                .collect(joining(", "));
    List<SwitchCable> suspects =
        layout.uplinks(device).stream()
            .filter(cable -> extra.contains(cable.other().device()))
            .toList();
    return misplaced(
        device,
        "Unlike the switches beside it, %s has uplinks too many (%s) and too few (%s)."
            .formatted(device.name(), words.apply(extra), words.apply(lacking)),
        "Of the cables in its ports %s, move the far end of %s to %s."
            .formatted(
                RangeList.of(suspects.stream().mapToInt(cable -> cable.one().number())),
                extra.size() == 1 ? "one" : extra.size(),
                lacking.elementSet().stream().map(Switch::name).collect(joining(" and "))),
        suspects);
  }

  /** Finds the odd cable between two switches of one level of a tree. Many of them are a design. */
  private void findSideways() {
    Predicate<Switch> isInTree =
        device -> layout.level(device) > 1 || !layout.parents(device).isEmpty();
    List<SwitchCable> sideways =
        cabling.switchCables().stream()
            .filter(
                cable -> layout.level(cable.one().device()) == layout.level(cable.other().device()))
            .filter(
                cable ->
                    isInTree.test(cable.one().device()) && isInTree.test(cable.other().device()))
            .toList();
    if (sideways.size() <= Math.max(2, cabling.switches().size() / 10)) {
      sideways.forEach(
          cable ->
              faults.add(
                  misplaced(
                      cable.one().device(),
                      "The cable from "
                          + cable.one()
                          + " to "
                          + cable.other()
                          + " joins two switches of one level.",
                      "Move it to where an uplink is missing, or take it out: it can upset fat-tree"
                          + " routing.",
                      List.of(cable))));
    }
  }

  private CablingFault misplaced(Switch device, String text, String fix, List<SwitchCable> cables) {
    return new CablingFault(
        CablingFault.Kind.UPLINK_MISPLACED,
        true,
        Optional.empty(),
        List.of(device),
        text,
        fix,
        Lists.transform(cables, cable -> CablingFault.quote(cabling, cable)));
  }

  /**
   * A leaf for a few hosts may have as few uplinks: at most half, or equally many to each spine.
   */
  private boolean isSmallerByDesign(
      Switch device, Multiset<Switch> own, Switch model, Multiset<Switch> usual) {
    boolean isEven =
        own.elementSet().equals(usual.elementSet())
            && own.stream().map(own::count).distinct().count() == 1;
    double load = layout.downlinkRate(device) / layout.downlinkRate(model);
    return (isEven || 2 * own.size() <= usual.size()) && load * usual.size() <= own.size();
  }

  private CablingFault fault(Switch device, Multiset<Switch> lacking, Switch model, int usual) {
    Set<Integer> used =
        Stream.concat(
                layout.switchCables(device).stream().map(SwitchCable::one),
                layout.hostCables(device).stream().map(HostCable::end))
            .map(SwitchPort::number)
            .collect(toSet());
    StringJoiner clauses = new StringJoiner("; ");
    for (Switch parent : lacking.elementSet()) {
      List<Integer> free =
          layout.uplinks(model).stream()
              .filter(
                  cable ->
                      cable.other().device().equals(parent) && !used.contains(cable.one().number()))
              .map(cable -> cable.one().number())
              .toList();
      boolean tells = free.size() == lacking.count(parent);
      clauses.add(
          lacking.count(parent)
              + " to "
              + parent.name()
              + (tells
                  ? ", probably from port "
                      + RangeList.of(free.stream().mapToInt(Integer::intValue))
                  : ""));
    }
    return new CablingFault(
        CablingFault.Kind.UPLINKS_MISSING,
        false,
        Optional.empty(),
        List.of(device),
        "%s has %s where the switches beside it have %s. It lacks %s."
            .formatted(
                device.name(),
                Plurals.count(layout.parents(device).size(), "uplink"),
                usual,
                clauses),
        "Plug in or replace those cables. `iblinkinfo -S 0x%016x` shows whether the ports are down or disabled."
            .formatted(cabling.switches().get(device)),
        Lists.transform(layout.uplinks(device), cable -> CablingFault.quote(cabling, cable)));
  }
}
