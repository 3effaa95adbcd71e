package io.topoplan.cli;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Writes files so that each appears whole or not at all, and none is replaced unless that is asked.
 */
final class OutputFiles {
  /** Nothing was written. The message is complete. */
  static final class Failure extends IOException {
    private static final long serialVersionUID = 1;

    Failure(String message, @Nullable Throwable cause) {
      super(message, cause);
    }
  }

  private OutputFiles() {}

  /** All contents reach the disk before any file takes its name. */
  static void write(Map<Path, byte[]> files, boolean replace) throws Failure {
    for (Path file : files.keySet()) {
      if (Files.exists(file) && !Files.isRegularFile(file)) {
        throw new Failure(file + " is not a regular file", null);
      }
      if (!replace && Files.exists(file, LinkOption.NOFOLLOW_LINKS)) {
        throw new Failure(
            file + " exists; nothing was written, and --force would replace it", null);
      }
    }
    Map<Path, Path> drafts = new LinkedHashMap<>();
    Path current = null;
    try {
      for (Map.Entry<Path, byte[]> file : files.entrySet()) {
        current = file.getKey();
        Path target = Files.exists(current) ? current.toRealPath() : current.toAbsolutePath();
        // Not createTempFile, whose files only their owner may read.
        Path draft = target.resolveSibling("." + target.getFileName() + "." + UUID.randomUUID());
        drafts.put(draft, target);
        // Also runs on an interrupt.
        draft.toFile().deleteOnExit();
        Files.createDirectories(requireNonNull(draft.getParent()));
        Files.write(draft, file.getValue(), StandardOpenOption.CREATE_NEW, StandardOpenOption.SYNC);
      }
      for (Map.Entry<Path, Path> draft : drafts.entrySet()) {
        current = draft.getValue();
        if (replace) {
          Files.move(draft.getKey(), current, StandardCopyOption.ATOMIC_MOVE);
        } else {
          Files.move(draft.getKey(), current);
        }
      }
    } catch (IOException e) {
      drafts.keySet().forEach(draft -> draft.toFile().delete());
      throw new Failure("cannot write " + current + ": " + reason(e), e);
    }
  }

  private static String reason(IOException failure) {
    if (failure instanceof AccessDeniedException) {
      return "permission denied";
    }
    if (failure instanceof FileAlreadyExistsException) {
      return failure.getMessage() + " is in the way";
    }
    return failure instanceof FileSystemException system && system.getReason() != null
        ? system.getReason()
        : String.valueOf(failure.getMessage());
  }
}
