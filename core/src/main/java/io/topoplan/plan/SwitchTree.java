package io.topoplan.plan;

import io.topoplan.model.Network;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A {@link Network} cut down to some hosts, which it knows by their place in a list. */
final class SwitchTree {
  /** A switch or block that has some of the hosts below it. */
  static final class Branch {
    final int id;
    final String name;

    /** As {@link Network.Group#level}. */
    final int level;

    final List<Branch> branches;
    final int[] hosts;

    private Branch(int id, Network.Group group, List<Branch> branches, int[] hosts) {
      this.id = id;
      this.name = (group.block() ? "block " : "switch ") + group.name();
      this.level = group.level();
      this.branches = branches;
      this.hosts = hosts;
    }
  }

  final List<String> hostNames;

  /** Every branch, each after those below it. */
  final List<Branch> branches = new ArrayList<>();

  final Branch[] parentOfHost;

  SwitchTree(Network network, List<String> hostNames) {
    this.hostNames = hostNames;
    this.parentOfHost = new Branch[hostNames.size()];
    Map<String, Integer> numbers = new HashMap<>();
    hostNames.forEach(name -> numbers.put(name, numbers.size()));
    network.fabrics().forEach(fabric -> add(fabric, numbers));
  }

  private @Nullable Branch add(Network.Group group, Map<String, Integer> numbers) {
    List<Branch> below =
        group.groups().stream().map(child -> add(child, numbers)).filter(Objects::nonNull).toList();
    int[] hosts =
        group.hosts().stream()
            .mapToInt(host -> numbers.getOrDefault(host, -1))
            .filter(host -> host >= 0)
            .sorted()
            .toArray();
    if (below.isEmpty() && hosts.length == 0) {
      return null;
    }
    Branch branch = new Branch(branches.size(), group, below, hosts);
    branches.add(branch);
    Arrays.stream(hosts).forEach(host -> parentOfHost[host] = branch);
    return branch;
  }

  /** Returns the sum of the hosts' amounts below each branch, by its id. */
  long[] sums(int[] amountByHost) {
    long[] sums = new long[branches.size()];
    for (Branch branch : branches) {
      for (int host : branch.hosts) {
        sums[branch.id] += amountByHost[host];
      }
      branch.branches.forEach(below -> sums[branch.id] += sums[below.id]);
    }
    return sums;
  }
}
