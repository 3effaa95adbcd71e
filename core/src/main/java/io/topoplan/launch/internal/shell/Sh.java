package io.topoplan.launch.internal.shell;

import io.topoplan.internal.ShellWords;
import io.topoplan.launch.internal.binding.RankBinding;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * Pieces of POSIX shell. Scripts prefix their variables, since the command inherits any that clash.
 */
public final class Sh {
  public static final String FAIL =
      """
      topoplan_fail() {
        printf 'topoplan: %s\\n' "$1" >&2
        exit 2
      }
      """;

  public static final String TEMPORARY_FOLDER =
      "topoplan_files=$(mktemp -d) || exit\ntrap 'rm -r \"$topoplan_files\"' EXIT\n";

  private Sh() {}

  /** Returns the start of a script, which refuses to run with too few arguments. */
  public static String start(String purpose, String usage, int arguments) {
    return "#!/bin/sh\n" + preamble(purpose, usage, arguments);
  }

  public static String preamble(String purpose, String usage, int arguments) {
    String complaint = ShellWords.quote("usage: " + usage);
    return ("# " + purpose.replace("\n", "\n# ") + "\n")
        + ("# Written by topoplan. Usage: " + usage + "\n")
        + "# shellcheck disable=SC2034 # Not every launcher needs all that is found out.\n"
        + FAIL
        + ("[ $# -ge " + arguments + " ] || topoplan_fail " + complaint + "\n");
  }

  /** Returns an export line for each variable. The defaults yield to values that are set. */
  public static String exports(Map<String, String> fixed, Map<String, String> defaults) {
    StringBuilder lines = new StringBuilder();
    fixed.forEach(
        (name, value) -> lines.append("export " + name + "=" + ShellWords.quote(value) + "\n"));
    // No default has a character that is special between double quotes.
    defaults.forEach(
        (name, value) -> lines.append("export " + name + "=\"${" + name + "-" + value + "}\"\n"));
    return lines.toString();
  }

  /** Returns a case over {@code $topoplan_rank}, with the given lines for each local rank. */
  public static String forEachRank(
      List<RankBinding> ranks, Function<RankBinding, String> lines, String otherwise) {
    StringBuilder text = new StringBuilder("case $topoplan_rank in\n");
    for (RankBinding rank : ranks) {
      text.append("  " + rank.localRank() + ")\n" + (lines.apply(rank) + ";;").indent(4));
    }
    String message =
        "local rank '$topoplan_rank' is beyond the plan, which has 0 to " + (ranks.size() - 1);
    return text + "  *) " + otherwise + " \"" + message + "\" ;;\nesac\n";
  }

  /** Returns lines that put a text in a variable, character for character. */
  public static String assign(String variable, String text) {
    return variable + "=$(cat <<'TOPOPLAN_END'\n" + text + "TOPOPLAN_END\n)\n";
  }
}
