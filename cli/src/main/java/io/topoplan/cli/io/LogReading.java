package io.topoplan.cli.io;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableSet;
import io.topoplan.input.InputException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Streams NCCL logs into an audit, and reports progress on large ones. */
public final class LogReading {
  private static final long BYTES_PER_REPORT = 128L << 20;

  /** Takes one stream, and leaves it open. */
  public interface Taker {
    void take(String name, InputStream stream) throws InputException;
  }

  private final Taker taker;
  private final Terminal terminal;
  private long bytes;

  public LogReading(Taker taker, Terminal terminal) {
    this.taker = taker;
    this.terminal = terminal;
  }

  /** Reads each file, all files below each folder, and standard input for a dash. */
  public void read(Iterable<String> names) throws InputException {
    for (String name : ImmutableSet.copyOf(names)) {
      if (name.equals(Terminal.STANDARD_STREAM)) {
        taker.take(Terminal.STDIN_NAME, counted(terminal.takeInput()));
        continue;
      }
      for (Path file : files(Path.of(name))) {
        try (InputStream stream = Files.newInputStream(file)) {
          taker.take(file.toString(), counted(stream));
        } catch (IOException e) {
          throw new InputException(file.toString(), e);
        }
      }
    }
  }

  private static List<Path> files(Path path) throws InputException {
    if (!Files.isDirectory(path)) {
      return List.of(path);
    }
    try (Stream<Path> below = Files.walk(path, FileVisitOption.FOLLOW_LINKS)) {
      List<Path> files = below.filter(Files::isRegularFile).sorted().toList();
      if (files.isEmpty()) {
        throw new InputException(path.toString(), "has no files");
      }
      return files;
    } catch (IOException e) {
      throw new InputException(path.toString(), e);
    } catch (UncheckedIOException e) {
      throw new InputException(path.toString(), requireNonNull(e.getCause()));
    }
  }

  private InputStream counted(InputStream stream) {
    return new FilterInputStream(stream) {
      @Override
      public int read(byte[] buffer, int offset, int length) throws IOException {
        int read = in.read(buffer, offset, length);
        long before = bytes;
        bytes += Math.max(0, read);
        if (bytes / BYTES_PER_REPORT > before / BYTES_PER_REPORT) {
          terminal.tell("read " + (bytes >> 20) + " MiB of logs");
        }
        return read;
      }
    };
  }
}
