package io.topoplan.cli.io;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.SYNC;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;

/** One output file. It is written in full as a hidden draft, which then replaces it. */
final class OutputFile {
  /** The number of symbolic links that Linux follows in a path. */
  private static final int MAX_LINKS = 40;

  private static final Set<PosixFilePermission> PRIVATE =
      PosixFilePermissions.fromString("rw-------");

  /** The path as the user gave it, for messages. */
  final Path name;

  /** The path after following symbolic links, so that the links themselves are kept. */
  private final Path target;

  private final Path draft;
  private final Destination.Result result;

  OutputFile(Path name, Destination.Result result) throws IOException {
    this.name = name;
    this.result = result;
    this.target = follow(name);
    this.draft = target.resolveSibling("." + target.getFileName() + ".topoplan-draft");
  }

  private static Path follow(Path name) throws IOException {
    try {
      // Lets the kernel refuse a loop, or a link that another user planted in a shared folder.
      Files.readAttributes(name, BasicFileAttributes.class);
    } catch (NoSuchFileException isNew) {
      Files.createDirectories(requireNonNull(name.toAbsolutePath().getParent()));
    }
    Path path = name.toAbsolutePath();
    for (int links = 0; ; links++) {
      path = requireNonNull(path.getParent()).toRealPath().resolve(path.getFileName());
      if (links == MAX_LINKS || isDescriptor(path) || !Files.isSymbolicLink(path)) {
        return path;
      }
      path = path.resolveSibling(Files.readSymbolicLink(path));
    }
  }

  private static boolean isDescriptor(Path path) {
    return path.toString().matches("/proc/\\d+/(task/\\d+/)?fd/\\d+");
  }

  /** Returns whether this is a pipe, device or open descriptor, which can only be appended to. */
  boolean isStream() throws IOException {
    return isDescriptor(target)
        || (exists() && Files.readAttributes(target, BasicFileAttributes.class).isOther());
  }

  void append() throws IOException {
    // A descriptor that the caller did not open is Java's own, on a jar or the runtime itself.
    if (isDescriptor(target)
        && !Files.getPosixFilePermissions(target, NOFOLLOW_LINKS)
            .contains(PosixFilePermission.OWNER_WRITE)) {
      throw new FileSystemException(name.toString(), null, "it is not open for writing");
    }
    if (result.isPrivate()) {
      makePrivate(target);
    }
    Files.write(target, result.content(), APPEND);
  }

  /** Keeps others from reading a regular file, such as one that a shell redirection made. */
  static void makePrivate(Path file) throws IOException {
    if (Files.isRegularFile(file)) {
      Files.setPosixFilePermissions(file, PRIVATE);
    }
  }

  boolean exists() {
    return Files.exists(target);
  }

  boolean isSameAs(OutputFile other) throws IOException {
    return target.equals(other.target)
        || (exists() && other.exists() && Files.isSameFile(target, other.target));
  }

  /** Writes the draft, with the mode, owner and access list of the file that it is to replace. */
  void writeDraft() throws IOException {
    removeDraft();
    boolean replaces = exists();
    if (replaces && !(Files.isRegularFile(target) && Files.isWritable(target))) {
      String reason = Files.isRegularFile(target) ? "it is read-only" : "it is not a regular file";
      throw new FileSystemException(name.toString(), null, reason);
    }
    if (result.isPrivate()) {
      Files.createFile(draft, PosixFilePermissions.asFileAttribute(PRIVATE));
      if (replaces) {
        Files.setOwner(draft, Files.getOwner(target));
      }
    } else if (replaces) {
      Files.copy(target, draft, StandardCopyOption.COPY_ATTRIBUTES);
    } else {
      Files.createFile(draft);
    }
    Files.write(draft, result.content(), TRUNCATE_EXISTING, SYNC, NOFOLLOW_LINKS);
  }

  boolean hasDraft() {
    return Files.isRegularFile(draft, NOFOLLOW_LINKS);
  }

  boolean changedAfter(FileTime time) throws IOException {
    return exists() && Files.getLastModifiedTime(target).compareTo(time) > 0;
  }

  void removeDraft() throws IOException {
    Files.deleteIfExists(draft);
  }

  /** Puts the draft in the file's place: by renaming, unless that would lose something. */
  void install() throws IOException {
    if (exists() && !renamingKeepsAll()) {
      overwrite();
      return;
    }
    try {
      Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
    } catch (FileSystemException e) {
      if (!exists()) {
        throw e;
      }
      // A file that is a bind mount, as in a container, cannot be renamed over.
      overwrite();
    }
  }

  /**
   * Returns whether a draft renamed over the file would keep its owner and links. Only root can
   * give a draft to another user, and a file's other hard links would keep the old text.
   */
  private boolean renamingKeepsAll() throws IOException {
    PosixFileAttributes old = Files.readAttributes(target, PosixFileAttributes.class);
    PosixFileAttributes fresh = Files.readAttributes(draft, PosixFileAttributes.class);
    return old.owner().equals(fresh.owner())
        && (result.isPrivate() || old.group().equals(fresh.group()))
        && Files.getAttribute(target, "unix:nlink").equals(1);
  }

  /**
   * Writes into the existing file. The file grows before any old byte changes, so that a full disk
   * leaves it as it was.
   */
  private void overwrite() throws IOException {
    byte[] content = Files.readAllBytes(draft);
    if (result.isPrivate()) {
      makePrivate(target);
    }
    try (RandomAccessFile file = new RandomAccessFile(target.toFile(), "rws")) {
      int kept = (int) Math.min(file.length(), content.length);
      if (kept < content.length) {
        try {
          file.seek(kept);
          file.write(content, kept, content.length - kept);
        } catch (IOException full) {
          file.setLength(kept);
          throw full;
        }
      }
      file.seek(0);
      file.write(content, 0, kept);
      file.setLength(content.length);
    }
    Files.delete(draft);
  }
}
