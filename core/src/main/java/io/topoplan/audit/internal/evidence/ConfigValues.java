package io.topoplan.audit.internal.evidence;

import com.google.common.base.Ascii;
import io.topoplan.input.InputException;
import io.topoplan.internal.SafeText;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.ConfigLine;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads, quotes and rewrites what Slurm's files say. */
public final class ConfigValues {
  private ConfigValues() {}

  public static int number(ConfigLine line, String key, int ifAbsent) throws InputException {
    String value = line.get(key).orElse(null);
    if (value != null && !value.matches("0*[1-9]\\d{0,3}")) {
      throw new InputException(
          line.source(),
          line.number(),
          key + " must be a number from 1 to 9999, not " + SafeText.quote(value));
    }
    return value == null ? ifAbsent : Integer.parseInt(value);
  }

  public static String quote(ConfigLine line) {
    return line.source() + ":" + line.number() + ": " + Ascii.truncate(line.text(), 200, "...");
  }

  /** Returns the line with other values for some keys, given as a pattern. */
  public static String rewritten(ConfigLine line, String keys, String replacement) {
    Matcher old = Pattern.compile("(?i)\\s+(?:" + keys + ")\\s*=\\s*\\S*").matcher(line.text());
    return (old.find()
            ? line.text().substring(0, old.start())
                + " "
                + replacement
                + old.pattern().matcher(line.text().substring(old.end())).replaceAll("")
            : line.text() + " " + replacement)
        .strip();
  }

  public static boolean isOn(ConfigFile file, String key) {
    return file.setting(key).orElse("").matches("(?i)yes|true|up|1");
  }
}
