package io.topoplan.slurm.internal.parse;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.dataformat.yaml.YAMLFactory;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Streams;
import io.topoplan.input.InputException;
import io.topoplan.internal.SafeText;
import io.topoplan.slurm.ConfigLine;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns topology.yaml into the lines of a topology.conf, which keep their numbers. It takes the
 * cluster's default topology, and beside a tree the first blocks, or beside blocks the first tree.
 */
public final class TopologyYaml {
  private static final Pattern START =
      Pattern.compile("(?m)^\\s*+(?:- ++|\\[?\\s*+\\{\\s*+)?\"?topology\"?\\s*+:");

  /** The key of topology.conf for each key of an item. A torus calls its own {@code name}. */
  private static final Map<String, String> KEYS =
      Map.of(
          "switch",
          "SwitchName",
          "block",
          "BlockName",
          "ring",
          "RingName",
          "name",
          "TorusName",
          "children",
          "Switches",
          "nodes",
          "Nodes");

  private static final Set<String> LISTS = Set.of("switches", "blocks", "rings", "toruses");

  private static final class Definition {
    final List<ConfigLine> lines = new ArrayList<>();
    String kind = "";
    boolean isDefault;
  }

  private final String source;
  private final JsonParser yaml;

  private TopologyYaml(String source, JsonParser yaml) {
    this.source = source;
    this.yaml = yaml;
  }

  public static boolean isOne(String text) {
    return text.lines()
        .anyMatch(line -> line.contains("topology") && START.matcher(line).lookingAt());
  }

  public static List<ConfigLine> read(String source, String text) throws InputException {
    try (JsonParser yaml = new YAMLFactory().createParser(text)) {
      return new TopologyYaml(source, yaml).read();
    } catch (JsonProcessingException e) {
      // The parser's message quotes the text over several lines, and ends with the cause.
      String cause =
          Streams.findLast(e.getOriginalMessage().lines().filter(line -> line.matches("\\S.*")))
              .orElse("");
      throw new InputException(
          source,
          e.getLocation() == null ? 0 : e.getLocation().getLineNr(),
          "is not valid YAML: " + cause);
    } catch (IOException e) {
      throw new InputException(source, e);
    }
  }

  private List<ConfigLine> read() throws IOException, InputException {
    List<Definition> all = new ArrayList<>();
    expect(
        yaml.nextToken() == JsonToken.START_ARRAY, "a list of topologies, each `- topology: NAME`");
    while (yaml.nextToken() == JsonToken.START_OBJECT) {
      all.add(topology());
    }
    expect(!all.isEmpty() && yaml.currentToken() == JsonToken.END_ARRAY, "`- topology: NAME`");
    Definition main =
        all.stream()
            .filter(each -> !each.lines.isEmpty())
            .min(comparing(each -> !each.isDefault))
            .orElse(all.get(0));
    if (main.kind.equals("flat")) {
      throw new InputException(
          source, "has only a flat topology, in which all hosts are alike; leave it out");
    }
    List<ConfigLine> lines = new ArrayList<>(main.lines);
    Set<String> names = lines.stream().map(TopologyYaml::name).collect(toSet());
    all.stream()
        .filter(other -> Set.of("tree", "block").equals(ImmutableSet.of(main.kind, other.kind)))
        .filter(other -> other.lines.stream().map(TopologyYaml::name).noneMatch(names::contains))
        .findFirst()
        .ifPresent(other -> lines.addAll(other.lines));
    return lines;
  }

  private static String name(ConfigLine line) {
    return Stream.of("SwitchName", "BlockName", "BlockSizes")
        .flatMap(key -> line.get(key).stream())
        .findFirst()
        .orElse("");
  }

  private Definition topology() throws IOException, InputException {
    Definition topology = new Definition();
    for (String key; (key = nextKey()) != null; ) {
      switch (key) {
        case "topology" -> scalars();
        case "cluster_default" -> topology.isDefault = scalars().matches("(?i)true|yes|y|on|1");
        case "flat" -> {
          topology.kind = key;
          yaml.skipChildren();
        }
        case "tree", "block", "ring", "torus3d" -> {
          topology.kind = key;
          definition(topology.lines);
        }
        default -> expect(false, "tree, block, ring, torus3d or flat, not " + SafeText.quote(key));
      }
    }
    return topology;
  }

  private void definition(List<ConfigLine> lines) throws IOException, InputException {
    expect(
        yaml.currentToken() == JsonToken.START_OBJECT,
        "switches, blocks, rings or toruses below this");
    for (String key; (key = nextKey()) != null; ) {
      int number = lineNumber();
      if (key.equals("block_sizes")) {
        lines.add(new ConfigLine(source, number, number, key, Map.of("BlockSizes", scalars())));
      } else {
        expect(
            LISTS.contains(key) && yaml.currentToken() == JsonToken.START_ARRAY,
            "a list of switches, blocks, rings or toruses");
        while (yaml.nextToken() != JsonToken.END_ARRAY) {
          expect(yaml.currentToken() == JsonToken.START_OBJECT, "an item such as `- switch: NAME`");
          lines.add(item());
        }
      }
    }
  }

  private ConfigLine item() throws IOException, InputException {
    int number = lineNumber();
    Map<String, String> pairs = new LinkedHashMap<>();
    collect(pairs);
    expect(!pairs.isEmpty(), "an item with a name");
    return new ConfigLine(source, number, number, "", pairs);
  }

  /** A torus may list its nodes region by region. */
  private void collect(Map<String, String> pairs) throws IOException, InputException {
    for (String key; (key = nextKey()) != null; ) {
      if (KEYS.containsKey(key)) {
        pairs.merge(KEYS.get(key), scalars(), (earlier, more) -> earlier + "," + more);
      } else if (key.equals("regions")) {
        while (yaml.nextToken() == JsonToken.START_OBJECT) {
          collect(pairs);
        }
      } else {
        expect(
            Set.of("dims", "anchor", "placements").contains(key),
            "nodes or children, not " + SafeText.quote(key));
        yaml.skipChildren();
      }
    }
  }

  /** Moves to the next key's value, and returns the key; null at the end of the mapping. */
  private @Nullable String nextKey() throws IOException {
    String key = yaml.nextFieldName();
    if (key != null) {
      yaml.nextToken();
    }
    return key;
  }

  /** Returns a value, or a list of values with commas between them. */
  private String scalars() throws IOException, InputException {
    boolean isList = yaml.currentToken() == JsonToken.START_ARRAY;
    List<String> values = new ArrayList<>();
    while (isList ? yaml.nextToken() != JsonToken.END_ARRAY : values.isEmpty()) {
      expect(
          yaml.currentToken() != null && yaml.currentToken().isScalarValue(),
          "a name or a host list");
      values.add(yaml.getValueAsString(""));
    }
    return String.join(",", values);
  }

  private int lineNumber() {
    return yaml.currentTokenLocation().getLineNr();
  }

  private void expect(boolean found, String what) throws InputException {
    if (!found) {
      throw new InputException(source, lineNumber(), "expected " + what);
    }
  }
}
