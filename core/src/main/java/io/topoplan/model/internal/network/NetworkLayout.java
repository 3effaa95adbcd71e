package io.topoplan.model.internal.network;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.MultimapBuilder;
import io.topoplan.internal.Plurals;
import io.topoplan.model.Cabling;
import io.topoplan.model.Cabling.HostCable;
import io.topoplan.model.Cabling.SwitchCable;
import io.topoplan.model.LeafGroup;
import io.topoplan.model.Network;
import io.topoplan.model.Network.Switch;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A network indexed by its links, whether they come from cables or from Slurm's files, with the
 * groups that they form. Blocks play no part.
 */
public final class NetworkLayout {
  public final Network network;

  /** For each host, a leaf once for each port. A port on a spine does not count. */
  final ListMultimap<String, Switch> leavesOfHosts =
      MultimapBuilder.linkedHashKeys().arrayListValues().build();

  private final Optional<SwitchLevels> cabled;
  private final ListMultimap<Switch, Switch> parents = ArrayListMultimap.create();
  private final Map<Switch, Integer> levels = new HashMap<>();
  private final ListMultimap<String, HostCable> cablesOfHosts = ArrayListMultimap.create();
  private final ListMultimap<Switch, HostCable> cablesOfSwitches = ArrayListMultimap.create();
  private final Map<Switch, LeafGroup> groupsByLeaf = new HashMap<>();
  private final List<LeafGroup> groups;

  public NetworkLayout(Network network) {
    this.network = network;
    this.cabled = network.cabling().map(SwitchLevels::new);
    if (cabled.isPresent()) {
      index(network.cabling().orElseThrow(), cabled.get());
    } else {
      network.switches().stream().filter(device -> !device.block()).forEach(this::index);
    }
    groups = LeafGroups.find(this);
    groups.forEach(group -> group.leaves().forEach(leaf -> groupsByLeaf.put(leaf, group)));
  }

  private void index(Cabling cabling, SwitchLevels known) {
    for (Switch device : cabling.switches().keySet()) {
      levels.put(device, known.level(device));
      known.uplinks(device).forEach(cable -> parents.put(device, cable.other().device()));
    }
    for (HostCable cable : cabling.hostCables()) {
      Switch device = cable.end().device();
      cablesOfSwitches.put(device, cable);
      cable.adapter().host().ifPresent(host -> cablesOfHosts.put(host, cable));
      cable
          .adapter()
          .host()
          .filter(host -> level(device) == 1)
          .ifPresent(host -> leavesOfHosts.put(host, device));
    }
  }

  private void index(Switch device) {
    List<Switch> below = network.switchesBelow(device);
    levels.put(device, 1 + below.stream().mapToInt(this::level).max().orElse(0));
    below.forEach(child -> parents.put(child, device));
    if (level(device) == 1) {
      network.hostsOn(device).forEach(host -> leavesOfHosts.put(host, device));
    }
  }

  /** Returns the groups, in the order of their first hosts' names. */
  public List<LeafGroup> groups() {
    return groups;
  }

  /** Returns the group that a leaf serves; none for a storage leaf or a spine. */
  public Optional<LeafGroup> groupOf(Switch leaf) {
    return Optional.ofNullable(groupsByLeaf.get(leaf));
  }

  /** Returns the leaves that have hosts and serve no group. */
  public List<Switch> storageLeaves() {
    return network.switches().stream()
        .filter(
            device ->
                level(device) == 1
                    && !network.hostsOn(device).isEmpty()
                    && groupOf(device).isEmpty())
        .toList();
  }

  /** Returns 1 for a leaf, more for the switches above, and 0 for a block. */
  public int level(Switch device) {
    return levels.getOrDefault(device, 0);
  }

  /** Returns a switch above this one once for each cable to it. */
  public List<Switch> parents(Switch device) {
    return parents.get(device);
  }

  /** Returns a switch's cables to other switches, with itself as their first end. */
  public List<SwitchCable> switchCables(Switch device) {
    return cabled.map(known -> known.cables(device)).orElse(List.of());
  }

  /** Returns those of them that lead up. */
  public List<SwitchCable> uplinks(Switch device) {
    return cabled.map(known -> known.uplinks(device)).orElse(List.of());
  }

  public List<HostCable> hostCables(String host) {
    return cablesOfHosts.get(host);
  }

  public List<HostCable> hostCables(Switch device) {
    return cablesOfSwitches.get(device);
  }

  /** Returns the Gb/s of a switch's uplinks together, as far as their rates are known. */
  public double uplinkRate(Switch device) {
    return sum(uplinks(device).stream().map(SwitchCable::rate));
  }

  /** Returns the same for its links to hosts and to lower switches. */
  public double downlinkRate(Switch device) {
    return sum(hostCables(device).stream().map(HostCable::rate))
        + sum(
            switchCables(device).stream()
                .filter(cable -> level(cable.other().device()) < level(device))
                .map(SwitchCable::rate));
  }

  private static double sum(Stream<Optional<Cabling.Rate>> rates) {
    return rates.flatMap(Optional::stream).mapToDouble(Cabling.Rate::gigabitsPerSecond).sum();
  }

  /** Returns words such as "34 hosts in 2 groups, on 25 switches in 2 levels, with 550 cables". */
  public String counts() {
    return "%s in %s, on %s in %s%s"
        .formatted(
            Plurals.count(network.hosts().size(), "host"),
            Plurals.count(groups.size(), "group"),
            Plurals.count(levels.size(), "switch"),
            Plurals.count(levels.values().stream().max(Integer::compare).orElse(0), "level"),
            network
                .cabling()
                .map(
                    known ->
                        ", with "
                            + Plurals.count(
                                known.hostCables().size() + known.switchCables().size(), "cable"))
                .orElse(""));
  }

  /** Returns a name for several switches together that no real one has. */
  String freeName(String wanted) {
    return levels.containsKey(new Switch(wanted, false)) ? freeName(wanted + "x") : wanted;
  }
}
