package io.topoplan.launch.internal.shell;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.collect.Lists;
import java.util.List;

/**
 * A script that a launcher passes to each rank on its command line, since hosts may share no files.
 *
 * @param definition lines that put it in variables
 * @param command the end of the launcher's command line, which runs it and then {@code "$@"}
 */
public record EmbeddedScript(String definition, String command) {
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
    String comment = "# " + purpose + "\n";
    if (pieces.size() == 1) {
      return new EmbeddedScript(
          comment + Sh.assign("topoplan_script", pieces.get(0).toString()),
          " \\\n  sh -c \"$topoplan_script\" topoplan \"$@\"\n");
    }
    StringBuilder definition = new StringBuilder(comment);
    StringBuilder words = new StringBuilder();
    StringBuilder join = new StringBuilder();
    for (int piece = 1; piece <= pieces.size(); piece++) {
      definition.append(Sh.assign("topoplan_script" + piece, pieces.get(piece - 1).toString()));
      words.append(" \"$topoplan_script" + piece + "\"");
      join.append(" \"${" + piece + "}\"");
    }
    return new EmbeddedScript(
        definition.toString(),
        " \\\n  sh -c 'topoplan_script=$(printf \"%s\\n\""
            + join
            + "); shift "
            + pieces.size()
            + "; eval \"$topoplan_script\"' topoplan"
            + words
            + " \"$@\"\n");
  }
}
