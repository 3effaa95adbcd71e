package io.topoplan.read.internal.text;

import com.google.common.base.Ascii;
import io.topoplan.input.internal.Text;
import io.topoplan.input.internal.TextLine;
import io.topoplan.internal.SafeText;
import io.topoplan.model.Diagnostic;
import java.util.List;
import java.util.Optional;

/** Recognises what nvidia-smi prints in place of its output when it cannot reach any GPU. */
public final class SmiFailures {
  private static final String QUOTE = "nvidia-smi says: ";
  private static final int MAX_QUOTED = 200;
  private static final List<String> STARTS =
      List.of(
          "NVIDIA-SMI has failed",
          "NVIDIA-SMI couldn't find",
          "Failed to initialize NVML",
          "No devices were found");

  private SmiFailures() {}

  /** Returns the first line that reports such a failure. */
  public static Optional<TextLine> find(Text text) {
    if (STARTS.stream().anyMatch(text.content()::contains)) {
      for (TextLine line : text.lines()) {
        if (STARTS.stream().anyMatch(line.text().strip()::startsWith)) {
          return Optional.of(line);
        }
      }
    }
    return Optional.empty();
  }

  /** Returns the fault that a text reports, if any. */
  public static Optional<Diagnostic> fault(Text text) {
    return find(text).map(line -> Diagnostic.of(Diagnostic.Kind.FAULT, quote(line.text())));
  }

  /** Returns a line of nvidia-smi's as a message. */
  public static String quote(String line) {
    return QUOTE + SafeText.printable(Ascii.truncate(line.strip(), MAX_QUOTED, "..."));
  }

  /** Returns whether a diagnostic's text came from {@link #quote}. */
  public static boolean isQuote(Diagnostic diagnostic) {
    return diagnostic.text().startsWith(QUOTE);
  }
}
