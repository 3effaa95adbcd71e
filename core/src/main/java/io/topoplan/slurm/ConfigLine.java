package io.topoplan.slurm;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One line of a Slurm configuration file, with continuations joined and defaults applied. */
public final class ConfigLine {
  private final String source;
  private final int number;
  private final int lastNumber;
  private final String text;
  private final Map<String, String> pairs;
  private final Map<String, String> values;

  /**
   * Makes a line from its file, its first and last line there, its text, and its {@link #pairs}.
   */
  public ConfigLine(
      String source, int number, int lastNumber, String text, Map<String, String> pairs) {
    this.source = source;
    this.number = number;
    this.lastNumber = lastNumber;
    this.text = text;
    this.pairs = ImmutableMap.copyOf(pairs);
    this.values = new LinkedHashMap<>();
    pairs.forEach((key, value) -> values.put(Ascii.toLowerCase(key), value));
  }

  /** Returns the name of the file, which may be an included one. */
  public String source() {
    return source;
  }

  /** Returns the number of the line on which it starts, from 1. */
  public int number() {
    return number;
  }

  /** Returns the number of the line on which it ends, which differs after a backslash. */
  public int lastNumber() {
    return lastNumber;
  }

  /** Returns its values by key as spelled: first those written, then those from a default. */
  public Map<String, String> pairs() {
    return pairs;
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
