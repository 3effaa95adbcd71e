package io.topoplan.model.internal.network;

import static com.google.common.collect.ImmutableMultiset.toImmutableMultiset;
import static com.google.common.collect.ImmutableSet.toImmutableSet;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.Multimap;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Multiset;
import com.google.common.collect.Multisets;
import com.google.common.collect.Sets;
import io.topoplan.internal.Plurals;
import io.topoplan.model.Cabling;
import io.topoplan.model.Cabling.HostCable;
import io.topoplan.model.Cabling.SwitchPort;
import io.topoplan.model.LeafGroup;
import io.topoplan.model.Network.Switch;
import io.topoplan.model.internal.HostNames;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.Predicate;

/** Compares each host's cables with those of the others in its group. */
final class HostCablingCheck {
  private static final int MAX_DESCRIPTIONS = 5;

  private final NetworkLayout layout;
  private final Cabling cabling;
  private final Map<String, Rails> rails = new LinkedHashMap<>();
  private final List<CablingFault> faults = new ArrayList<>();

  /** The ports of each leaf that a cable is to be moved away from. */
  private final ListMultimap<Switch, SwitchPort> wronglyUsed = ArrayListMultimap.create();

  /** The ports that name no host, and whose host has not been guessed. */
  private final Set<HostCable> unnamed;

  HostCablingCheck(NetworkLayout layout, Cabling cabling) {
    this.layout = layout;
    this.cabling = cabling;
    this.unnamed =
        cabling.hostCables().stream()
            .filter(cable -> cable.adapter().host().isEmpty())
            .collect(toCollection(LinkedHashSet::new));
    layout.groups().forEach(group -> rails.put(group.name(), new Rails(layout, group)));
  }

  List<CablingFault> faults() {
    for (Rails group : rails.values()) {
      group.group.hosts().stream()
          .flatMap(host -> group.misplaced(host).stream())
          .forEach(each -> wronglyUsed.put(each.cable().end().device(), each.cable().end()));
    }
    for (LeafGroup group : layout.groups()) {
      for (String host : group.hosts()) {
        checkPlaces(host, group);
        checkPorts(host, group);
      }
    }
    checkRailCounts();
    checkNames();
    listUnnamed();
    return faults;
  }

  private Rails railsOf(LeafGroup group) {
    return requireNonNull(rails.get(group.name()));
  }

  private void checkPlaces(String host, LeafGroup group) {
    List<Rails.Misplaced> all = railsOf(group).misplaced(host);
    Predicate<Rails.Misplaced> isAway =
        each ->
            layout
                .groupOf(each.cable().end().device())
                .filter(other -> !other.name().equals(group.name()))
                .isPresent();
    report(
        CablingFault.Kind.RAILS_SWAPPED,
        host,
        group,
        all.stream().filter(isAway.negate()).toList());
    report(
        CablingFault.Kind.HOST_IN_WRONG_GROUP, host, group, all.stream().filter(isAway).toList());
  }

  private void report(
      CablingFault.Kind kind, String host, LeafGroup group, List<Rails.Misplaced> wrong) {
    if (wrong.isEmpty()) {
      return;
    }
    StringJoiner places = new StringJoiner("; ");
    StringJoiner moves = new StringJoiner(", and ", "Move the cable ", ".");
    Set<Switch> leaves = new LinkedHashSet<>();
    for (Rails.Misplaced each : wrong) {
      String label = each.cable().adapter().label();
      String right = each.rightLeaf().map(Switch::name).orElse("a leaf of " + group.name());
      // Where two cables are exchanged, each belongs in the other's port.
      Optional<SwitchPort> freed =
          each.rightLeaf().filter(wronglyUsed::containsKey).map(leaf -> takePort(leaf, wrong));
      places.add(label + " is on " + each.cable().end() + ", where its peers' are on " + right);
      moves.add(
          "of "
              + label
              + " from "
              + each.cable().end()
              + " to "
              + freed.map(SwitchPort::toString).orElse(right));
      leaves.add(each.cable().end().device());
      each.rightLeaf().ifPresent(leaves::add);
    }
    String what =
        kind == CablingFault.Kind.RAILS_SWAPPED
            ? " has cables on the wrong rails"
            : " is partly cabled to another group than " + group.name();
    faults.add(
        new CablingFault(
            kind,
            false,
            Optional.of(host),
            List.copyOf(leaves),
            host + what + ": " + places + ". That traffic crosses the spines.",
            moves.toString(),
            quotes(Lists.transform(wrong, Rails.Misplaced::cable))));
  }

