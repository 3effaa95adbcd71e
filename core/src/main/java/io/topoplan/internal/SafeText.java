package io.topoplan.internal;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Makes other people's text safe to put in a message or a generated file. */
public final class SafeText {
  private static final int MAX_QUOTE_LENGTH = 60;
  private static final CharMatcher CONTROL = CharMatcher.javaIsoControl();

  private SafeText() {}

  /** Returns input in quotes, short enough for a message. */
  public static String quote(String input) {
    return "'" + printable(Ascii.truncate(input.strip(), MAX_QUOTE_LENGTH, "...")) + "'";
  }

  /** Returns text that can neither steer a terminal nor add a line to a file. */
  public static String printable(String text) {
    return CONTROL.replaceFrom(CONTROL.and(CharMatcher.whitespace()).replaceFrom(text, ' '), '?');
  }

  /** Returns the text wrapped into # comment lines of this width. A longer word stays whole. */
  public static Stream<String> comment(String text, int width) {
    return Pattern.compile("\\S.{0," + (width - "# x".length()) + "}(?= |$)|\\S+")
        .matcher(printable(text))
        .results()
        .map(line -> "# " + line.group());
  }
}
