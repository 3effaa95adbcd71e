package io.topoplan.model.internal.network;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Ascii;
import com.google.common.collect.HashMultimap;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.ImmutableSortedSet;
import com.google.common.collect.Iterables;
import com.google.common.collect.LinkedHashMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import com.google.common.collect.SetMultimap;
import com.google.common.collect.Sets;
import com.google.common.math.IntMath;
import io.topoplan.model.Cabling;
import io.topoplan.model.LeafGroup;
import io.topoplan.model.Network.Switch;
import io.topoplan.model.internal.HostNames;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Sorts a network's hosts into {@link LeafGroup}s, and leaves out the leaves that serve storage.
 *
 * <p>Compute and storage adapters look alike in a listing. A leaf serves storage if the nodes say
 * so, if its name does, if it spans several groups, if other leaves stand in for it on several
 * hosts, or if it is the odd one beside 2, 4 or 8 rails.
 */
final class LeafGroups {
  private final NetworkLayout layout;

  /** For each host, a leaf once for each of its ports. Known storage leaves are left out. */
  private final Map<String, Multiset<Switch>> ports = new TreeMap<>(HostNames.ORDER);

  private final SetMultimap<Switch, String> hostsOn = HashMultimap.create();

  private LeafGroups(NetworkLayout layout) {
    this.layout = layout;
  }

  static List<LeafGroup> find(NetworkLayout layout) {
    return new LeafGroups(layout).find();
  }

  private List<LeafGroup> find() {
    collectPorts();
    List<Set<Switch>> leaves = new ArrayList<>();
    List<List<String>> alike = new ArrayList<>();
    for (List<String> cluster : Majority.clusters(ports)) {
      int full = portsOf(cluster.get(0)).size();
      alike.add(cluster.stream().filter(host -> 2 * portsOf(host).size() > full).toList());
      leaves.add(
          Majority.usualSwitches(Lists.transform(alike.get(alike.size() - 1), this::portsOf)));
    }
    dropShared(leaves);
    for (int i = 0; i < leaves.size(); i++) {
      dropOthers(leaves.get(i), Set.copyOf(alike.get(i)));
      dropReplaceable(leaves.get(i), alike.get(i));
      dropOdd(leaves.get(i));
    }
    Set<Switch> taken = ImmutableSet.copyOf(Iterables.concat(leaves));
    for (int i = 0; i < leaves.size(); i++) {
      addAilingRail(leaves.get(i), Set.copyOf(alike.get(i)), taken);
    }
    return assign(leaves);
  }

  private Multiset<Switch> portsOf(String host) {
    return requireNonNull(ports.get(host));
  }

  private void collectPorts() {
    Set<Switch> declared = layout.network.cabling().map(Cabling::storageLeaves).orElse(Set.of());
    Predicate<Switch> isStorage =
        leaf -> declared.contains(leaf) || Ascii.toLowerCase(leaf.name()).contains("stor");
    // The name counts only beside other leaves: a fabric for storage alone has groups too.
    boolean hasOthers = !layout.leavesOfHosts.values().stream().allMatch(isStorage);
    layout.leavesOfHosts.forEach(
        (host, leaf) -> {
          if (!hasOthers || !isStorage.test(leaf)) {
            ports.computeIfAbsent(host, unused -> LinkedHashMultiset.create()).add(leaf);
            hostsOn.put(leaf, host);
          }
        });
  }

  /**
   * Drops the leaves that span groups with leaves of their own, and gives any other to one group.
   */
  private static void dropShared(List<Set<Switch>> groups) {
    Multiset<Switch> users = HashMultiset.create(Iterables.concat(groups));
    Multiset<Switch> spanned = HashMultiset.create();
    for (Set<Switch> leaves : groups) {
      int own = (int) leaves.stream().filter(leaf -> users.count(leaf) == 1).count();
      leaves.stream().filter(leaf -> users.count(leaf) > 1).forEach(leaf -> spanned.add(leaf, own));
    }
    Set<Switch> taken = new HashSet<>();
    groups.forEach(leaves -> leaves.removeIf(leaf -> spanned.count(leaf) > 1 || !taken.add(leaf)));
  }

  /** Drops a leaf on which most hosts have their other ports elsewhere, as a file server's has. */
  private void dropOthers(Set<Switch> leaves, Set<String> hosts) {
    leaves.removeIf(
        leaf -> {
          long others =
              hostsOn.get(leaf).stream()
                  .filter(host -> !hosts.contains(host) && portsOf(host).elementSet().size() > 2)
                  .count();
          return others > 1 && 2 * others > hostsOn.get(leaf).size();
        });
  }

