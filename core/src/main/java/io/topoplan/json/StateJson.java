package io.topoplan.json;

import io.topoplan.input.InputException;
import io.topoplan.json.internal.StateCodec;
import io.topoplan.plan.ClusterState;
import java.io.IOException;
import java.io.InputStream;
import java.io.Writer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;

/**
 * A snapshot of a {@link ClusterState} as JSON, in the schema {@code topoplan/state/1}. It has the
 * cluster too, so a restored state needs nothing else, and decides as the first would have.
 */
public final class StateJson {
  private StateJson() {}

  /**
   * Writes a snapshot, and leaves the writer open. Other threads wait only while the state is
   * copied.
   */
  public static void write(ClusterState state, Writer out) throws IOException {
    StateCodec.write(state.copy(), out);
  }

  /** Replaces a file by a snapshot in one step, so that a crash leaves the old one or the new. */
  public static void write(ClusterState state, Path file) throws IOException {
    Path next =
        Files.createTempFile(
            file.toAbsolutePath().getParent(), file.getFileName().toString(), ".tmp");
    try {
      try (FileChannel channel = FileChannel.open(next, StandardOpenOption.WRITE)) {
        Writer out = Channels.newWriter(channel, StandardCharsets.UTF_8);
        write(state, out);
        out.flush();
        channel.force(true);
      }
      Files.move(next, file, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(next);
    }
  }

  /**
   * Reads a snapshot of any size, and leaves the stream open.
   *
   * @param name what messages call the stream
   * @throws InputException if it is no snapshot, is cut short, or gives anything to two jobs
   */
  public static ClusterState read(String name, InputStream in) throws InputException, IOException {
    return StateCodec.read(name, in);
  }

  /** Reads a snapshot from a file. */
  public static ClusterState read(Path file) throws InputException, IOException {
    try (InputStream in = Files.newInputStream(file)) {
      return read(file.toString(), in);
    }
  }
}
