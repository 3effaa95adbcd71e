package io.topoplan.model;

import static io.topoplan.input.UsageException.checkUsage;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The switches and blocks above a cluster's hosts, as trees.
 *
 * @param fabrics the top of each tree. No job spans two, since nothing joins them.
 */
public record Network(List<Group> fabrics) {
  /** The most levels of groups that a network may have. */
  public static final int MAX_LEVELS = 16;

  /**
   * A switch or a block, and what is directly below it.
   *
   * @param block whether its hosts form one NVLink domain, such as an NVL72 rack
   */
  public record Group(String name, boolean block, List<Group> groups, List<String> hosts) {
    /** Copies the lists, and checks that a block holds only hosts. */
    public Group {
      groups = List.copyOf(groups);
      hosts = List.copyOf(hosts);
      checkUsage(!block || groups.isEmpty(), "the block %s can hold only hosts", name);
    }

    /**
     * Returns 0 for a block, 1 for a switch with no switch below it, and one more for each above.
     */
    public int level() {
      return block ? 0 : 1 + groups.stream().mapToInt(Group::level).max().orElse(0);
    }

    /** Returns the hosts at any depth below this group. */
    public List<String> allHosts() {
      return Stream.concat(
              hosts.stream(), groups.stream().flatMap(group -> group.allHosts().stream()))
          .toList();
    }
  }

  /** Checks that no host has two places. */
  public Network {
    fabrics = List.copyOf(fabrics);
    Set<String> seen = new HashSet<>();
    for (Group fabric : fabrics) {
      checkUsage(fabric.level() <= MAX_LEVELS, "a network may have at most %s levels", MAX_LEVELS);
      fabric
          .allHosts()
          .forEach(host -> checkUsage(seen.add(host), "%s is in the network twice", host));
    }
  }

  /** Returns a network of one switch. */
  public static Network oneSwitch(List<String> hosts) {
    return new Network(List.of(new Group("switch", false, List.of(), hosts)));
  }

  /** Returns all hosts, group by group. */
  public List<String> hosts() {
    return fabrics.stream().flatMap(fabric -> fabric.allHosts().stream()).toList();
  }
}
