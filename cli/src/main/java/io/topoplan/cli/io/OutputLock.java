package io.topoplan.cli.io;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Keeps two runs from writing the same files at once, and remembers a run that did not finish.
 *
 * <p>It is a hidden file beside them, which the kernel unlocks however its holder ends. The file is
 * empty, except while drafts are being installed; then it is "marked". A successful run removes it.
 */
final class OutputLock implements AutoCloseable {
  private static final String MIXED =
      "topoplan was stopped while it replaced files here. Run it again.\n";
  private static final String DRAFTS_ARE_WHOLE = "The hidden drafts have the rest.\n";

  private final Path path;
  private final FileChannel channel;

  private OutputLock(Path path, FileChannel channel) {
    this.path = path;
    this.channel = channel;
  }

  private static Path beside(Path file) {
    return file.resolveSibling("." + file.getFileName() + ".topoplan-lock");
  }

  /** Waits until no other run is writing the set that starts with this file. */
  static OutputLock acquire(Path file, Terminal terminal) throws IOException {
    Path path = beside(file);
    while (true) {
      Object before = identity(path);
      FileChannel channel =
          FileChannel.open(
              path,
              StandardOpenOption.CREATE,
              StandardOpenOption.READ,
              StandardOpenOption.WRITE,
              LinkOption.NOFOLLOW_LINKS);
      try {
        if (channel.tryLock() == null) {
          terminal.tell("waiting for another run that is writing " + file);
          channel.lock();
        }
        // The run before may have removed the file that is now locked, and a third made a new one.
        if (before != null && before.equals(identity(path))) {
          return new OutputLock(path, channel);
        }
      } catch (IOException e) {
        channel.close();
        throw e;
      }
      channel.close();
    }
  }

  private static @Nullable Object identity(Path path) throws IOException {
    try {
      return Files.readAttributes(path, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS)
          .fileKey();
    } catch (NoSuchFileException absent) {
      return null;
    }
  }

  /** Returns whether the set that starts with this file may be from two runs. */
  static boolean isMarked(Path file) {
    return beside(file).toFile().length() > 0;
  }

  /** Returns when a run left complete drafts, unless they are another user's, and so untrusted. */
  Optional<FileTime> markedByThisUser() throws IOException {
    return channel.size() > MIXED.length()
            && Files.getOwner(path).getName().equals(System.getProperty("user.name"))
        ? Optional.of(Files.getLastModifiedTime(path))
        : Optional.empty();
  }

  void mark() throws IOException {
    channel.write(UTF_8.encode(MIXED + DRAFTS_ARE_WHOLE), 0);
    channel.force(true);
  }

  /** Removes the statement that the drafts are complete. A marked lock stays marked. */
  void disownDrafts() throws IOException {
    channel.truncate(MIXED.length());
  }

  void unmark() throws IOException {
    channel.truncate(0);
  }

  @Override
  public void close() throws IOException {
    try (channel) {
      if (channel.size() == 0) {
        Files.delete(path);
      }
    }
  }
}
