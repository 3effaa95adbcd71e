package io.topoplan.internal;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Objects;

/** Reads the text files that are packed with the library. */
public final class Bundled {
  private Bundled() {}

  /** Returns a file that lies beside a class. */
  public static String text(Class<?> neighbour, String name) {
    try (InputStream text = Objects.requireNonNull(neighbour.getResourceAsStream(name), name)) {
      return new String(text.readAllBytes(), StandardCharsets.UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
