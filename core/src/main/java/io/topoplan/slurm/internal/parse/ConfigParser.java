package io.topoplan.slurm.internal.parse;

import com.google.common.base.Ascii;
import com.google.common.collect.Maps;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.UsageException;
import io.topoplan.input.internal.Text;
import io.topoplan.input.internal.TextLine;
import io.topoplan.internal.SafeText;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.HostList;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Parses a file, and those that it includes, into the lines of a {@link ConfigFile}. */
public final class ConfigParser {
  private static final int MAX_DEPTH = 16;
  private static final int MAX_INCLUDES = 1000;
  private static final Pattern INCLUDE = Pattern.compile("(?i)include\\s+(\\S+)");
  private static final Pattern PAIR =
      Pattern.compile("\\s*+([A-Za-z0-9_.]++)\\s*+[+-]?=\\s*+(?:\"([^\"]*+)\"|(\\S*+))");
  private static final Pattern COMMENT = Pattern.compile("(?<!\\\\)#.*");
  private static final List<String> SUBJECTS = List.of("nodename", "partitionname");

  private final @Nullable Path topFile;
  private final List<ConfigLine> lines = new ArrayList<>();
  private final Map<String, ConfigLine> defaults = new HashMap<>();
  private String clusterName = "%c";
  private int depth;
  private int includes;

  public ConfigParser(@Nullable Path topFile) {
    this.topFile = topFile;
  }

  public List<ConfigLine> parse(Source source) throws InputException {
    Text whole = Text.of(source);
    whole.checkOneHost(line -> true);
    for (Iterator<TextLine> raw = whole.lines().iterator(); raw.hasNext(); ) {
      int number = 0;
      int last = 0;
      StringBuilder joined = new StringBuilder();
      for (boolean goesOn = true; goesOn && raw.hasNext(); ) {
        TextLine line = raw.next();
        number = number == 0 ? line.number() : number;
        last = line.number();
        String part = COMMENT.matcher(line.text()).replaceFirst("").stripTrailing();
        goesOn = part.endsWith("\\");
        joined.append(part, 0, part.length() - (goesOn ? 1 : 0));
      }
      String text = joined.toString().replace("\\#", "#").strip();
      Matcher include = INCLUDE.matcher(text);
      if (include.matches()) {
        include(source, number, include.group(1));
      } else if (!text.isEmpty()) {
        add(new ConfigLine(source.name(), number, last, text, pairs(source, number, text)));
      }
    }
    return lines;
  }

  private void include(Source source, int number, String name) throws InputException {
    if (topFile == null) {
      throw new InputException(
          source.name(), number, "Include cannot be followed from a text that is not a file");
    }
    if (++depth > MAX_DEPTH || ++includes > MAX_INCLUDES) {
      throw new InputException(
          source.name(), number, "includes go too deep; does a file include itself?");
    }
    Source included;
    try {
      included = Source.read(locate(topFile, name.replace("%c", clusterName)));
    } catch (InputException | InvalidPathException e) {
      throw new InputException(source.name(), number, "cannot include " + e.getMessage());
    }
    parse(included);
    depth--;
  }

  /**
   * Returns an included file. In a copy of a configuration, an absolute path leads nowhere, and its
   * last parts are looked for beside the top file.
   */
  private static Path locate(Path top, String name) {
    Path named = top.resolveSibling(name);
    return Files.exists(named) || !Path.of(name).isAbsolute()
        ? named
        : IntStream.range(0, named.getNameCount())
            .mapToObj(first -> top.resolveSibling(named.subpath(first, named.getNameCount())))
            .filter(Files::isRegularFile)
            .findFirst()
            .orElse(named);
  }

  private static Map<String, String> pairs(Source source, int number, String text)
      throws InputException {
    Map<String, String> values = new LinkedHashMap<>();
    for (Matcher pair = PAIR.matcher(text);
        pair.regionStart() < text.length();
        pair.region(pair.end(), text.length())) {
      if (!pair.lookingAt()) {
        throw new InputException(
            source.name(),
            number,
            "expected Key=value, not " + SafeText.quote(text.substring(pair.regionStart())));
      }
      values.put(pair.group(1), pair.group(2) != null ? pair.group(2) : pair.group(3));
    }
    return values;
  }

  private void add(ConfigLine line) throws InputException {
    String subject = line.keys().get(0);
    clusterName = Ascii.toLowerCase(line.get("ClusterName").orElse(clusterName));
    try {
      HostList.expand(line.get("NodeName").orElse(""));
    } catch (UsageException e) {
      throw new InputException(line.source(), line.number(), String.valueOf(e.getMessage()));
    }
    ConfigLine inherited = defaults.get(subject);
    ConfigLine whole = inherited == null ? line : withDefaults(line, inherited);
    if (SUBJECTS.contains(subject) && "DEFAULT".equalsIgnoreCase(line.get(subject).orElseThrow())) {
      defaults.put(subject, whole);
    } else {
      lines.add(whole);
    }
  }

  private static ConfigLine withDefaults(ConfigLine line, ConfigLine defaults) {
    Map<String, String> pairs = new LinkedHashMap<>(line.pairs());
    pairs.putAll(Maps.filterKeys(defaults.pairs(), key -> line.get(key).isEmpty()));
    return new ConfigLine(line.source(), line.number(), line.lastNumber(), line.text(), pairs);
  }

  /** Returns the {@code DEFAULT} lines in force at the end, by their first key in lower case. */
  public Map<String, ConfigLine> defaults() {
    return defaults;
  }
}
