package io.topoplan.model.internal.network;

import static com.google.common.collect.ImmutableMultiset.toImmutableMultiset;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.Iterables;
import com.google.common.collect.LinkedHashMultiset;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Multiset;
import com.google.common.collect.SetMultimap;
import com.google.common.collect.Streams;
import io.topoplan.model.Cabling.HostCable;
import io.topoplan.model.LeafGroup;
import io.topoplan.model.Network.Switch;
import io.topoplan.model.internal.HostNames;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** How most hosts of a group are cabled, and how each differs from that. */
public final class Rails {
  /** A cable that is on another leaf than its host's peers have it on. */
  public record Misplaced(HostCable cable, Optional<Switch> rightLeaf) {}

  /**
   * A port that a host lacks on a leaf.
   *
   * @param label what its peers call that port, if the host names its ports as they do
   * @param number the leaf's port that it would be on, if the host's other cables suggest one
   * @param unnamed the cable that is probably this one, to an adapter that names no host
   */
  public record Missing(
      Switch leaf, Optional<String> label, OptionalInt number, Optional<HostCable> unnamed) {}

  public final LeafGroup group;
  private final NetworkLayout layout;

  /** The ports that most hosts have, by label, and the leaf that most have each on. */
  private final Set<String> usualLabels = new HashSet<>();

  private final Map<String, Switch> usualLeaves = new TreeMap<>(HostNames.ORDER);

  /** The labels of the ports that nearly all hosts have on a storage leaf. */
  private final Set<String> storagePorts = new TreeSet<>();

  /** Each leaf once for each port that most hosts have on it. */
  private final Multiset<Switch> usualPorts = LinkedHashMultiset.create();

  public Rails(NetworkLayout layout, LeafGroup group) {
    this.layout = layout;
    this.group = group;
    List<HostCable> cables =
        group.hosts().stream().flatMap(host -> layout.hostCables(host).stream()).toList();
    // Hosts may say HCA-1 or mlx5_0, and only those that speak alike can be compared.
    SetMultimap<String, Optional<String>> speakers = HashMultimap.create();
    cables.forEach(cable -> speakers.put(style(cable.adapter().label()), cable.adapter().host()));
    Multimaps.index(cables, cable -> cable.adapter().label())
        .asMap()
        .forEach(
            (label, same) -> {
              int peers = speakers.get(style(label)).size();
              Multiset<Switch> leaves = leavesOf(same);
              if (2 * same.size() > peers) {
                usualLabels.add(label);
              }
              if (8 * same.size() >= 7 * peers
                  && leaves.stream().allMatch(leaf -> layout.groupOf(leaf).isEmpty())) {
                storagePorts.add(label);
              }
              leaves.elementSet().stream()
                  .filter(leaf -> 2 * leaves.count(leaf) > peers)
                  .forEach(leaf -> usualLeaves.put(label, leaf));
            });
    List<Multiset<Switch>> ports =
        group.hosts().stream().map(host -> leavesOf(layout.hostCables(host))).toList();
    for (Switch leaf : group.leaves()) {
      usualPorts.add(
          leaf, Majority.commonest(ports.stream().map(own -> own.count(leaf))).orElse(0));
    }
    settleTies();
    for (Switch leaf : Iterables.filter(group.leaves(), each -> !usualLeaves.containsValue(each))) {
      usualPorts.setCount(leaf, Math.max(1, usualPorts.count(leaf)));
      Majority.commonest(
              layout.hostCables(leaf).stream()
                  .filter(cable -> cable.adapter().host().isPresent())
                  .map(cable -> cable.adapter().label()))
          .ifPresent(
              label -> {
                usualLabels.add(label);
                usualLeaves.putIfAbsent(label, leaf);
              });
    }
  }

  /** Where as many hosts are cabled one way as another, the way that follows the names is right. */
  private void settleTies() {
    List<HostCable> cables =
        group.hosts().stream()
            .flatMap(host -> layout.hostCables(host).stream())
            .filter(cable -> isRail(cable.end().device()))
            .toList();
    List<String> labels =
        cables.stream()
            .map(cable -> cable.adapter().label())
            .distinct()
            .filter(label -> usualLabels.contains(label) && !usualLeaves.containsKey(label))
            .sorted(HostNames.ORDER)
            .toList();
    List<Switch> leaves =
        group.leaves().stream()
            .filter(leaf -> isRail(leaf) && !usualLeaves.containsValue(leaf))
            .toList();
    for (int i = 0; i < labels.size() && labels.size() == leaves.size(); i++) {
      usualLeaves.put(labels.get(i), leaves.get(i));
    }
  }

  private static String style(String label) {
    return HostNames.stem(label).replace(":", "");
  }

