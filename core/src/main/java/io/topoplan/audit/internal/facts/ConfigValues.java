package io.topoplan.audit.internal.facts;

import com.google.common.base.Ascii;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.ConfigLine;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Quotes, rewrites and tests the lines of Slurm's files. */
public final class ConfigValues {
  private ConfigValues() {}

  public static SourceLine quote(ConfigLine line) {
    return new SourceLine(line.source(), line.number(), Ascii.truncate(line.text(), 200, "..."));
  }

  /** Returns the line with the keys that match a pattern replaced by other text. */
  public static String rewritten(ConfigLine line, String keys, String replacement) {
    Matcher old =
        Pattern.compile("(?i)(?:^|\\s+)(?:" + keys + ")\\s*=\\s*\\S*").matcher(line.text());
    if (!old.find()) {
      return (line.text() + " " + replacement).strip();
    }
    String rest = old.pattern().matcher(line.text().substring(old.end())).replaceAll("");
    return ((line.text().substring(0, old.start()) + " " + replacement).stripTrailing() + rest)
        .strip();
  }

  /** Returns whether a key is on the line itself, and does not come from a {@code DEFAULT} line. */
  public static boolean isWritten(String key, ConfigLine line) {
    return Pattern.compile("(?i)(^|\\s)" + Pattern.quote(key) + "\\s*[+-]?=")
        .matcher(line.text())
        .find();
  }

  public static boolean isOn(ConfigFile file, String key) {
    return file.setting(key).orElse("").matches("(?i)yes|true|up|1");
  }
}
