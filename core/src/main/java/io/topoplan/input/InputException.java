package io.topoplan.input;

import static java.util.Objects.requireNonNullElse;

import io.topoplan.internal.SafeText;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.util.OptionalInt;

/** Input that cannot be used. The message reads {@code file:line: cause}, on one line. */
public final class InputException extends Exception {
  private static final long serialVersionUID = 1;

  /** The name of the input. */
  private final String source;

  /** The line, from 1; 0 for the input as a whole. */
  private final int line;

  /** The cause, without the place. */
  private final String problem;

  /** Reports a problem with the input as a whole. */
  public InputException(String source, String problem) {
    this(source, 0, problem);
  }

  /** Reports a problem on a line, counted from 1; 0 stands for the input as a whole. */
  public InputException(String source, int line, String problem) {
    // Input is quoted in messages, and must not be able to steer a terminal.
    super(SafeText.printable(source + (line > 0 ? ":" + line : "") + ": " + problem));
    this.source = source;
    this.line = line;
    this.problem = problem;
  }

  /** Reports that the input could not be read at all. */
  public InputException(String source, IOException cause) {
    this(source, describe(cause));
    initCause(cause);
  }

  private static String describe(IOException failure) {
    if (failure instanceof NoSuchFileException) {
      return "no such file";
    }
    if (failure instanceof AccessDeniedException) {
      return "permission denied";
    }
    return "cannot be read: " + requireNonNullElse(failure.getMessage(), "it ends too early");
  }

  /** Returns the name of the input, usually its path. */
  public String source() {
    return source;
  }

  /** Returns the line, counted from 1, if the problem has one. */
  public OptionalInt line() {
    return line > 0 ? OptionalInt.of(line) : OptionalInt.empty();
  }

  /** Returns the cause, without the place. */
  public String problem() {
    return problem;
  }
}