  /** Drops a leaf in whose place several hosts have one that is nobody's rail. */
  private void dropReplaceable(Set<Switch> leaves, List<String> hosts) {
    Multiset<Switch> replaced = HashMultiset.create();
    Multiset<Switch> users = HashMultiset.create();
    hosts.forEach(host -> users.addAll(portsOf(host).elementSet()));
    for (String host : hosts) {
      Set<Switch> own = portsOf(host).elementSet();
      if (Sets.difference(own, leaves).stream()
          .anyMatch(leaf -> users.count(leaf) > 1 && 2 * users.count(leaf) <= hosts.size())) {
        replaced.addAll(Sets.difference(leaves, own));
      }
    }
    dropIfRailsRemain(leaves, leaf -> replaced.count(leaf) > 1);
  }

  /** Drops the leaves that have hosts of their own, such as file servers, or far fewer uplinks. */
  private void dropOdd(Set<Switch> leaves) {
    dropIfRailsRemain(
        leaves,
        leaf ->
            hostsOn.get(leaf).stream().anyMatch(host -> portsOf(host).elementSet().size() == 1));
    int usual =
        Majority.commonest(leaves.stream().map(leaf -> layout.parents(leaf).size())).orElse(0);
    dropIfRailsRemain(leaves, leaf -> 2 * layout.parents(leaf).size() <= usual);
  }

  /** Adds a leaf that has lost most of its cables, if it is just what 4 or 8 rails lack. */
  private void addAilingRail(Set<Switch> leaves, Set<String> hosts, Set<Switch> taken) {
    List<Switch> own =
        hosts.stream()
            .flatMap(host -> portsOf(host).stream())
            .distinct()
            .filter(leaf -> !taken.contains(leaf) && hosts.containsAll(hostsOn.get(leaf)))
            .toList();
    if (!IntMath.isPowerOfTwo(leaves.size()) && IntMath.isPowerOfTwo(leaves.size() + own.size())) {
      leaves.addAll(own);
    }
  }

  private static void dropIfRailsRemain(Set<Switch> leaves, Predicate<Switch> suspect) {
    if (!IntMath.isPowerOfTwo(leaves.size())
        && IntMath.isPowerOfTwo((int) leaves.stream().filter(suspect.negate()).count())) {
      leaves.removeIf(suspect);
    }
  }

  /** Puts each host where most of its ports are, and in a tie with the host before it. */
  private List<LeafGroup> assign(List<Set<Switch>> leaves) {
    Map<Switch, Integer> groupOf = new HashMap<>();
    for (int group = 0; group < leaves.size(); group++) {
      for (Switch leaf : leaves.get(group)) {
        groupOf.put(leaf, group);
      }
    }
    Map<Integer, Map<String, Integer>> portsInGroup = new LinkedHashMap<>();
    int previous = -1;
    for (Map.Entry<String, Multiset<Switch>> host : ports.entrySet()) {
      List<Integer> votes =
          host.getValue().stream().map(groupOf::get).filter(Objects::nonNull).toList();
      if (!votes.isEmpty()) {
        int best = Majority.commonest(votes.stream()).orElseThrow();
        int most = Collections.frequency(votes, best);
        previous = Collections.frequency(votes, previous) == most ? previous : best;
        portsInGroup
            .computeIfAbsent(previous, unused -> new LinkedHashMap<>())
            .put(host.getKey(), most);
      }
    }
    List<LeafGroup> groups = new ArrayList<>();
    portsInGroup.forEach((group, hosts) -> groups.add(group(leaves.get(group), hosts)));
    groups.sort(comparing(group -> group.hosts().get(0), HostNames.ORDER));
    return IntStream.range(0, groups.size()).mapToObj(i -> numbered(groups.get(i), i)).toList();
  }

  private LeafGroup numbered(LeafGroup group, int index) {
    return group.leaves().size() == 1
        ? group
        : new LeafGroup(
            layout.freeName("group" + (index + 1)),
            group.leaves(),
            group.hosts(),
            group.otherHosts());
  }

  /**
   * A host with half of its ports down still belongs if it is named like the others, and with most
   * of them down if its name lies between theirs.
   */
  private LeafGroup group(Set<Switch> leaves, Map<String, Integer> hosts) {
    int usual =
        Majority.commonest(
                hosts.values().stream()
                    .flatMap(count -> Collections.nCopies(count, count).stream()))
            .orElseThrow();
    NavigableSet<String> full =
        ImmutableSortedSet.copyOf(
            HostNames.ORDER,
            Maps.filterValues(hosts, count -> count != null && 2 * count > usual).keySet());
    Set<String> stems = full.stream().map(HostNames::stem).collect(toSet());
    Predicate<String> isAlike =
        host ->
            stems.contains(HostNames.stem(host))
                && (4 * hosts.getOrDefault(host, 0) > usual
                    || (full.floor(host) != null && full.ceiling(host) != null));
    Map<Boolean, List<String>> belongs =
        hosts.keySet().stream().collect(Collectors.partitioningBy(isAlike));
    return new LeafGroup(
        leaves.iterator().next().name(),
        ImmutableList.sortedCopyOf(comparing(Switch::name, HostNames.ORDER), leaves),
        requireNonNull(belongs.get(true)),
        requireNonNull(belongs.get(false)));
  }
}
