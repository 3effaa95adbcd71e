package io.topoplan.model.internal.network;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Iterables;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import com.google.common.collect.Queues;
import io.topoplan.model.Cabling;
import io.topoplan.model.Cabling.SwitchCable;
import io.topoplan.model.Network.Switch;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Tells up from down among the cables of a fabric. Leaves have level 1, and any other switch one
 * more than its distance from the nearest leaf.
 */
public final class SwitchLevels {
  private final Map<Switch, Integer> levels = new HashMap<>();

  /** The cables of each switch, with that switch as their first end. */
  private final ListMultimap<Switch, SwitchCable> cables = ArrayListMultimap.create();

  public SwitchLevels(Cabling cabling) {
    for (SwitchCable cable : cabling.switchCables()) {
      cables.put(cable.one().device(), cable);
      cables.put(cable.other().device(), cable.reversed());
    }
    Multiset<Switch> adapters =
        HashMultiset.create(Lists.transform(cabling.hostCables(), cable -> cable.end().device()));
    Set<Switch> all = cabling.switches().keySet();
    int usual = Majority.commonest(adapters.stream().map(adapters::count)).orElse(0);
    Predicate<Switch> isFull =
        device ->
            adapters.contains(device)
                && 2 * adapters.count(device) >= Math.min(usual, cables.get(device).size());
    List<Switch> full = all.stream().filter(isFull).toList();
    measureFrom(full);
    List<Switch> others =
        all.stream()
            .filter(isFull.negate())
            .filter(
                device -> hasLeafsSpines(device) || (adapters.contains(device) && !isAbove(device)))
            .toList();
    if (!others.isEmpty()) {
      levels.clear();
      measureFrom(Iterables.concat(full, others));
    }
    all.forEach(device -> levels.putIfAbsent(device, 1));
  }

  /** A spine or core may have a few hosts too, such as the subnet manager's. */
  private boolean isAbove(Switch device) {
    int level = levels.getOrDefault(device, 0);
    return (level == 2 || level == 3)
        && neighbours(device).stream().filter(other -> level(other) < level).count() > 1;
  }

  /**
   * A leaf with few hosts or none is as far from the others as a core is, but has another leaf's
   * spines.
   */
  private boolean hasLeafsSpines(Switch device) {
    if (levels.getOrDefault(device, 0) != 3) {
      return false;
    }
    Set<Switch> spines = neighbours(device);
    return neighbours(spines.iterator().next()).stream()
        .filter(other -> level(other) == 1)
        .limit(2)
        .anyMatch(leaf -> neighbours(leaf).containsAll(spines));
  }

  private void measureFrom(Iterable<Switch> leaves) {
    Deque<Switch> queue = Queues.newArrayDeque(leaves);
    queue.forEach(leaf -> levels.put(leaf, 1));
    while (!queue.isEmpty()) {
      Switch device = queue.remove();
      for (SwitchCable cable : cables.get(device)) {
        if (levels.putIfAbsent(cable.other().device(), level(device) + 1) == null) {
          queue.add(cable.other().device());
        }
      }
    }
  }

  public int level(Switch device) {
    return requireNonNull(levels.get(device));
  }

  /** Returns the switches at the other ends of a switch's cables. */
  public Set<Switch> neighbours(Switch device) {
    return ImmutableSet.copyOf(
        Lists.transform(cables.get(device), cable -> cable.other().device()));
  }

  /** Returns a switch's cables to other switches, with itself as their first end. */
  public List<SwitchCable> cables(Switch device) {
    return cables.get(device);
  }

  /** Returns those of them that lead to a higher level. */
  public List<SwitchCable> uplinks(Switch device) {
    return cables.get(device).stream()
        .filter(cable -> level(cable.other().device()) > level(device))
        .toList();
  }
}
