package io.topoplan.read.internal.tree;

import io.topoplan.internal.Limits;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A folder on disk. What cannot be read counts as absent, and pipes and devices are never opened.
 */
public final class DiskTree extends FileTree {
  /** One more than a source may have, so that a larger file is refused and not cut short. */
  private static final int MAX_BYTES = Limits.SOURCE_BYTES + 1;

  private final Path root;
  private final Map<String, Type> types = new HashMap<>(Map.of("", Type.FOLDER));

  public DiskTree(Path root) {
    this.root = root;
  }

  /** Makes a path count as absent. */
  public void hide(String path) {
    types.put(path, Type.NOTHING);
  }

  @Override
  protected Type type(String path) {
    return types.computeIfAbsent(path, this::stat);
  }

  private Type stat(String path) {
    try {
      BasicFileAttributes file =
          Files.readAttributes(
              root.resolve(path), BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
      if (file.isSymbolicLink()) {
        return Type.LINK;
      }
      return file.isDirectory() ? Type.FOLDER : file.isRegularFile() ? Type.FILE : Type.NOTHING;
    } catch (IOException | InvalidPathException e) {
      return Type.NOTHING;
    }
  }

  @Override
  protected String linkTarget(String path) {
    try {
      return Files.readSymbolicLink(root.resolve(path)).toString();
    } catch (IOException e) {
      // A link to itself resolves to nothing.
      return name(path);
    }
  }

  @Override
  protected byte @Nullable [] content(String path) {
    try (InputStream file = Files.newInputStream(root.resolve(path), LinkOption.NOFOLLOW_LINKS)) {
      return file.readNBytes(MAX_BYTES);
    } catch (IOException e) {
      return null;
    }
  }

  @Override
  protected Collection<String> children(String path) {
    List<String> names = new ArrayList<>();
    try (DirectoryStream<Path> files = Files.newDirectoryStream(root.resolve(path))) {
      files.forEach(file -> names.add(file.getFileName().toString()));
      return names;
    } catch (IOException | DirectoryIteratorException e) {
      return List.of();
    }
  }
}
