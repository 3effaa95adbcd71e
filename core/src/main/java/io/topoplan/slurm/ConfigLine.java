package io.topoplan.slurm;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One line of a Slurm configuration file, with continuations joined and defaults applied. */
public final class ConfigLine {
  private final String source;
  private final int number;
  private final Map<String, String> values;

  private final String text;

  /** Makes a line from its place, its text, and its values by lower-case key. */
  public ConfigLine(String source, int number, String text, Map<String, String> values) {
    this.text = text;
    this.source = source;
    this.number = number;
    this.values = ImmutableMap.copyOf(values);
  }

  /** Returns the name of the file, which may be an included one. */
  public String source() {
    return source;
  }

  /** Returns the number of the line on which it starts, from 1. */
  public int number() {
    return number;
  }

  /** Returns the line as written, without comments. */
  public String text() {
    return text;
  }

  /** Returns its keys in lower case: first those written, in order, then those from a default. */
  public List<String> keys() {
    return List.copyOf(values.keySet());
  }

  /** Returns the value of a key, given in any letter case, without its quotes. */
  public Optional<String> get(String key) {
    return Optional.ofNullable(values.get(Ascii.toLowerCase(key)));
  }

  @Override
  public String toString() {
    return source + ":" + number + ": " + values;
  }
}
