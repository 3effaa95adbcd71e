package io.topoplan.launch;

import com.google.common.collect.ImmutableMap;
import com.google.common.math.IntMath;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.slurm.HostList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the file that Huawei's Donau scheduler names in {@code CCS_ALLOC_FILE}. */
public final class DonauAllocation {
  private static final Pattern ENTRY =
      Pattern.compile("\\s*(\\S+)\\s+\\d+\\s+(\\d{1,6})(?:\\s.*)?");

  private DonauAllocation() {}

  /**
   * Returns each host's number of tasks, in the file's order. Lines are {@code host cores tasks},
   * and others are skipped, as Donau's own example scripts do.
   *
   * @throws InputException if no line is of that form, or a host's name is unsafe
   */
  public static Map<String, Integer> read(Source source) throws InputException {
    Map<String, Integer> tasks = new LinkedHashMap<>();
    List<String> lines = source.text().lines().toList();
    for (int i = 0; i < lines.size(); i++) {
      Matcher entry = ENTRY.matcher(lines.get(i));
      if (entry.matches()
          && !entry.group(1).startsWith("#")
          && Integer.parseInt(entry.group(2)) > 0) {
        try {
          tasks.merge(
              HostList.checkName(entry.group(1)),
              Integer.valueOf(entry.group(2)),
              IntMath::saturatedAdd);
        } catch (IllegalArgumentException e) {
          throw new InputException(source.name(), i + 1, String.valueOf(e.getMessage()));
        }
      }
    }
    if (tasks.isEmpty()) {
      throw new InputException(source.name(), 1, "has no line of the form 'host cores tasks'");
    }
    return ImmutableMap.copyOf(tasks);
  }
}
