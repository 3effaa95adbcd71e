package io.topoplan.model.internal.network;

import static com.google.common.collect.ImmutableMultiset.toImmutableMultiset;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Multiset;
import com.google.common.collect.Ordering;
import io.topoplan.model.LeafGroup;
import io.topoplan.model.Network;
import io.topoplan.model.Network.Switch;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jgrapht.alg.util.UnionFind;

/**
 * A network with its rails merged into one leaf for each group, and its equal spines into one
 * switch, so that each host and switch is below exactly one other. Hosts in no group get a leaf of
 * their own, and blocks stay as they are.
 */
public final class MergedNetwork {
  /**
   * What leads up from a merged switch.
   *
   * @param rails the real switches among which a host's traffic is divided
   * @param leastRate the Gb/s of the rail that has least
   * @param oversubscription the rate of the links down over that of the links up
   */
  public record Uplinks(int rails, double leastRate, double oversubscription) {}

  /** A merged switch that has no parent yet, and the real switches that now stand for it. */
  private record Top(Switch device, Collection<Switch> members) {}

  private final NetworkLayout layout;
  private final Network.Builder merged = Network.builder();
  private final Map<Switch, Uplinks> uplinks = new HashMap<>();
  private final Multiset<String> names = HashMultiset.create();
  private List<Top> tops = new ArrayList<>();

  public MergedNetwork(NetworkLayout layout) {
    this.layout = layout;
    Network network = layout.network;
    network.switches().stream()
        .filter(Switch::block)
        .forEach(block -> merged.add(block, network.hostsOn(block), List.of()));
    addLeaves();
    int height = network.switches().stream().mapToInt(layout::level).max().orElse(0);
    for (int level = 2; level <= Math.min(height, Network.MAX_LEVELS - 1); level++) {
      addLevel(level);
    }
    joinWhatIsConnected();
  }

  public Network network() {
    return merged.build();
  }

  /** Returns the uplinks of those merged switches whose cables and rates are known. */
  public Map<Switch, Uplinks> uplinks() {
    return uplinks;
  }

  private void addLeaves() {
    Set<String> placed = new HashSet<>();
    for (LeafGroup group : layout.groups()) {
      List<String> hosts =
          ImmutableList.copyOf(Iterables.concat(group.hosts(), group.otherHosts()));
      placed.addAll(hosts);
      add(new Top(new Switch(group.name(), false), group.leaves()), hosts, List.of());
    }
    for (Switch device : layout.network.switches()) {
      List<String> hosts =
          device.block()
              ? List.of()
              : layout.network.hostsOn(device).stream().filter(placed::add).toList();
      if (!hosts.isEmpty()) {
        String name =
            layout.level(device) == 1 ? device.name() : layout.freeName(device.name() + "-hosts");
        add(new Top(new Switch(name, false), List.of(device)), hosts, List.of());
      }
    }
  }

  private void add(Top top, List<String> hosts, List<Top> below) {
    merged.add(top.device, hosts, Lists.transform(below, Top::device));
    tops.add(top);
    double up = top.members.stream().mapToDouble(layout::uplinkRate).sum();
    double down = top.members.stream().mapToDouble(layout::downlinkRate).sum();
    double least =
        top.members.stream()
            .mapToDouble(layout::uplinkRate)
            .filter(rate -> rate > 0)
            .min()
            .orElse(0);
    if (up > 0) {
      uplinks.put(
          top.device,
          below.isEmpty()
              ? new Uplinks(top.members.size(), least, down / up)
              : new Uplinks(1, up, down / up));
    }
  }

  /** Merges the switches of one level that have mostly the same merged switches below them. */
  private void addLevel(int level) {
    Map<Top, Multiset<Switch>> links = new LinkedHashMap<>();
    List<Top> waiting = new ArrayList<>();
    for (Top top : tops) {
      Multiset<Switch> above =
          top.members.stream()
              .flatMap(member -> layout.parents(member).stream())
              .filter(parent -> layout.level(parent) == level)
              .collect(toImmutableMultiset());
      if (above.isEmpty()) {
        waiting.add(top);
      } else {
        links.put(top, above);
      }
    }
    Comparator<Top> inOrder = Ordering.explicit(tops);
    List<List<Top>> clusters =
        Majority.clusters(links).stream()
            .map(cluster -> (List<Top>) ImmutableList.sortedCopyOf(inOrder, cluster))
            .sorted(comparing(cluster -> cluster.get(0), inOrder))
            .toList();
    tops = waiting;
    for (List<Top> below : clusters) {
      Set<Switch> members = new LinkedHashSet<>();
      below.forEach(top -> members.addAll(requireNonNull(links.get(top)).elementSet()));
      if (below.size() == 1) {
        tops.add(new Top(below.get(0).device, members));
      } else {
        add(new Top(name(members, level == 2 ? "spines" : "cores"), members), List.of(), below);
      }
    }
  }

  private Switch name(Set<Switch> members, String kind) {
    String own = members.iterator().next().name();
    boolean keepsOwn = members.size() == 1 && names.add(own, 1) == 0;
    return new Switch(keepsOwn ? own : layout.freeName(kind + (names.add(kind, 1) + 1)), false);
  }

  /** Adds a switch above those that reach each other in some other way, such as side by side. */
  private void joinWhatIsConnected() {
    UnionFind<Switch> connected = new UnionFind<>(Set.copyOf(layout.network.switches()));
    for (Switch device : layout.network.switches()) {
      layout.parents(device).forEach(parent -> connected.union(device, parent));
      layout.switchCables(device).forEach(cable -> connected.union(device, cable.other().device()));
    }
    layout
        .leavesOfHosts
        .asMap()
        .values()
        .forEach(leaves -> leaves.forEach(leaf -> connected.union(leaf, leaves.iterator().next())));
    for (Collection<Top> below :
        Multimaps.index(tops, top -> connected.find(top.members.iterator().next()))
            .asMap()
            .values()) {
      if (below.size() > 1) {
        Switch top = new Switch(layout.freeName("top" + (names.add("top", 1) + 1)), false);
        merged.add(top, List.of(), below.stream().map(Top::device).toList());
      }
    }
  }
}
