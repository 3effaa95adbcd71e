package io.topoplan.model.internal.network;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toCollection;

import com.google.common.collect.LinkedHashMultiset;
import com.google.common.collect.Multiset;
import io.topoplan.model.Network;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Network} projected to trees, for host search, rank mapping and pictures.
 *
 * <p>Rails and equal spines are {@linkplain MergedNetwork merged} first. A switch that then still
 * has several parents goes under the first of them. One that joins nothing new is left out, and so
 * is one above none of the hosts of interest. Hosts are known by their position in the list of
 * those hosts.
 */
public final class NetworkTree {
  /**
   * A switch or block with what is directly below it.
   *
   * @param id its position in {@link #branches}
   * @param level 0 for a block, 1 for a switch with no switch below it, and one more for each above
   */
  public record Branch(
      int id, Network.Switch device, int level, List<Branch> branches, List<Integer> hosts) {
    /** Returns the hosts at any depth below. */
    public Stream<Integer> allHosts() {
      return Stream.concat(hosts.stream(), branches.stream().flatMap(Branch::allHosts));
    }
  }

  /** A subtree of the whole network, while it is being projected. */
  private static final class Subtree {
    final Network.Switch device;
    final List<Subtree> children;
    final List<String> hosts;
    final int size;
    final int level;

    Subtree(Network.Switch device, List<Subtree> children, List<String> hosts) {
      this.device = device;
      this.children = children;
      this.hosts = hosts;
      this.size = hosts.size() + children.stream().mapToInt(child -> child.size).sum();
      this.level =
          device.block() ? 0 : 1 + children.stream().mapToInt(child -> child.level).max().orElse(0);
    }
  }

  private final List<Branch> branches = new ArrayList<>();
  private final List<Branch> roots;
  private final Branch[] parentOfHost;
  private final Map<Integer, Integer> parentOfBranch = new HashMap<>();
  private final Map<Network.Switch, MergedNetwork.Uplinks> uplinks;

  /** Projects a network, and keeps the part above these hosts. */
  public NetworkTree(Network network, List<String> hosts) {
    parentOfHost = new Branch[hosts.size()];
    MergedNetwork merged =
        needsMerging(network) ? new MergedNetwork(new NetworkLayout(network)) : null;
    roots = keep(project(merged == null ? network : merged.network()), positions(hosts));
    uplinks = merged == null ? Map.of() : merged.uplinks();
  }

  private static boolean needsMerging(Network network) {
    Set<String> seen = new HashSet<>();
    return network.cabling().isPresent()
        || network.switches().stream()
            .filter(device -> !device.block() && network.switchesBelow(device).isEmpty())
            .anyMatch(leaf -> !network.hostsOn(leaf).stream().allMatch(seen::add));
  }

  /** Returns what leads up from each switch whose cables and rates are known. */
  public Map<Network.Switch, MergedNetwork.Uplinks> uplinks() {
    return uplinks;
  }

  /** Returns the top of each tree. Nothing joins two of them. */
  public List<Branch> roots() {
    return roots;
  }

  /** Returns every branch, each after those below it. */
  public List<Branch> branches() {
    return Collections.unmodifiableList(branches);
  }

  public Branch parentOf(int host) {
    return parentOfHost[host];
  }

  /** Returns the ids of the branches above a host, from the bottom up. */
  public List<Integer> above(int host) {
    return Stream.iterate(parentOf(host).id(), Objects::nonNull, parentOfBranch::get).toList();
  }

  /** Returns the sum of the hosts' amounts below each branch, by its id. */
  public long[] sums(int[] amountByHost) {
    long[] sums = new long[branches.size()];
    for (Branch branch : branches) {
      branch.hosts().forEach(host -> sums[branch.id()] += amountByHost[host]);
      branch.branches().forEach(below -> sums[branch.id()] += sums[below.id()]);
    }
    return sums;
  }

  /**
   * Lets each switch, from the bottom up, adopt the loose hosts and whole subtrees that it reaches.
   */
  private static List<Subtree> project(Network network) {
    Map<String, Integer> positions = positions(network.hosts());
    Map<Network.Switch, BitSet> reach = new HashMap<>();
    @Nullable Subtree[] topOf = new Subtree[positions.size()];
    for (Network.Switch device : network.switches()) {
      BitSet reached = new BitSet();
      network.hostsOn(device).forEach(host -> reached.set(requireNonNull(positions.get(host))));
      network.switchesBelow(device).forEach(child -> reached.or(reach.get(child)));
      reach.put(device, reached);
      Multiset<Subtree> tops =
          reached.stream()
              .mapToObj(host -> topOf[host])
              .filter(Objects::nonNull)
              .collect(toCollection(LinkedHashMultiset::create));
      List<Subtree> children =
          tops.elementSet().stream()
              .filter(
                  top ->
                      !device.block()
                          && tops.count(top) == top.size
                          && top.level < Network.MAX_LEVELS)
              .toList();
      List<String> loose =
          reached.stream()
              .filter(host -> topOf[host] == null)
              .mapToObj(network.hosts()::get)
              .toList();
      if (!loose.isEmpty() || children.size() > 1) {
        Subtree parent = new Subtree(device, children, loose);
        Set<Subtree> adopted = new HashSet<>(children);
        reached.stream()
            .filter(host -> topOf[host] == null || adopted.contains(topOf[host]))
            .forEach(host -> topOf[host] = parent);
      }
    }
    return Arrays.stream(topOf).filter(Objects::nonNull).distinct().toList();
  }

  /** Turns the subtrees that hold any wanted host into branches. */
  private List<Branch> keep(List<Subtree> subtrees, Map<String, Integer> wanted) {
    List<Branch> kept = new ArrayList<>();
    for (Subtree subtree : subtrees) {
      List<Branch> below = keep(subtree.children, wanted);
      List<Integer> hosts =
          subtree.hosts.stream().map(wanted::get).filter(Objects::nonNull).sorted().toList();
      if (!below.isEmpty() || !hosts.isEmpty()) {
        Branch branch = new Branch(branches.size(), subtree.device, subtree.level, below, hosts);
        branches.add(branch);
        kept.add(branch);
        below.forEach(child -> parentOfBranch.put(child.id(), branch.id()));
        hosts.forEach(host -> parentOfHost[host] = branch);
      }
    }
    return List.copyOf(kept);
  }

  /** Returns the position of each name in a list. */
  public static Map<String, Integer> positions(List<String> hosts) {
    Map<String, Integer> positions = new HashMap<>();
    hosts.forEach(host -> positions.put(host, positions.size()));
    return positions;
  }

  /** Returns whether any hosts are in a block. */
  public boolean hasBlocks() {
    return branches().stream().anyMatch(branch -> branch.device().block());
  }
}