  private static Multiset<Switch> leavesOf(Collection<HostCable> cables) {
    return cables.stream().map(cable -> cable.end().device()).collect(toImmutableMultiset());
  }

  /** Returns how many ports most hosts have on the group's leaves. */
  public int portsPerHost() {
    return usualPorts.size();
  }

  /** Returns the ports that most hosts have on a leaf, by their labels. */
  public List<String> labelsOn(Switch leaf) {
    return List.copyOf(Maps.filterValues(usualLeaves, leaf::equals).keySet());
  }

  public boolean isRail(Switch leaf) {
    return usualPorts.contains(leaf);
  }

  /** A host whose driver numbers its adapters otherwise can be judged only by its leaves. */
  public boolean namesPortsAsUsual(String host) {
    return layout.hostCables(host).stream()
        .filter(cable -> isRail(cable.end().device()))
        .allMatch(
            cable ->
                cable.adapter().device().isPresent()
                    && usualLabels.contains(cable.adapter().label()));
  }

  public List<Misplaced> misplaced(String host) {
    List<Misplaced> found = new ArrayList<>();
    boolean comparable = namesPortsAsUsual(host);
    for (HostCable cable : layout.hostCables(host)) {
      Switch leaf = cable.end().device();
      Optional<Switch> usual =
          Optional.ofNullable(usualLeaves.get(cable.adapter().label())).filter(right -> comparable);
      boolean inOtherGroup = !isRail(leaf) && layout.groupOf(leaf).isPresent();
      if (usual.isPresent()
          ? !usual.get().equals(leaf) && (isRail(leaf) || isRail(usual.get()) || inOtherGroup)
          : inOtherGroup) {
        found.add(new Misplaced(cable, usual));
      }
    }
    return found;
  }

  /** Returns the ports that a host lacks. One that is only misplaced is not among them. */
  public List<Missing> missing(String host) {
    List<HostCable> own = layout.hostCables(host);
    Multiset<Switch> lacking = LinkedHashMultiset.create(usualPorts);
    Map<HostCable, Misplaced> moved = Maps.uniqueIndex(misplaced(host), Misplaced::cable);
    long strays = moved.values().stream().filter(each -> each.rightLeaf.isEmpty()).count();
    own.forEach(
        cable ->
            (moved.containsKey(cable)
                    ? moved.get(cable).rightLeaf
                    : Optional.of(cable.end().device()))
                .ifPresent(lacking::remove));
    Set<String> labels = own.stream().map(cable -> cable.adapter().label()).collect(toSet());
    storagePorts.stream()
        .filter(
            label ->
                !labels.contains(label) && style(label).equals(style(own.get(0).adapter().label())))
        .map(usualLeaves::get)
        .filter(Objects::nonNull)
        .filter(leaf -> own.stream().noneMatch(cable -> cable.end().device().equals(leaf)))
        .forEach(lacking::add);
    if (lacking.size() <= strays) {
      return List.of();
    }
    List<Missing> found = new ArrayList<>();
    for (Switch leaf : lacking.elementSet()) {
      Iterator<String> names =
          labelsOn(leaf).stream()
              .filter(
                  label ->
                      namesPortsAsUsual(host)
                          && !labels.contains(label)
                          && style(label).equals(style(own.get(0).adapter().label())))
              .iterator();
      OptionalInt number = likelyPort(own, leaf);
      Iterator<HostCable> unnamed =
          layout.hostCables(leaf).stream()
              .filter(
                  cable ->
                      cable.adapter().host().isEmpty()
                          && (number.isEmpty() || cable.end().number() == number.getAsInt()))
              .iterator();
      for (int i = 0; i < lacking.count(leaf); i++) {
        found.add(
            new Missing(
                leaf,
                Streams.stream(names).findFirst(),
                number,
                Streams.stream(unnamed).findFirst()));
      }
    }
    return found;
  }

  /** Rails are cabled in parallel, so a host tends to have the same port on every leaf. */
  private OptionalInt likelyPort(List<HostCable> own, Switch leaf) {
    List<Integer> numbers =
        own.stream()
            .filter(cable -> isRail(cable.end().device()))
            .map(cable -> cable.end().number())
            .toList();
    return Majority.commonest(numbers.stream())
        .filter(
            number ->
                group.leaves().size() > 1
                    && usualPorts.count(leaf) == 1
                    && 2 * Collections.frequency(numbers, number) > numbers.size())
        .filter(
            number ->
                layout.hostCables(leaf).stream()
                    .noneMatch(
                        cable ->
                            cable.end().number() == number && cable.adapter().host().isPresent()))
        .map(OptionalInt::of)
        .orElse(OptionalInt.empty());
  }
}
