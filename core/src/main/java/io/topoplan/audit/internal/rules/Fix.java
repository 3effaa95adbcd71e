package io.topoplan.audit.internal.rules;

import static java.util.stream.Collectors.joining;

import io.topoplan.internal.SafeText;
import java.util.stream.Stream;

/** Formats the fix of a finding as text that can be pasted into a shell or a file. */
public final class Fix {
  private Fix() {}

  /** Returns advice as a comment, and then the lines to paste. No input can add a line. */
  public static String of(String advice, String... lines) {
    return Stream.concat(SafeText.comment(advice, 89), Stream.of(lines).map(SafeText::printable))
        .collect(joining("\n"));
  }
}
