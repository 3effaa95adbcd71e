package io.topoplan.slurm.internal.generate;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.Iterables;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import io.topoplan.model.Network;
import io.topoplan.model.internal.network.Majority;
import io.topoplan.model.internal.network.NetworkLayout;
import io.topoplan.model.internal.network.NetworkTree;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The switches of a topology.conf. Each host is under exactly one leaf, since Slurm rejects jobs
 * that would fit when a host is under several.
 */
final class SwitchTree {
  /** A switch, which has either hosts or switches below it. */
  record Line(String name, List<String> hosts, List<String> switches, String comment) {}

  private static final String UNSEEN = "unseen";

  /** Each after those below it. */
  final List<Line> lines = new ArrayList<>();

  /** The hosts that the network lacks, and that no earlier file places either. */
  final List<String> unseen = new ArrayList<>();

  /** The hosts that the network lacks, and that stay with those they were with. */
  final List<String> kept = new ArrayList<>();

  /** How many parts of the network nothing joins. */
  final int islands;

  private final NetworkLayout layout;
  private final List<String> seen;
  private final Set<String> names = new HashSet<>();

  SwitchTree(NetworkLayout layout, Set<String> hosts, Map<String, Network.Switch> earlier) {
    this.layout = layout;
    this.seen = layout.network.hosts().stream().filter(hosts::contains).toList();
    List<String> roots = new ArrayList<>();
    new NetworkTree(layout.network, seen).roots().forEach(root -> roots.add(add(root)));
    islands = roots.size();
    place(Sets.difference(hosts, Set.copyOf(seen)), earlier);
    if (!unseen.isEmpty()) {
      String leaf = add(UNSEEN, unseen, List.of(), "Hosts that were not seen in the network.");
      if (!roots.isEmpty()) {
        add("cluster", List.of(), List.of(roots.get(0), leaf), "");
      }
    }
  }

  private String add(NetworkTree.Branch branch) {
    List<String> hosts = Lists.transform(branch.hosts(), seen::get);
    List<String> below = new ArrayList<>();
    branch.branches().forEach(child -> below.add(add(child)));
    String name = branch.device().name();
    if (below.isEmpty()) {
      return add(name, hosts, below, describe(name));
    }
    if (!hosts.isEmpty()) {
      below.add(add(name + "-hosts", hosts, List.of(), ""));
    }
    return below.size() == 1 ? below.get(0) : add(name, List.of(), below, "");
  }

  private String describe(String name) {
    return layout.groups().stream()
        .filter(group -> group.name().equals(name) && (group.leaves().size() > 1 || !isSafe(name)))
        .map(
            group ->
                "On "
                    + group.leaves().stream().map(Network.Switch::name).collect(joining(", "))
                    + ".")
        .findAny()
        .orElse("");
  }

  /** A switch's description is anybody's text, and is a name only if Slurm would take it as one. */
  private static boolean isSafe(String name) {
    return name.matches("[A-Za-z][\\w.-]{0,62}")
        && !name.matches("(?i)default|S-\\p{XDigit}{16}|.*\\d{10}");
  }

  private String add(String wanted, List<String> hosts, List<String> below, String comment) {
    String name = wanted;
    for (int number = 1; !isSafe(name) || !names.add(name); number++) {
      name = (below.isEmpty() ? "leaf" : "switch") + number;
    }
    lines.add(new Line(name, new ArrayList<>(hosts), below, comment));
    return name;
  }

  /** A host that is down during discovery must not lose its place. */
  private void place(Set<String> absent, Map<String, Network.Switch> earlier) {
    ListMultimap<Network.Switch, Integer> successors = ArrayListMultimap.create();
    for (int i = 0; i < lines.size(); i++) {
      for (String host : Iterables.filter(lines.get(i).hosts, earlier::containsKey)) {
        successors.put(requireNonNull(earlier.get(host)), i);
      }
    }
    for (String host : absent) {
      Optional<Integer> line =
          Optional.ofNullable(earlier.get(host))
              .flatMap(leaf -> Majority.commonest(successors.get(leaf).stream()));
      line.ifPresent(known -> lines.get(known).hosts.add(host));
      (line.isPresent() ? kept : unseen).add(host);
    }
  }
}
