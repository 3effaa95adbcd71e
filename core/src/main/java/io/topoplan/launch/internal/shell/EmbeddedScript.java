package io.topoplan.launch.internal.shell;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A script that a launcher passes to each rank on its command line, since hosts may share no files.
 *
 * @param definition lines that put it in variables
 * @param variables their names
 */
public record EmbeddedScript(String definition, List<String> variables) {
  /** Linux allows 128 KiB in one argument, and usually 2 MiB in all. */
  private static final int MAX_ARGUMENT = 120 << 10;

  private static final int MAX_ARGUMENTS = 14;

  /** Takes a comment on the lines, and the lines, of which none may be very long. */
  static EmbeddedScript of(String purpose, String lines) {
    List<StringBuilder> pieces = Lists.newArrayList(new StringBuilder());
    for (String line : (Sh.FAIL + lines).lines().toList()) {
      if (pieces.get(pieces.size() - 1).length() + line.length() > MAX_ARGUMENT) {
        pieces.add(new StringBuilder());
      }
      pieces.get(pieces.size() - 1).append(line).append('\n');
    }
    checkUsage(
        pieces.size() <= MAX_ARGUMENTS,
        "these hosts differ in too many ways for one command line; use the wrapper, with the"
            + " slurm-hostfile or the openmpi rankfile");
    List<String> variables =
        IntStream.rangeClosed(1, pieces.size())
            .mapToObj(piece -> "topoplan_script" + (piece == 1 ? "" : piece))
            .toList();
    return new EmbeddedScript(
        Streams.zip(variables.stream(), pieces.stream().map(String::valueOf), Sh::assign)
            .collect(joining("", "# " + purpose + "\n", "")),
        variables);
  }

  /**
   * Returns the end of the launcher's command line, which runs the script and then {@code "$@"}.
   */
  public String command() {
    int pieces = variables.size();
    String join =
        IntStream.rangeClosed(1, pieces)
            .mapToObj(piece -> " \"${" + piece + "}\"")
            .collect(joining());
    return pieces == 1
        ? " \\\n  sh -c \"$topoplan_script\" topoplan \"$@\"\n"
        : " \\\n  sh -c 'topoplan_script=$(printf \"%s\\n\""
            + join
            + "); shift "
            + pieces
            + "; eval \"$topoplan_script\"' topoplan"
            + words()
            + " \"$@\"\n";
  }

  /**
   * Returns lines that start a launcher which passes its environment on, but rewrites {@code $$} in
   * arguments, as torchrun does.
   */
  public String throughEnvironment(String launcher) {
    String names = String.join(" ", variables);
    return definition
        + "export "
        + names
        + "\n# shellcheck disable=SC2016 # Each rank expands it.\n"
        + launcher
        + " \\\n  sh -c 'eval \"unset "
        + names
        + "; $(printf \"%s\\n\""
        + words()
        + ")\"' topoplan \"$@\"\n";
  }

  private String words() {
    return variables.stream().map(name -> " \"$" + name + "\"").collect(joining());
  }
}
