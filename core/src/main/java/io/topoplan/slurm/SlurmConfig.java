package io.topoplan.slurm;

import com.google.common.collect.ImmutableMap;
import java.util.Collection;
import java.util.List;
import java.util.Map;

/** Generated configuration, not yet written anywhere. */
public final class SlurmConfig {
  /**
   * A way in which the existing configuration no longer fits the hardware.
   *
   * @param file the generated file that mends it
   * @param text the hosts, and what differs
   */
  public record Change(String file, String text) {}

  private final Map<String, String> files;
  private final List<String> warnings;
  private final List<Change> changes;
  private final Map<String, String> unusableHosts;
  private final List<String> absentHosts;

  SlurmConfig(
      Map<String, String> files,
      List<String> warnings,
      List<Change> changes,
      Map<String, String> unusableHosts,
      Collection<String> absentHosts) {
    this.unusableHosts = ImmutableMap.copyOf(unusableHosts);
    this.changes = List.copyOf(changes);
    this.absentHosts = List.copyOf(absentHosts);
    this.files = ImmutableMap.copyOf(files);
    this.warnings = List.copyOf(warnings);
  }

  /**
   * Returns each file's text by its name, such as {@code gres.conf}. {@code README.txt} says where
   * each goes.
   */
  public Map<String, String> files() {
    return files;
  }

  /** Returns what was left out and why, and what the administrator should check. */
  public List<String> warnings() {
    return warnings;
  }

  /**
   * Returns how the existing configuration differs from this one, for the nodes that were read.
   * Comments, the site's own settings and small differences in memory do not count.
   */
  public List<Change> changes() {
    return changes;
  }

  /**
   * Returns the hosts that could not be used, each with the cause. They keep any lines they had.
   */
  public Map<String, String> unusableHosts() {
    return unusableHosts;
  }

  /** Returns the hosts that are in the earlier files and were not added. They keep their lines. */
  public List<String> absentHosts() {
    return absentHosts;
  }
}
