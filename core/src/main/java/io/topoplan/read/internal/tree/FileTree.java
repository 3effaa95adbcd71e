package io.topoplan.read.internal.tree;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Files, folders and symbolic links under one root. Paths are relative, with slashes.
 *
 * <p>Links are followed here and not by the operating system, as if the root were {@code /}, so no
 * link leads a read outside.
 */
public abstract class FileTree {
  /** As many as Linux follows. */
  private static final int MAX_LINKS = 40;

  private static final Splitter NAMES = Splitter.on('/').omitEmptyStrings();

  /** What is at a path. */
  public enum Type {
    FILE,
    FOLDER,
    LINK,
    NOTHING
  }

  // Paths given to these four contain no links, but type and linkTarget allow one at the end.

  protected abstract Type type(String path);

  protected abstract String linkTarget(String path);

  protected abstract byte @Nullable [] content(String path);

  protected abstract Collection<String> children(String path);

  /** Returns the path with every link followed, or null if nothing is there. */
  public final @Nullable String resolve(String path) {
    Deque<String> pending = new ArrayDeque<>(NAMES.splitToList(path));
    String at = "";
    for (int links = 0; !pending.isEmpty(); ) {
      String name = pending.removeFirst();
      if (name.equals("..")) {
        at = parent(at);
      } else if (!name.equals(".")) {
        String next = join(at, name);
        Type type = type(next);
        if (type == Type.NOTHING || (type == Type.LINK && ++links > MAX_LINKS)) {
          return null;
        }
        if (type == Type.LINK) {
          String target = linkTarget(next);
          Lists.reverse(NAMES.splitToList(target)).forEach(pending::addFirst);
          next = target.startsWith("/") ? "" : at;
        }
        at = next;
      }
    }
    return at;
  }

  public final boolean exists(String path) {
    return resolve(path) != null;
  }

  /** Returns a file's bytes, or null if it is absent or cannot be read, as much of sysfs cannot. */
  public final byte @Nullable [] bytes(String path) {
    String file = resolve(path);
    return file == null || type(file) != Type.FILE ? null : content(file);
  }

  /** Returns a file's text without the white space around it, or null. */
  public final @Nullable String text(String path) {
    byte[] bytes = bytes(path);
    return bytes == null
        ? null
        : CharMatcher.whitespace().or(CharMatcher.is('\0')).trimFrom(new String(bytes, UTF_8));
  }

  public final String textOrEmpty(String path) {
    return requireNonNullElse(text(path), "");
  }

  /** Returns the names in a folder, sorted; none if there is no such folder. */
  public final List<String> list(String path) {
    String folder = resolve(path);
    return folder == null || type(folder) != Type.FOLDER
        ? List.of()
        : children(folder).stream().sorted().toList();
  }

  public static String join(String folder, String name) {
    return folder.isEmpty() ? name : folder + "/" + name;
  }

  public static String parent(String path) {
    return path.substring(0, Math.max(0, path.lastIndexOf('/')));
  }

  public static String name(String path) {
    return path.substring(path.lastIndexOf('/') + 1);
  }

  /** Returns the tree below a folder of this one, as a root of its own. */
  public final FileTree below(String folder) {
    FileTree outer = this;
    return new FileTree() {
      @Override
      protected Type type(String path) {
        return outer.type(path.isEmpty() ? folder : join(folder, path));
      }

      @Override
      protected String linkTarget(String path) {
        return outer.linkTarget(join(folder, path));
      }

      @Override
      protected byte @Nullable [] content(String path) {
        return outer.content(join(folder, path));
      }

      @Override
      protected Collection<String> children(String path) {
        return outer.children(path.isEmpty() ? folder : join(folder, path));
      }
    };
  }
}
