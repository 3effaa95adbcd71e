package io.topoplan.slurm;

import com.google.common.base.Ascii;
import com.google.common.collect.Streams;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.slurm.internal.parse.ConfigParser;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * A parsed slurm.conf, gres.conf, cgroup.conf or topology.conf: lines of {@code Key=value}.
 *
 * <p>It follows {@code Include}, applies {@code NodeName=DEFAULT} and {@code
 * PartitionName=DEFAULT}, joins lines that end in a backslash, and ignores the letter case of keys.
 * It does not check whether Slurm knows a key.
 */
public final class ConfigFile {
  private static final Set<String> SUBJECT_KEYS = Set.of("nodename", "partitionname", "name");

  private final List<ConfigLine> lines;

  private final Map<String, ConfigLine> defaults;

  private ConfigFile(List<ConfigLine> lines, Map<String, ConfigLine> defaults) {
    this.defaults = Map.copyOf(defaults);
    this.lines = List.copyOf(lines);
  }

  /**
   * Reads a file and those that it includes, whose relative paths start at its folder.
   *
   * @throws InputException if one cannot be read, or has a line that is not keys and values
   */
  public static ConfigFile read(Path file) throws InputException {
    return read(Source.read(file));
  }

  /**
   * Reads a source. One that is not a file has no folder, and so can include nothing.
   *
   * @throws InputException if it has a line that is not keys and values
   */
  public static ConfigFile read(Source source) throws InputException {
    ConfigParser parser = new ConfigParser(source.file().orElse(null));
    return new ConfigFile(parser.parse(source), parser.defaults());
  }

  /** Returns the lines in order, without comments, includes and defaults. */
  public List<ConfigLine> lines() {
    return lines;
  }

  /**
   * Returns what a line added at the end would inherit from the {@code DEFAULT} lines.
   *
   * @param subject {@code NodeName} or {@code PartitionName}
   */
  public Optional<ConfigLine> defaults(String subject) {
    return Optional.ofNullable(defaults.get(Ascii.toLowerCase(subject)));
  }

  /** Returns the lines that give a global setting, ignoring those of nodes, partitions and GRES. */
  public List<ConfigLine> linesSetting(String key) {
    return lines.stream()
        .filter(
            line -> line.get(key).isPresent() && Collections.disjoint(line.keys(), SUBJECT_KEYS))
        .toList();
  }

  /** Returns the last value of a global setting, which is the one that Slurm uses. */
  public Optional<String> setting(String key) {
    return Streams.findLast(linesSetting(key).stream()).flatMap(line -> line.get(key));
  }
}
