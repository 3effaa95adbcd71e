package io.topoplan.input.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.util.function.ObjLongConsumer;

/** Decodes an input of any size, and passes on each line, cleaned by {@link LineCleaner}. */
public final class CleanLines {
  private static final int BUFFER_CHARS = 8192;

  private CleanLines() {}

  /**
   * Reads the stream to its end. The last line is empty if the input ends with a line end.
   *
   * <p>The input is taken as UTF-8. ASCII that was saved as UTF-16, as PowerShell does, differs
   * from that only by NULs and a byte order mark, which are dropped.
   *
   * @param longest a longer line comes in pieces, which bounds the memory that is needed
   * @param taker gets each line with its number as grep counts it: a carriage return alone, as from
   *     a progress bar, ends a line but does not count
   */
  public static void forEach(InputStream plain, int longest, ObjLongConsumer<String> taker)
      throws IOException {
    Reader reader = new InputStreamReader(plain, UTF_8);
    char[] buffer = new char[BUFFER_CHARS];
    StringBuilder line = new StringBuilder();
    long number = 1;
    boolean atStart = true;
    char previous = 0;
    for (int read; (read = reader.read(buffer)) >= 0; ) {
      for (int i = 0; i < read; i++) {
        char c = buffer[i];
        atStart &= c == '\ufeff' || c == '\ufffd';
        if (c == 0 || atStart) {
          continue;
        }
        boolean ends = c == '\n' || c == '\r';
        if ((ends && (c == '\r' || previous != '\r')) || line.length() == longest) {
          taker.accept(LineCleaner.clean(line.toString()), number);
          line.setLength(0);
        }
        if (!ends) {
          line.append(c);
        }
        number += c == '\n' ? 1 : 0;
        previous = c;
      }
    }
    taker.accept(LineCleaner.clean(line.toString()), number);
  }
}
