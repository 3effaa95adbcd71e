package io.topoplan.input.internal;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.google.common.base.CharMatcher;
import java.io.IOException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Removes from a line what terminals, editors, browsers, mail and container runtimes add to a
 * program's output. Indentation and tabs stay. {@link HostPrefixes} removes the prefixes that can
 * only be recognised by comparing lines.
 */
final class LineCleaner {
  /** A paste may keep a colour code's escape character, spell it out, mangle it or drop it. */
  private static final Pattern ESCAPE =
      Pattern.compile(
          "\\e(?:\\[[0-9;?]{0,40}[A-Za-z]|][^\\a\\e]{0,300}(?:\\a|\\e\\\\)|\\(B)"
              + "|(?:[\\u241b\\ufffd]|\\^\\[|\\\\(?:e|033|x1[bB]|u001[bB]))\\[[0-9;]{0,20}m"
              + "|\\[[0-9;]{1,20}m");

  /** Byte order marks, zero-width characters and marks of writing direction. */
  private static final CharMatcher MARK =
      CharMatcher.anyOf("\ufeff\u2060").or(CharMatcher.inRange('\u200b', '\u200f'));

  /** White space but tabs. Bytes that are not UTF-8 count too, so that no two words are joined. */
  private static final CharMatcher ODD_SPACE =
      CharMatcher.whitespace().or(CharMatcher.is('\ufffd')).and(CharMatcher.isNot('\t'));

  private static final Pattern PREFIX =
      Pattern.compile(
          // A quotation in mail or Markdown.
          "(?: {0,3}> ?)*+"

              // kubectl logs --timestamps, and the kubelet's own files
              + "(?:\\d{4}-\\d\\d-\\d\\dT[\\d:.]++(?:Z|[+-][\\d:]++)(?: std(?:out|err) [FP])?(?:"
              + " |$))?"

              // A whole line that opens or closes a block of code in Markdown.
              + "(?: *+```\\w*+ *+$)?");

  private static final Pattern DOCKER_RECORD = Pattern.compile(" *+\\{ ?\"log\" ?: ?\"");

  private LineCleaner() {}

  static String clean(String raw) {
    String line = raw.contains("\"log\"") ? withoutDockerJson(raw) : raw;
    boolean plain = isPrintableAscii(line);
    if (!plain || hasColourCode(line)) {
      line = ESCAPE.matcher(line).replaceAll("");
    }
    if (!plain) {
      line = ODD_SPACE.replaceFrom(MARK.removeFrom(line), ' ');
    }
    line = line.replace("&nbsp;", " ");
    if (!mayHavePrefix(line)) {
      return line;
    }
    Matcher prefix = PREFIX.matcher(line);
    return prefix.lookingAt() ? line.substring(prefix.end()) : line;
  }

  // Logs can have gigabytes. These three checks spare nearly every line the slow patterns.
  private static boolean mayHavePrefix(String line) {
    return line.startsWith("-", "2000".length())
        || (!line.isEmpty() && " >`".indexOf(line.charAt(0)) >= 0);
  }

  private static boolean isPrintableAscii(String line) {
    for (int i = 0; i < line.length(); i++) {
      char c = line.charAt(i);
      if (c > '~' || (c < ' ' && c != '\t')) {
        return false;
      }
    }
    return true;
  }

  private static boolean hasColourCode(String line) {
    for (int at = line.indexOf('['); at >= 0; at = line.indexOf('[', at)) {
      do {
        at++;
      } while (at < line.length()
          && (Character.isDigit(line.charAt(at)) || line.charAt(at) == ';'));
      if (line.startsWith("m", at)) {
        return true;
      }
    }
    return false;
  }

  /** Unwraps a line of Docker's own log files, which is the field {@code log} of a JSON object. */
  private static String withoutDockerJson(String line) {
    if (!DOCKER_RECORD.matcher(line).lookingAt()) {
      return line;
    }
    try (JsonParser record = Json.FACTORY.createParser(line)) {
      record.nextToken();
      record.nextValue();
      return CharMatcher.anyOf("\r\n").trimTrailingFrom(record.getText());
    } catch (IOException cutShort) {
      return line;
    }
  }

  /** Loads Jackson only for input that needs it. */
  private static final class Json {
    static final JsonFactory FACTORY = new JsonFactory();
  }
}
