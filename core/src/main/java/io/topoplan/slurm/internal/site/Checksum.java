package io.topoplan.slurm.internal.site;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Tells whether someone has edited a generated file whose edits a later run cannot carry over. */
public final class Checksum {
  private static final String LEAD = " This checksum lets topoplan see edits, and keep them: ";
  private static final Pattern LINE = Pattern.compile("(?m)^\\S+" + Pattern.quote(LEAD) + "(\\w+)");

  private Checksum() {}

  /**
   * Returns a text with a last line, a comment that starts with this sign, that has its checksum.
   */
  public static String appendTo(String text, String commentSign) {
    return text + commentSign + LEAD + of(text) + "\n";
  }

  /** Returns whether a file has a checksum, and no longer fits it. White space does not count. */
  static boolean showsEdits(Source file) throws InputException {
    Matcher line = LINE.matcher(file.text());
    return line.find() && !line.group(1).equals(of(line.replaceFirst("")));
  }

  private static String of(String text) {
    return Hashing.crc32().hashString(text.replaceAll("\\s", ""), UTF_8).toString();
  }
}