  private SwitchPort takePort(Switch leaf, List<Rails.Misplaced> ofSameHost) {
    List<SwitchPort> ports = wronglyUsed.get(leaf);
    int own =
        Iterables.indexOf(
            ports, port -> ofSameHost.stream().anyMatch(each -> each.cable().end().equals(port)));
    return ports.remove(Math.max(0, own));
  }

  private void checkPorts(String host, LeafGroup group) {
    Rails usual = railsOf(group);
    List<Rails.Missing> absent = new ArrayList<>();
    for (Rails.Missing port : usual.missing(host)) {
      port.unnamed()
          .ifPresentOrElse(cable -> reportUnnamed(host, port, cable), () -> absent.add(port));
    }
    if (!absent.isEmpty()) {
      String places =
          absent.stream()
              .map(
                  port ->
                      port.label().orElse("one")
                          + " on "
                          + port.leaf().name()
                          + (port.number().isPresent()
                              ? ", probably at port " + port.number().getAsInt()
                              : ""))
              .collect(joining("; "));
      faults.add(
          new CablingFault(
              CablingFault.Kind.IB_PORT_MISSING,
              2 * absent.size() >= usual.portsPerHost(),
              Optional.of(host),
              absent.stream().map(Rails.Missing::leaf).distinct().toList(),
              "%s lacks %s that its peers have: %s."
                  .formatted(host, Plurals.count(absent.size(), "port"), places),
              "See with `ibstat` on "
                  + host
                  + " whether the port is down or the adapter is gone. Reseat or replace the"
                  + " cable.",
              quotes(layout.hostCables(host))));
    }
  }

  private void reportUnnamed(String host, Rails.Missing port, HostCable cable) {
    unnamed.remove(cable);
    faults.add(
        new CablingFault(
            CablingFault.Kind.IB_PORT_UNNAMED,
            true,
            Optional.of(host),
            List.of(port.leaf()),
            "The adapter on %s names no host. It is probably %s of %s, which has no other there."
                .formatted(cable.end(), port.label().orElse("a port"), host),
            "Restart rdma-ndd on " + host + ", which writes the host's name into its adapters.",
            quotes(List.of(cable))));
  }

  /** Compares each group with those whose hosts are named alike, or have nearly as many ports. */
  private void checkRailCounts() {
    Multimap<Integer, LeafGroup> byPorts =
        Multimaps.index(layout.groups(), group -> railsOf(group).portsPerHost());
    int usual =
        Majority.commonest(
                layout.groups().stream()
                    .filter(group -> group.leaves().size() > 1)
                    .map(group -> railsOf(group).portsPerHost()))
            .orElse(0);
    Set<String> stems =
        byPorts.get(usual).stream()
            .map(group -> HostNames.stem(group.hosts().get(0)))
            .collect(toSet());
    for (LeafGroup group : layout.groups()) {
      int own = railsOf(group).portsPerHost();
      if (own < usual
          && (4 * own >= 3 * usual
              || (2 * own >= usual && stems.contains(HostNames.stem(group.hosts().get(0)))))) {
        Set<String> has = labels(group);
        String lacking =
            byPorts.get(usual).stream()
                .map(this::labels)
                .filter(all -> all.containsAll(has))
                .findFirst()
                .map(all -> String.join(", ", Sets.difference(all, has)))
                .orElse("the rest");
        faults.add(
            new CablingFault(
                CablingFault.Kind.RAIL_MISSING,
                true,
                Optional.empty(),
                group.leaves(),
                "The hosts of %s, %s to %s, have %s ports where those of other groups have %s: no leaf takes %s. Their leaves are %s."
                    .formatted(
                        group.name(),
                        group.hosts().get(0),
                        Iterables.getLast(group.hosts()),
                        own,
                        usual,
                        lacking,
                        group.leaves().stream().map(Switch::name).collect(joining(", "))),
                "Find the missing leaf. It is off, or none of its uplinks works.",
                quotes(layout.hostCables(group.hosts().get(0)))));
      }
    }
  }

