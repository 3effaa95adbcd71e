package io.topoplan.model.internal.network;

import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ImmutableMultiset;
import com.google.common.collect.LinkedHashMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import com.google.common.collect.Multisets;
import io.topoplan.internal.Plurals;
import io.topoplan.model.Cabling;
import io.topoplan.model.Cabling.HostCable;
import io.topoplan.model.Cabling.SwitchCable;
import io.topoplan.model.Cabling.SwitchPort;
import io.topoplan.model.Network.Switch;
import io.topoplan.model.internal.HostNames;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Stream;

/**
 * Finds switches with fewer uplinks than those beside them. A pulled cable looks like an unused
 * port, so only that comparison shows it.
 */
final class UplinkCheck {
  private final NetworkLayout layout;
  private final Cabling cabling;

  UplinkCheck(NetworkLayout layout, Cabling cabling) {
    this.layout = layout;
    this.cabling = cabling;
  }

  List<CablingFault> faults() {
    Set<Switch> storage = Set.copyOf(layout.storageLeaves());
    Map<Switch, Multiset<Switch>> parents = new LinkedHashMap<>();
    for (Switch device : cabling.switches().keySet()) {
      if (!storage.contains(device)
          && !layout.parents(device).isEmpty()
          && layout.downlinkRate(device) > 0) {
        parents.put(device, ImmutableMultiset.copyOf(layout.parents(device)));
      }
    }
    List<CablingFault> faults = new ArrayList<>();
    for (List<Switch> siblings : Majority.clusters(parents)) {
      List<Multiset<Switch>> all = siblings.stream().map(parents::get).toList();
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
              siblings,
              comparingInt(
                  device ->
                      Multisets.difference(usual, requireNonNull(parents.get(device))).size()));
      for (Switch device : siblings) {
        Multiset<Switch> own = requireNonNull(parents.get(device));
        if (own.size() < usual.size() && !isSmallerByDesign(device, own, model, usual)) {
          faults.add(fault(device, Multisets.difference(usual, own), model, usual.size()));
        }
      }
    }
    faults.sort(comparing(fault -> fault.switches().get(0).name(), HostNames.ORDER));
    return faults;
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
      List<String> free =
          layout.uplinks(model).stream()
              .filter(
                  cable ->
                      cable.other().device().equals(parent) && !used.contains(cable.one().number()))
              .map(cable -> String.valueOf(cable.one().number()))
              .toList();
      boolean tells = free.size() == lacking.count(parent);
      clauses.add(
          lacking.count(parent)
              + " to "
              + parent.name()
              + (tells ? ", probably from port " + String.join(" and ", free) : ""));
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
