package io.topoplan.slurm;

import com.google.common.collect.ImmutableMap;
import java.util.List;
import java.util.Map;

/** Generated configuration, not yet written anywhere. */
public final class SlurmConfig {
  private final Map<String, String> files;
  private final List<String> warnings;

  SlurmConfig(Map<String, String> files, List<String> warnings) {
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
}
