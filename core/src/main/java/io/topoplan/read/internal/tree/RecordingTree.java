package io.topoplan.read.internal.tree;

import java.util.Collection;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Copies whatever is read through it. A capture is made by running the reader on one of these, so
 * it holds all that the reader needs and nothing else: no serial number, no MAC address.
 */
public final class RecordingTree extends FileTree {
  private final FileTree original;
  private final MemoryTree copy;
  private final BiFunction<String, byte[], byte[]> filter;

  /** Wraps a tree. {@code filter} maps a file's path and bytes to the bytes to read and copy. */
  public RecordingTree(
      FileTree original, MemoryTree copy, BiFunction<String, byte[], byte[]> filter) {
    this.original = original;
    this.copy = copy;
    this.filter = filter;
  }

  @Override
  protected Type type(String path) {
    Type type = original.type(path);
    if (type == Type.FOLDER) {
      copy.addFolder(path);
    }
    return type;
  }

  @Override
  protected String linkTarget(String path) {
    String target = original.linkTarget(path);
    copy.addLink(path, target);
    return target;
  }

  @Override
  protected byte @Nullable [] content(String path) {
    byte[] content = original.content(path);
    if (content != null) {
      content = filter.apply(path, content);
      copy.addFile(path, content);
    }
    return content;
  }

  @Override
  protected Collection<String> children(String path) {
    return original.children(path);
  }
}
