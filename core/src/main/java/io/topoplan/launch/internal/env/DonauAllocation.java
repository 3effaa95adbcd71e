package io.topoplan.launch.internal.env;

import com.google.common.collect.ImmutableMap;
import com.google.common.math.IntMath;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.UsageException;
import io.topoplan.input.internal.Text;
import io.topoplan.input.internal.TextLine;
import io.topoplan.internal.SafeText;
import io.topoplan.slurm.HostList;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the file that Huawei's Donau scheduler names in {@code CCS_ALLOC_FILE}. */
public final class DonauAllocation {
  private static final Pattern ENTRY =
      Pattern.compile("\\s*(\\S+)\\s+\\d+\\s+(\\d{1,6})(?:\\s.*)?");

  /**
   * A host and its cores, with no count of tasks that makes sense. Skipping it would lose the host.
   */
  private static final Pattern DAMAGED =
      Pattern.compile("\\s*[\\w.-]+\\s+\\d+(?:\\s+[\\d-]\\S*.*)?\\s*");

  private DonauAllocation() {}

  /**
   * Returns each host's number of tasks, in the file's order. Lines are {@code host cores tasks},
   * and others are skipped, as Donau's own example scripts do.
   *
   * @throws InputException if no line is of that form, or a host's name is unsafe
   */
  public static Map<String, Integer> read(Source source) throws InputException {
    Map<String, Integer> tasks = new LinkedHashMap<>();
    Text text = Text.of(source);
    text.checkOneHost(line -> ENTRY.matcher(line.text()).matches());
    for (TextLine line : text.lines()) {
      Matcher entry = ENTRY.matcher(line.text());
      if (!entry.matches() && DAMAGED.matcher(line.text()).matches()) {
        throw new InputException(
            source.name(),
            line.number(),
            "expected 'host cores tasks', not " + SafeText.quote(line.text()));
      }
      if (entry.matches()
          && !entry.group(1).startsWith("#")
          && Integer.parseInt(entry.group(2)) > 0) {
        try {
          tasks.merge(
              HostList.checkName(entry.group(1)),
              Integer.valueOf(entry.group(2)),
              IntMath::saturatedAdd);
        } catch (UsageException e) {
          throw new InputException(source.name(), line.number(), String.valueOf(e.getMessage()));
        }
      }
    }
    if (tasks.isEmpty()) {
      throw new InputException(source.name(), 1, "has no line of the form 'host cores tasks'");
    }
    return ImmutableMap.copyOf(tasks);
  }

  /** Returns the allocation of the Donau job that has these variables, if they are of one. */
  public static Optional<Map<String, Integer>> in(Map<String, String> environment)
      throws InputException {
    String file =
        environment.getOrDefault(
            "CCS_ALLOC_FILE", environment.getOrDefault("CCSCHEDULER_ALLOC_FILE", ""));
    return file.isEmpty() ? Optional.empty() : Optional.of(read(Source.read(Path.of(file))));
  }
}
