package io.topoplan.input.internal;

/** A line of input that is kept to be quoted. Its text may be shortened. */
public record SourceLine(String source, long number, String text) {
  @Override
  public String toString() {
    return source + ":" + number + ": " + text;
  }
}
