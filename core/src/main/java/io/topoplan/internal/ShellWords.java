package io.topoplan.internal;

import java.util.regex.Pattern;

/** Quotes words for a POSIX shell. */
public final class ShellWords {
  private static final Pattern PLAIN = Pattern.compile("[\\w/][\\w.,:/+=-]*");

  private ShellWords() {}

  public static String quote(String word) {
    return PLAIN.matcher(word).matches() ? word : "'" + word.replace("'", "'\\''") + "'";
  }
}
