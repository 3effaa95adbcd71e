package io.topoplan.host.internal.exec;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** Runs the vendors' programs, each within the time limit. */
public record Tools(String searchPath, TimeLimit limit) {
  private static final int MAX_OUTPUT = 8 << 20;

  /** What a program printed, on either stream. */
  public record Output(int status, String text) {}

  private Optional<Path> find(String program) {
    return Splitter.on(File.pathSeparatorChar)
        .splitToStream(searchPath)
        .filter(folder -> folder.startsWith("/"))
        .map(folder -> Path.of(folder, program))
        .filter(file -> Files.isRegularFile(file) && Files.isExecutable(file))
        .findFirst();
  }

  /** Runs a program and returns its output, or nothing if it is not installed. */
  public Optional<Output> run(String program, String... arguments) throws TimeLimit.Failure {
    Path file = find(program).orElse(null);
    if (file == null) {
      return Optional.empty();
    }
    String name =
        "`" + String.join(" ", Lists.asList(program, arguments)).replaceFirst("=.*", "") + "`";
    ProcessBuilder builder =
        new ProcessBuilder(Lists.asList(file.toString(), arguments)).redirectErrorStream(true);
    builder.environment().put("LC_ALL", "C");
    Process process;
    try {
      process = builder.start();
    } catch (IOException e) {
      throw new TimeLimit.Failure(name + " could not be started: " + e.getMessage(), false);
    }
    try {
      return limit.call(
          name,
          () -> {
            process.getOutputStream().close();
            byte[] output = process.getInputStream().readNBytes(MAX_OUTPUT);
            if (output.length == MAX_OUTPUT) {
              throw new IOException("it printed more than " + (MAX_OUTPUT >> 20) + " MiB");
            }
            return Optional.of(new Output(process.waitFor(), new String(output, UTF_8)));
          });
    } finally {
      // Process.destroyForcibly would also close the stream, and so wait for the blocked reader.
      List<ProcessHandle> children = process.descendants().toList();
      process.toHandle().destroyForcibly();
      children.forEach(ProcessHandle::destroyForcibly);
    }
  }
}
