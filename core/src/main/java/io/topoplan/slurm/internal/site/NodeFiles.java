package io.topoplan.slurm.internal.site;

import com.google.common.base.Splitter;
import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Maps;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.HostList;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The lines of nodes and partitions from slurm.conf, with the gres.conf that goes with them. */
public final class NodeFiles {
  private final List<ConfigLine> lines;
  private final List<ConfigLine> gres;
  private final Map<String, ConfigLine> nodes = new LinkedHashMap<>();
  private final ListMultimap<String, ConfigLine> gresByHost = ArrayListMultimap.create();
  private final List<ConfigLine> gresOfEveryHost = new ArrayList<>();

  NodeFiles(List<ConfigLine> lines, List<ConfigLine> gres) {
    this.lines = lines;
    this.gres = gres;
    nodeLines().forEach(line -> hostsOf(line).forEach(host -> nodes.put(host, line)));
    for (ConfigLine line : gres) {
      hostsOf(line).forEach(host -> gresByHost.put(host, line));
      if (line.get("NodeName").isEmpty()) {
        gresOfEveryHost.add(line);
      }
    }
  }

  /** Returns the hosts in a line's {@code NodeName=}. */
  public static List<String> hostsOf(ConfigLine line) {
    return HostList.expand(line.get("NodeName").orElse(""));
  }

  /** Returns the items of a value that is a list. */
  public static List<String> items(Optional<String> value) {
    return Splitter.on(',').trimResults().omitEmptyStrings().splitToList(value.orElse(""));
  }

  private List<ConfigLine> startingWith(String key) {
    return lines.stream().filter(line -> line.keys().get(0).equals(key)).toList();
  }

  public List<ConfigLine> nodeLines() {
    return startingWith("nodename");
  }

  public List<ConfigLine> partitionLines() {
    return startingWith("partitionname");
  }

  /** Returns the lines that define neither nodes nor partitions. */
  public List<ConfigLine> otherLines() {
    return lines.stream()
        .filter(line -> !line.keys().get(0).matches("nodename|partitionname"))
        .toList();
  }

  public List<ConfigLine> gresLines() {
    return gres;
  }

  /** Returns the hosts that have a node line. */
  public Set<String> hosts() {
    return nodes.keySet();
  }

  public Optional<ConfigLine> nodeLine(String host) {
    return Optional.ofNullable(nodes.get(host));
  }

  /** Returns the lines of gres.conf that apply to a host: those without a name, then its own. */
  public List<ConfigLine> gresLines(String host) {
    return ImmutableList.copyOf(Iterables.concat(gresOfEveryHost, gresByHost.get(host)));
  }

  /** Returns the hosts of a partition, given those that {@code Nodes=ALL} stands for. */
  public Set<String> members(ConfigLine partition, Set<String> all) {
    Set<String> members = new LinkedHashSet<>();
    for (String name : HostList.expand(partition.get("Nodes").orElse(""))) {
      Optional<ConfigLine> set =
          startingWith("nodeset").stream()
              .filter(line -> line.get("NodeSet").equals(Optional.of(name)))
              .findAny();
      if (set.isPresent()) {
        members.addAll(HostList.expand(set.get().get("Nodes").orElse("")));
        set.get().get("Feature").ifPresent(feature -> members.addAll(withFeature(feature)));
      } else {
        members.addAll(name.equalsIgnoreCase("ALL") ? all : Set.of(name));
      }
    }
    return members;
  }

  private Set<String> withFeature(String feature) {
    return Maps.filterValues(nodes, line -> NodeLines.features(line).contains(feature)).keySet();
  }
}
