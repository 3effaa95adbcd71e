package io.topoplan.read;

import com.google.auto.value.AutoValue;
import java.nio.file.Path;

/** A node of a {@link Fleet} whose sources cannot be used. */
@AutoValue
public abstract class UnreadableNode {
  UnreadableNode() {}

  static UnreadableNode of(String host, String listedAs, Path file, String cause) {
    return new AutoValue_UnreadableNode(host, listedAs, file, cause);
  }

  /**
   * Returns the host's name: the one in its capture, if that much can be read and no other node has
   * it, and otherwise {@link #listedAs}.
   */
  public abstract String host();

  /** Returns its name in {@link Fleet#hosts}, which comes from the name of its file. */
  public abstract String listedAs();

  /** Returns the file or folder at fault. */
  public abstract Path file();

  /** Returns what is wrong, on one line, as {@code file:line: cause}. */
  public abstract String cause();
}
