package io.topoplan.slurm.internal.parse;

import com.google.common.base.Ascii;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.UsageException;
import io.topoplan.input.internal.Text;
import io.topoplan.input.internal.TextLine;
import io.topoplan.internal.SafeText;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.HostList;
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
  private final Map<String, Map<String, String>> defaults = new HashMap<>();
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
      StringBuilder joined = new StringBuilder();
      for (boolean goesOn = true; goesOn && raw.hasNext(); ) {
        TextLine line = raw.next();
        number = number == 0 ? line.number() : number;
        String part = COMMENT.matcher(line.text()).replaceFirst("").stripTrailing();
        goesOn = part.endsWith("\\");
        joined.append(part, 0, part.length() - (goesOn ? 1 : 0));
      }
      String text = joined.toString().replace("\\#", "#").strip();
      Matcher include = INCLUDE.matcher(text);
      if (include.matches()) {
        include(source, number, include.group(1));
      } else if (!text.isEmpty()) {
        add(source, number, text);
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
      included = Source.read(topFile.resolveSibling(name.replace("%c", clusterName)));
    } catch (InputException | InvalidPathException e) {
      throw new InputException(source.name(), number, "cannot include " + e.getMessage());
    }
    parse(included);
    depth--;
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
      values.put(
          Ascii.toLowerCase(pair.group(1)), pair.group(2) != null ? pair.group(2) : pair.group(3));
    }
    return values;
  }

  private void add(Source source, int number, String text) throws InputException {
    Map<String, String> values = pairs(source, number, text);
    String subject = values.keySet().iterator().next();
    clusterName = Ascii.toLowerCase(values.getOrDefault("clustername", clusterName));
    try {
      HostList.expand(values.getOrDefault("nodename", ""));
    } catch (UsageException e) {
      throw new InputException(source.name(), number, String.valueOf(e.getMessage()));
    }
    if (SUBJECTS.contains(subject)) {
      Map<String, String> inherited =
          defaults.computeIfAbsent(subject, unused -> new LinkedHashMap<>());
      if ("DEFAULT".equalsIgnoreCase(values.get(subject))) {
        inherited.putAll(values);
        return;
      }
      inherited.forEach(values::putIfAbsent);
    }
    lines.add(new ConfigLine(source.name(), number, text, values));
  }
}
