package io.topoplan.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.topoplan.input.internal.Decompression;
import io.topoplan.input.internal.SourceBytes;
import io.topoplan.input.internal.Text;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One input, with the name that messages call it by: some bytes, or a folder.
 *
 * <p>The bytes may be compressed with gzip, bzip2 or xz.
 */
public final class Source {
  private final String name;
  private final byte @Nullable [] bytes;
  private final @Nullable Path path;

  private Source(String name, byte @Nullable [] bytes, @Nullable Path path) {
    this.name = name;
    this.bytes = bytes;
    this.path = path;
  }

  /** Returns text that is already in memory, such as a command's output. */
  public static Source of(String name, String text) {
    return new Source(name, text.getBytes(UTF_8), null);
  }

  /**
   * Reads a file or a pipe. For a folder it keeps only the path, and its files are read later.
   *
   * @throws InputException if it cannot be read, or has more than 16 MiB
   */
  public static Source read(Path file) throws InputException {
    String name = file.toString();
    if (Files.isDirectory(file)) {
      return new Source(name, null, file);
    }
    try (InputStream stream = Files.newInputStream(file)) {
      return new Source(name, SourceBytes.readAll(name, stream), file);
    } catch (IOException e) {
      throw new InputException(name, e);
    }
  }

  /**
   * Reads a stream to its end, and leaves it open.
   *
   * @throws InputException if it cannot be read, or has more than 16 MiB
   */
  public static Source read(String name, InputStream stream) throws InputException {
    try {
      return new Source(name, SourceBytes.readAll(name, stream), null);
    } catch (IOException e) {
      throw new InputException(name, e);
    }
  }

  /** Returns the name that messages use. */
  public String name() {
    return name;
  }

  /** Returns the file that was read, if this source is one. */
  public Optional<Path> file() {
    return bytes == null ? Optional.empty() : Optional.ofNullable(path);
  }

  /** Returns the folder, if this source is one. */
  public Optional<Path> folder() {
    return bytes == null ? Optional.ofNullable(path) : Optional.empty();
  }

  /**
   * Returns a new stream over the decompressed bytes, which supports {@code mark}.
   *
   * @throws InputException if this is a folder, or its compression cannot be undone
   */
  public InputStream open() throws InputException {
    if (bytes == null) {
      throw new InputException(name, "is a folder, not a file");
    }
    try {
      return Decompression.open(new ByteArrayInputStream(bytes));
    } catch (IOException e) {
      throw new InputException(name, e);
    }
  }

  /**
   * Returns the text, without what pasting and remote shells add: colour codes, invisible
   * characters, odd spaces, and prefixes such as pdsh's on each line.
   *
   * @throws InputException as {@link #open} does, or if there are more than 16 MiB of it
   */
  public String text() throws InputException {
    return Text.of(this).content();
  }

  @Override
  public String toString() {
    return name;
  }
}
