package io.topoplan.slurm;

import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Splitter;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.model.Network;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** Does the work for {@link TopologyConf}. */
final class NetworkBuilder {
  private static final int MAX_HOSTS = 100_000;

  /** Bounds the work on a file in which every switch lists every host. */
  private static final long MAX_LINKS = 20_000_000;

  private static final List<Integer> DEFAULT_BLOCKS_PER_AGGREGATE = List.of(2, 4, 8, 16);

  /** A switch or block, with all the hosts below it. */
  private record Entry(String name, int level, BitSet hosts) {}

  /** A group that has no parent yet. */
  private record Top(int id, Network.Group group, int hosts) {}

  private final String source;
  private final Map<String, ConfigLine> lines = new LinkedHashMap<>();
  private final Map<String, Entry> entries = new HashMap<>();
  private final Map<String, Integer> hostNumbers = new LinkedHashMap<>();
  private final Map<Integer, Top> topOfHost = new HashMap<>();
  private final ConfigFile file;
  private long links;

  NetworkBuilder(String source, ConfigFile file) {
    this.source = source;
    this.file = file;
  }

  Network build() throws InputException {
    for (ConfigLine line : file.lines()) {
      collect(line);
    }
    List<Entry> all = new ArrayList<>();
    for (String name : lines.keySet()) {
      all.add(entry(name, 0));
    }
    if (hostNumbers.isEmpty()) {
      throw new InputException(
          source, "names no hosts: expected lines of SwitchName= or BlockName= with Nodes=");
    }
    if (file.lines().stream().allMatch(line -> line.get("SwitchName").isEmpty())) {
      all.addAll(aggregates(all.stream().filter(entry -> entry.level() == 0).toList()));
    }
    all.sort(comparingInt(Entry::level));
    List<String> names = List.copyOf(hostNumbers.keySet());
    IntStream.range(0, all.size()).forEach(id -> adopt(id, all.get(id), names));
    Map<Integer, Network.Group> fabrics = new LinkedHashMap<>();
    IntStream.range(0, names.size())
        .mapToObj(topOfHost::get)
        .filter(Objects::nonNull)
        .forEach(top -> fabrics.putIfAbsent(top.id(), top.group()));
    return new Network(List.copyOf(fabrics.values()));
  }

  private void collect(ConfigLine line) throws InputException {
    Optional<String> name =
        line.get("SwitchName")
            .or(() -> line.get("BlockName"))
            .or(() -> line.get("AggregatedBlock"));
    if (name.isEmpty()) {
      if (line.get("BlockSizes").isEmpty() && line.get("BlockLevels").isEmpty()) {
        throw error(
            line,
            "expected SwitchName=, BlockName= or BlockSizes=, not " + line.keys().get(0) + "=");
      }
      return;
    }
    // A switch alone on its line is an empty leaf, from Slurm 25.05. Another key is a slip.
    if (line.get("SwitchName").isPresent()
        && line.get("Nodes").isEmpty()
        && line.get("Switches").isEmpty()
        && !Set.of("switchname", "linkspeed").containsAll(line.keys())) {
      throw error(line, "the switch " + name.get() + " has neither Nodes= nor Switches=");
    }
    ConfigLine earlier = lines.putIfAbsent(name.get(), line);
    if (earlier != null) {
      throw error(line, name.get() + " is already defined on line " + earlier.number());
    }
  }

  private Entry entry(String name, int depth) throws InputException {
    Entry known = entries.get(name);
    if (known != null) {
      return known;
    }
    ConfigLine line = requireNonNull(lines.get(name));
    BitSet hosts = new BitSet();
    names(line, "Nodes")
        .forEach(
            host -> hosts.set(hostNumbers.computeIfAbsent(host, unused -> hostNumbers.size())));
    int level = line.get("BlockName").isPresent() ? 0 : 1;
    for (String child : names(line, "Switches")) {
      if (!lines.containsKey(child)) {
        throw error(line, "there is no switch " + child);
      }
      Entry below = depth < Network.MAX_LEVELS ? entry(child, depth + 1) : null;
      if (below == null || below.level() >= Network.MAX_LEVELS) {
        throw error(
            line,
            name + " is below itself, or the switches are over " + Network.MAX_LEVELS + " deep");
      }
      level = Math.max(level, below.level() + 1);
      hosts.or(below.hosts());
    }
    links += hosts.cardinality() + hosts.length() / Long.SIZE;
    if (hostNumbers.size() > MAX_HOSTS || links > MAX_LINKS) {
      throw error(
          line,
          "the network is too large; it may have "
              + MAX_HOSTS
              + " hosts, with "
              + MAX_LINKS / MAX_HOSTS
              + " switches above each");
    }
    Entry entry = new Entry(name, level, hosts);
    entries.put(name, entry);
    return entry;
  }

