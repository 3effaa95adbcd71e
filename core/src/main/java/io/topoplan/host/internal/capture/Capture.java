package io.topoplan.host.internal.capture;

import io.topoplan.input.InputException;
import io.topoplan.model.Topology;
import io.topoplan.read.internal.merge.Merger;
import io.topoplan.read.internal.source.FolderReader;
import io.topoplan.read.internal.tree.Archives;
import io.topoplan.read.internal.tree.MemoryTree;
import java.io.IOException;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/**
 * A machine's raw sources, as an archive holds them. It has the host's name and the GPUs' UUIDs,
 * but no serial number and no MAC address.
 */
public final class Capture {
  static final String SOURCE = "this machine";

  final MemoryTree files = new MemoryTree();
  private @Nullable Topology topology;

  Capture() {}

  /**
   * Returns the node, exactly as reading the archive would.
   *
   * @throws InputException if the sources cannot be used
   */
  public Topology topology() throws InputException {
    if (topology == null) {
      topology = Merger.merge(FolderReader.read(SOURCE, files, /* mayNest= */ false));
    }
    return topology;
  }

  /**
   * Writes the archive, a tar.gz, and leaves the stream open.
   *
   * @throws IOException if the stream fails
   */
  public void writeTo(OutputStream out) throws IOException {
    Archives.write(files, out);
  }
}
