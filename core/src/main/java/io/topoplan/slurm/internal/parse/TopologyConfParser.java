package io.topoplan.slurm.internal.parse;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.model.Network;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.HostList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Parses the lines of topology.conf, or of {@code scontrol show topology}, into a network. */
public final class TopologyConfParser {
  /** Bounds the work on a file in which every switch lists every other. */
  private static final long MAX_NAMES = 20_000_000;

  private static final List<Integer> DEFAULT_BLOCKS_PER_AGGREGATE = List.of(2, 4, 8, 16);

  private final String source;
  private final List<ConfigLine> file;
  private final Map<String, ConfigLine> lines = new LinkedHashMap<>();
  private final Map<String, Integer> levels = new HashMap<>();
  private final Network.Builder network = Network.builder();
  private long namesListed;

  public TopologyConfParser(String source, List<ConfigLine> file) {
    this.source = source;
    this.file = file;
  }

  public Network parse() throws InputException {
    for (ConfigLine line : file) {
      collect(line);
    }
    for (String name : lines.keySet()) {
      level(name, 0);
    }
    for (String name : lines.keySet().stream().sorted(comparingInt(levels::get)).toList()) {
      ConfigLine line = requireNonNull(lines.get(name));
      try {
        network.add(
            device(name),
            names(line, "Nodes").stream().map(HostList::checkName).toList(),
            names(line, "Switches").stream().map(this::device).toList());
      } catch (UsageException e) {
        throw error(line, String.valueOf(e.getMessage()));
      }
    }
    if (file.stream().allMatch(line -> line.get("SwitchName").isEmpty())) {
      addAggregates(
          lines.keySet().stream().map(this::device).filter(Network.Switch::block).toList());
    }
    Network parsed = network.build();
    if (parsed.hosts().isEmpty()) {
      throw new InputException(
          source, "names no hosts: expected lines of SwitchName= or BlockName= with Nodes=");
    }
    return parsed;
  }

  private Network.Switch device(String name) {
    return new Network.Switch(name, requireNonNull(lines.get(name)).get("BlockName").isPresent());
  }

  /** Checks a line, and stores it under the name that it defines. */
  private void collect(ConfigLine line) throws InputException {
    Optional<String> name =
        line.get("SwitchName")
            .or(() -> line.get("BlockName"))
            .or(() -> line.get("AggregatedBlock"))
            .or(() -> line.get("RingName"))
            .or(() -> line.get("TorusName"));
    if (name.isEmpty()) {
      if (line.get("BlockSizes").isEmpty() && line.get("BlockLevels").isEmpty()) {
        throw error(
            line,
            "expected SwitchName=, BlockName=, BlockSizes= or RingName=, not "
                + line.keys().get(0)
                + "=");
      }
      return;
    }
    // A switch alone on its line is an empty leaf, from Slurm 25.05. Any other key is a typo.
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

  /** Returns a switch's level, after checking that those below it exist and form no cycle. */
  private int level(String name, int depth) throws InputException {
    Integer known = levels.get(name);
    if (known != null) {
      return known;
    }
    ConfigLine line = requireNonNull(lines.get(name));
    int level = device(name).block() ? 0 : 1;
    for (String child : names(line, "Switches")) {
      if (!lines.containsKey(child)) {
        throw error(line, "there is no switch " + child);
      }
      if (depth == Network.MAX_LEVELS) {
        throw error(
            line,
            name + " is below itself, or the switches are over " + Network.MAX_LEVELS + " deep");
      }
      level = Math.max(level, level(child, depth + 1) + 1);
    }
    levels.put(name, level);
    return level;
  }

  private List<String> names(ConfigLine line, String key) throws InputException {
    try {
      List<String> names =
          HostList.expand(line.get(key).filter(list -> !list.equals("(null)")).orElse(""));
      namesListed += names.size();
      checkUsage(
          namesListed <= MAX_NAMES, "the network is too large; it may list %s names", MAX_NAMES);
      return names;
    } catch (UsageException e) {
      throw error(line, String.valueOf(e.getMessage()));
    }
  }

  /** Adds a switch above each run of blocks that Slurm joins, and one above all blocks. */
  private void addAggregates(List<Network.Switch> blocks) throws InputException {
    Set<List<Network.Switch>> runs = new LinkedHashSet<>();
    blocksPerAggregate().forEach(size -> runs.addAll(Lists.partition(blocks, size)));
    runs.add(blocks);
    for (List<Network.Switch> run : runs) {
      String name = HostList.collapse(Lists.transform(run, Network.Switch::name));
      if (run.size() > 1 && !lines.containsKey(name)) {
        network.add(new Network.Switch(name, false), List.of(), run);
      }
    }
  }

  private List<Integer> blocksPerAggregate() throws InputException {
    for (ConfigLine line : file) {
      // Slurm 23.11 gives the sizes as powers of two.
      if (line.get("BlockLevels").isPresent()) {
        List<Integer> powers = numbers(line, "BlockLevels", "1?\\d", "small");
        return powers.stream().map(power -> 1 << power).filter(size -> size > 1).toList();
      }
      if (line.get("BlockSizes").isPresent()) {
        List<Integer> nodes = numbers(line, "BlockSizes", "[1-9]\\d{0,8}", "positive");
        return nodes.stream().skip(1).map(size -> size / nodes.get(0)).toList();
      }
    }
    // scontrol numbers the blocks, and lists any aggregates itself.
    return file.stream().anyMatch(line -> line.get("BlockIndex").isPresent())
        ? List.of()
        : DEFAULT_BLOCKS_PER_AGGREGATE;
  }

  /** Returns a key's list of up to 15 numbers, sorted. Each must match the pattern. */
  private static List<Integer> numbers(
      ConfigLine line, String key, String pattern, String adjective) throws InputException {
    String list = line.get(key).orElseThrow();
    if (!list.matches(pattern + "(," + pattern + "){0,14}")) {
      throw error(line, key + " must be a short list of " + adjective + " numbers");
    }
    return Splitter.on(',').splitToStream(list).map(Integer::valueOf).sorted().toList();
  }

  private static InputException error(ConfigLine line, String problem) {
    return new InputException(line.source(), line.number(), problem);
  }
}