  private List<String> names(ConfigLine line, String key) throws InputException {
    try {
      List<String> names =
          HostList.expand(line.get(key).filter(list -> !list.equals("(null)")).orElse(""));
      if (key.equals("Nodes")) {
        names.forEach(HostList::checkName);
      }
      links += names.size();
      return names;
    } catch (UsageException e) {
      throw error(line, String.valueOf(e.getMessage()));
    }
  }

  /** Slurm joins neighbouring blocks into each larger size, and any job may span all blocks. */
  private List<Entry> aggregates(List<Entry> blocks) throws InputException {
    List<Entry> larger = new ArrayList<>();
    for (int size : blocksPerAggregate()) {
      Lists.partition(blocks, size).forEach(run -> larger.add(joined(run)));
    }
    larger.add(joined(blocks));
    return larger;
  }

  private static Entry joined(List<Entry> blocks) {
    BitSet hosts = new BitSet();
    blocks.forEach(block -> hosts.or(block.hosts()));
    return new Entry(HostList.collapse(blocks.stream().map(Entry::name).toList()), 1, hosts);
  }

  private List<Integer> blocksPerAggregate() throws InputException {
    for (ConfigLine line : file.lines()) {
      // Slurm 23.11 gives the sizes as powers of two.
      if (line.get("BlockLevels").isPresent()) {
        String levels = line.get("BlockLevels").get();
        if (!levels.matches("1?\\d(,1?\\d){0,14}")) {
          throw error(line, "BlockLevels must be a short list of small numbers");
        }
        return Splitter.on(',')
            .splitToStream(levels)
            .map(level -> 1 << Integer.parseInt(level))
            .filter(size -> size > 1)
            .sorted()
            .toList();
      }
      if (line.get("BlockSizes").isPresent()) {
        String sizes = line.get("BlockSizes").get();
        if (!sizes.matches("[1-9]\\d{0,8}(,[1-9]\\d{0,8}){0,14}")) {
          throw error(line, "BlockSizes must be a short list of positive numbers");
        }
        List<Integer> nodes =
            Splitter.on(',').splitToStream(sizes).map(Integer::valueOf).sorted().toList();
        return nodes.stream().skip(1).map(size -> size / nodes.get(0)).toList();
      }
    }
    // scontrol numbers the blocks, and lists any aggregates itself.
    return file.lines().stream().anyMatch(line -> line.get("BlockIndex").isPresent())
        ? List.of()
        : DEFAULT_BLOCKS_PER_AGGREGATE;
  }

  private void adopt(int id, Entry entry, List<String> names) {
    Map<Integer, Top> tops = new LinkedHashMap<>();
    Multiset<Integer> reached = HashMultiset.create();
    List<String> hosts = new ArrayList<>();
    for (int host : entry.hosts().stream().toArray()) {
      Top top = topOfHost.get(host);
      if (top == null) {
        hosts.add(names.get(host));
      } else {
        tops.putIfAbsent(top.id(), top);
        reached.add(top.id());
      }
    }
    tops.values()
        .removeIf(
            top ->
                entry.level() == 0
                    || reached.count(top.id()) < top.hosts()
                    || top.group().level() >= Network.MAX_LEVELS);
    if (hosts.isEmpty() && tops.size() < 2) {
      return;
    }
    Top parent =
        new Top(
            id,
            new Network.Group(
                entry.name(),
                entry.level() == 0,
                tops.values().stream().map(Top::group).toList(),
                hosts),
            hosts.size() + tops.values().stream().mapToInt(Top::hosts).sum());
    entry.hosts().stream()
        .forEach(
            host ->
                topOfHost.compute(
                    host,
                    (unused, top) -> top == null || tops.containsKey(top.id()) ? parent : top));
  }

  private static InputException error(ConfigLine line, String problem) {
    return new InputException(line.source(), line.number(), problem);
  }
}
