package io.topoplan.launch.internal.env;

import static io.topoplan.input.UsageException.checkUsage;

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

  /** A host and its cores, without a valid count of tasks. Skipping it would lose the host. */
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
      try {
        if (!entry.matches()) {
          checkUsage(
              !DAMAGED.matcher(line.text()).matches(),
              "expected 'host cores tasks', not %s",
              SafeText.quote(line.text()));
        } else if (!entry.group(1).startsWith("#") && Integer.parseInt(entry.group(2)) > 0) {
          String host = HostList.checkName(entry.group(1));
          tasks.merge(host, Integer.valueOf(entry.group(2)), IntMath::saturatedAdd);
        }
      } catch (UsageException e) {
        throw new InputException(source.name(), line.number(), String.valueOf(e.getMessage()));
      }
    }
    if (tasks.isEmpty()) {
      throw new InputException(source.name(), 1, "has no line of the form 'host cores tasks'");
    }
    return ImmutableMap.copyOf(tasks);
  }

  /** Reads the allocation file that these variables name, if they name one. */
  public static Optional<Map<String, Integer>> in(Map<String, String> environment)
      throws InputException {
    String file =
        environment.getOrDefault(
            "CCS_ALLOC_FILE", environment.getOrDefault("CCSCHEDULER_ALLOC_FILE", ""));
    return file.isEmpty() ? Optional.empty() : Optional.of(read(Source.read(Path.of(file))));
  }
}
