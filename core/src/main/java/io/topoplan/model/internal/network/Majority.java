package io.topoplan.model.internal.network;

import static java.util.Comparator.comparingInt;
import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.toCollection;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.LinkedHashMultiset;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.MultimapBuilder;
import com.google.common.collect.Multiset;
import io.topoplan.model.Network.Switch;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Finds what is usual among things that should be alike, so that a few faults change nothing. */
public final class Majority {
  private Majority() {}

  /** Returns the commonest value, and of several as common the greatest. */
  public static <T extends Comparable<? super T>> Optional<T> commonest(
      Stream<? extends T> values) {
    Multiset<T> counts = HashMultiset.create(values.toList());
    Comparator<T> byCount = comparingInt(counts::count);
    return counts.elementSet().stream().max(byCount.thenComparing(Comparator.naturalOrder()));
  }

  /**
   * Sorts hosts, or switches, into those that are cabled to mostly the same switches.
   *
   * <p>The way of cabling that has the most cables goes first. One with at least half of its cables
   * on switches that no earlier cluster has starts a new cluster, and comes first in it. Any other
   * joins the cluster that it shares most with.
   *
   * @param links for each item, a switch once for each cable to it
   */
  public static <T> List<List<T>> clusters(Map<T, ? extends Multiset<Switch>> links) {
    ListMultimap<Multiset<Switch>, T> alike =
        MultimapBuilder.linkedHashKeys().arrayListValues().build();
    links.forEach((item, switches) -> alike.put(switches, item));
    List<List<T>> clusters = new ArrayList<>();
    ListMultimap<Switch, Integer> clustersOn = ArrayListMultimap.create();
    for (Multiset<Switch> switches :
        ImmutableList.sortedCopyOf(
            comparingLong(each -> (long) -each.size() * alike.get(each).size()), alike.keySet())) {
      if (2 * switches.stream().filter(clustersOn::containsKey).count() <= switches.size()) {
        switches.elementSet().forEach(device -> clustersOn.put(device, clusters.size()));
        clusters.add(new ArrayList<>(alike.get(switches)));
      } else {
        Stream<Integer> votes =
            switches.stream().flatMap(device -> clustersOn.get(device).stream());
        clusters.get(commonest(votes).orElseThrow()).addAll(alike.get(switches));
      }
    }
    return clusters;
  }

  /** Returns the switches that more than half of some items are cabled to. */
  public static Set<Switch> usualSwitches(Collection<? extends Multiset<Switch>> links) {
    Multiset<Switch> users = LinkedHashMultiset.create();
    links.forEach(switches -> users.addAll(switches.elementSet()));
    return users.elementSet().stream()
        .filter(device -> 2 * users.count(device) > links.size())
        .collect(toCollection(LinkedHashSet::new));
  }
}
