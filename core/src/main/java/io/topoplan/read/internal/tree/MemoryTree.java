package io.topoplan.read.internal.tree;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A tree held in memory: an archive that was read, or a capture that is being made. */
public final class MemoryTree extends FileTree {
  final Map<String, Type> types = new HashMap<>(Map.of("", Type.FOLDER));

  /** A file's bytes, or a link's target. */
  private final Map<String, byte[]> contents = new HashMap<>();

  private final Map<String, List<String>> folders = new HashMap<>();

  public void addFolder(String path) {
    add(path, Type.FOLDER);
  }

  public void addFile(String path, byte[] content) {
    add(path, Type.FILE);
    contents.put(path, content);
  }

  public void addLink(String path, String target) {
    add(path, Type.LINK);
    contents.put(path, target.getBytes(UTF_8));
  }

  public void removeFile(String path) {
    types.remove(path);
    contents.remove(path);
    children(parent(path)).remove(name(path));
  }

  /** Returns how many files, folders and links there are. */
  int size() {
    return types.size();
  }

  private void add(String path, Type type) {
    if (!path.isEmpty() && types.put(path, type) == null) {
      if (!types.containsKey(parent(path))) {
        addFolder(parent(path));
      }
      folders.computeIfAbsent(parent(path), unused -> new ArrayList<>()).add(name(path));
    }
  }

  @Override
  protected Type type(String path) {
    return types.getOrDefault(path, Type.NOTHING);
  }

  @Override
  protected String linkTarget(String path) {
    return new String(content(path), UTF_8);
  }

  @Override
  protected byte[] content(String path) {
    return requireNonNull(contents.get(path));
  }

  @Override
  protected Collection<String> children(String path) {
    return folders.getOrDefault(path, new ArrayList<>());
  }
}
