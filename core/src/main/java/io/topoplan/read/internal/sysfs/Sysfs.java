package io.topoplan.read.internal.sysfs;

import com.google.common.primitives.Ints;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.internal.CpuMasks;
import io.topoplan.read.internal.tree.FileTree;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Typed reads of the kernel's one-value files. A file that is absent gives null. */
record Sysfs(String source, FileTree tree) {
  /** Reads the first of the files that exists. Names ending in "list" hold lists; others, masks. */
  @Nullable CpuSet cpus(String folder, String... names) throws InputException {
    for (String name : names) {
      CpuSet cpus =
          parse(folder + "/" + name, name.endsWith("list") ? CpuSet::parse : CpuMasks::parse);
      if (cpus != null) {
        return cpus;
      }
    }
    return null;
  }

  @Nullable CpuSet list(String path) throws InputException {
    return parse(path, CpuSet::parse);
  }

  private @Nullable CpuSet parse(String path, Function<String, CpuSet> parser)
      throws InputException {
    String text = tree.text(path);
    try {
      return text == null ? null : parser.apply(text);
    } catch (UsageException e) {
      throw new InputException(source + "/" + path, 1, String.valueOf(e.getMessage()));
    }
  }

  @Nullable Integer number(String path) {
    return Ints.tryParse(tree.textOrEmpty(path));
  }

  /** Returns the first group of the pattern's first match in a file. */
  @Nullable String find(String path, Pattern pattern) {
    Matcher match = pattern.matcher(tree.textOrEmpty(path));
    return match.find() ? match.group(1) : null;
  }

  /**
   * Returns the first value of each field in a file. The pattern matches a line, with groups for
   * both.
   */
  Map<String, String> fields(String path, Pattern line) {
    Map<String, String> fields = new HashMap<>();
    tree.textOrEmpty(path)
        .lines()
        .map(line::matcher)
        .filter(Matcher::matches)
        .forEach(field -> fields.putIfAbsent(field.group(1), field.group(2)));
    return fields;
  }

  /** Returns N for each entry of a folder that is named {@code prefix} and N, ascending. */
  int[] numbered(String folder, String prefix, int limit) throws InputException {
    int[] numbers =
        tree.list(folder).stream()
            .filter(name -> name.startsWith(prefix))
            .map(name -> Ints.tryParse(name.substring(prefix.length())))
            .filter(number -> number != null && number >= 0)
            .mapToInt(Integer::intValue)
            .sorted()
            .toArray();
    if (numbers.length > 0 && numbers[numbers.length - 1] >= limit) {
      throw new InputException(
          source + "/" + folder,
          prefix + numbers[numbers.length - 1] + " is above the limit of " + (limit - 1));
    }
    return numbers;
  }
}
