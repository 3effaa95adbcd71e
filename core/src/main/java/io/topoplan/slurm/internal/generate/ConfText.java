package io.topoplan.slurm.internal.generate;

import static java.util.stream.Collectors.joining;

import io.topoplan.internal.Bundled;
import io.topoplan.internal.SafeText;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.HostList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Spells the lines of Slurm's configuration files. */
final class ConfText {
  private ConfText() {}

  /** Wraps a text into comment lines. A backslash would join the next line to the comment. */
  static String comment(String text) {
    // Without its "=", a key in a comment is not found by a search for the setting.
    String safe = text.replace('\\', ' ').replace("= ", " ");
    return SafeText.comment(safe, 99).map(line -> line + "\n").collect(joining());
  }

  static String pairs(Map<String, String> pairs) {
    return pairs.entrySet().stream()
        .map(pair -> pair.getKey() + "=" + quoted(pair.getValue()))
        .collect(joining(" "));
  }

  /** Returns the end of a generated file, with the lines that the site added to the earlier one. */
  static String sitesOwn(List<String> lines) {
    return lines.isEmpty() ? "" : "\n# Your own lines.\n" + String.join("\n", lines) + "\n";
  }

  private static String quoted(String value) {
    String escaped = value.replace("#", "\\#");
    return value.matches("\\S+") ? escaped : '"' + escaped + '"';
  }

  /** Returns an existing line as it is for only these of its hosts. */
  static String narrowed(ConfigLine line, List<String> hosts) {
    Map<String, String> pairs = new LinkedHashMap<>();
    // The hosts' order must stay that of their addresses.
    boolean ordered =
        line.pairs().entrySet().stream()
            .anyMatch(pair -> SiteKeys.isForEachHost(pair.getKey(), pair.getValue()));
    pairs.put("NodeName", ordered ? String.join(",", hosts) : HostList.collapse(hosts));
    line.pairs()
        .forEach(
            (key, value) -> {
              if (SiteKeys.isForEachHost(key, value)) {
                pairs.put(
                    key,
                    hosts.stream()
                        .map(host -> SiteKeys.valueOf(host, line, value))
                        .collect(joining(",")));
              } else if (!key.equalsIgnoreCase("NodeName") && isWritten(key, line)) {
                pairs.put(key, value);
              }
            });
    return pairs(pairs);
  }

  private static boolean isWritten(String key, ConfigLine line) {
    return Pattern.compile("(^|\\s)" + Pattern.quote(key) + "\\s*=").matcher(line.text()).find();
  }

  static String resource(String name) {
    return Bundled.text(ConfText.class, name);
  }
}