  private Set<String> labels(LeafGroup group) {
    return group.leaves().stream()
        .flatMap(leaf -> railsOf(group).labelsOn(leaf).stream())
        .collect(toImmutableSet());
  }

  /** Finds a lone host between two of another group, where names otherwise follow the groups. */
  private void checkNames() {
    SortedMap<String, LeafGroup> groups = new TreeMap<>(HostNames.ORDER);
    layout.groups().forEach(group -> group.hosts().forEach(host -> groups.put(host, group)));
    for (Collection<String> alike :
        Multimaps.index(groups.keySet(), HostNames::stem).asMap().values()) {
      List<String> hosts = List.copyOf(alike);
      List<String> homes =
          hosts.stream().map(host -> requireNonNull(groups.get(host)).name()).toList();
      Multiset<String> sizes = HashMultiset.create(homes);
      Map<String, String> strays = new LinkedHashMap<>();
      int runs = 0;
      for (int i = 0; i < homes.size() && homes.size() > 2; i++) {
        runs += i > 0 && homes.get(i).equals(homes.get(i - 1)) ? 0 : 1;
        int before = i == 0 ? 2 : i - 1;
        int after = i == homes.size() - 1 ? i - 2 : i + 1;
        if (homes.get(before).equals(homes.get(after))
            && !homes.get(before).equals(homes.get(i))
            && sizes.count(homes.get(i)) > 1) {
          strays.put(hosts.get(i), hosts.get(before));
        }
      }
      if (strays.size() <= Math.max(2, hosts.size() / 20)
          && runs <= sizes.elementSet().size() + 2 * strays.size() + 2) {
        strays.forEach(
            (host, neighbour) ->
                reportStray(
                    host, requireNonNull(groups.get(host)), requireNonNull(groups.get(neighbour))));
      }
    }
  }

  private void reportStray(String host, LeafGroup is, LeafGroup expected) {
    List<HostCable> cables =
        layout.hostCables(host).stream()
            .filter(cable -> railsOf(is).isRail(cable.end().device()))
            .toList();
    faults.add(
        new CablingFault(
            CablingFault.Kind.HOST_IN_WRONG_GROUP,
            true,
            Optional.of(host),
            is.leaves(),
            "%s is in %s, on %s, but the hosts with the names next to it are in %s."
                .formatted(
                    host,
                    is.name(),
                    cables.stream().map(cable -> cable.end().toString()).collect(joining(", ")),
                    expected.name()),
            "If it belongs with them, move its cables to %s. If not, only topology.conf must have it in %s."
                .formatted(
                    expected.leaves().stream().map(Switch::name).collect(joining(", ")), is.name()),
            quotes(cables)));
  }

  private void listUnnamed() {
    if (unnamed.isEmpty()) {
      return;
    }
    Multiset<String> descriptions =
        unnamed.stream().map(cable -> cable.adapter().description()).collect(toImmutableMultiset());
    String commonest =
        Multisets.copyHighestCountFirst(descriptions).entrySet().stream()
            .limit(MAX_DESCRIPTIONS)
            .map(each -> each.getCount() + " '" + each.getElement() + "'")
            .collect(joining(", "));
    faults.add(
        new CablingFault(
            CablingFault.Kind.IB_PORT_UNNAMED,
            false,
            Optional.empty(),
            List.of(),
            "No host is known for %s: %s%s. Those ports put no host in a group."
                .formatted(
                    Plurals.count(unnamed.size(), "port"),
                    commonest,
                    descriptions.elementSet().size() > MAX_DESCRIPTIONS ? " and others" : ""),
            "Start rdma-ndd on those hosts once they have their names, or add their captures with"
                + " --fleet, which have the ports' GUIDs.",
            quotes(unnamed)));
  }

  private List<String> quotes(Collection<HostCable> cables) {
    return cables.stream().map(cable -> CablingFault.quote(cabling, cable)).toList();
  }
}
