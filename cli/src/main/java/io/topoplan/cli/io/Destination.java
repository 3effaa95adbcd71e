package io.topoplan.cli.io;

import static io.topoplan.input.UsageException.checkUsage;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Maps;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The file, folder or stream that {@code --out} names. */
public final class Destination {
  /** A file's default name and its content. Only the owner may read a private one. */
  @SuppressWarnings("ArrayRecordComponent") // Results are never compared.
  public record Result(String name, byte[] content, boolean isPrivate) {
    public static Result of(String name, String text) {
      return new Result(name, text.getBytes(UTF_8), /* isPrivate= */ false);
    }
  }

  private static final Set<String> STANDARD_OUTPUT =
      Set.of(Terminal.STANDARD_STREAM, "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1");

  private final String name;
  private final boolean replace;
  private final Terminal terminal;

  public Destination(String name, boolean replace, Terminal terminal) {
    checkUsage(!name.isEmpty(), "--out is empty; - is standard output");
    this.name = name;
    this.replace = replace;
    this.terminal = terminal;
  }

  public boolean isStandardOutput() {
    return STANDARD_OUTPUT.contains(name);
  }

  /** Writes one result, under its own name if this is a folder, and returns where it went. */
  public Path write(Result result) throws IOException {
    Path path = Path.of(name);
    if (isStandardOutput()) {
      if (result.isPrivate()) {
        OutputFile.makePrivate(Path.of("/proc/self/fd/1"));
      }
      terminal.out().write(result.content());
      terminal.out().flush();
      return path;
    }
    Path file =
        name.endsWith("/") || name.endsWith("/.") || Files.isDirectory(path)
            ? path.resolve(result.name())
            : path;
    new OutputFiles(Map.of(file, result), terminal).write(replace);
    return file;
  }

  /** Writes results that belong together into this folder. */
  public void writeAll(List<Result> results) throws IOException {
    files(results).write(replace);
  }

  /** Returns the files that {@link #writeAll} would write. */
  public OutputFiles files(List<Result> results) {
    return new OutputFiles(
        Maps.uniqueIndex(results, result -> Path.of(name, result.name())), terminal);
  }
}
