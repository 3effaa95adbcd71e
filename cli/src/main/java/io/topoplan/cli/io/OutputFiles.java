package io.topoplan.cli.io;

import java.io.IOException;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;

/**
 * Writes a set of files together, so that old and new files are never left mixed unnoticed.
 * Existing files are replaced only on request.
 *
 * <p>Under an {@link OutputLock}, every file is first written as a draft. Then the lock is marked,
 * the drafts are installed, and the lock is removed. A run that finds a marked lock first installs
 * the drafts of the run that was interrupted.
 */
public final class OutputFiles {
  /** Held while drafts exist, so that a signal waits for the milliseconds that they need. */
  private static final Semaphore WRITING = new Semaphore(1);

  private interface Step {
    void take(OutputFile file) throws IOException;
  }

  private final Map<Path, Destination.Result> results;
  private final Path first;
  private final Terminal terminal;
  private final List<OutputFile> files = new ArrayList<>();

  OutputFiles(Map<Path, Destination.Result> results, Terminal terminal) {
    this.results = results;
    this.first = results.keySet().iterator().next();
    this.terminal = terminal;
  }

  /** Waits for a write in progress and blocks later ones. Called when the process is ending. */
  public static void stop() {
    WRITING.acquireUninterruptibly();
  }

  /** Warns if an earlier run was stopped after it had replaced only some of these files. */
  public void warnIfMixed() {
    if (OutputLock.isMarked(first)) {
      String what =
          results.size() == 1
              ? first.toString()
              : "the files in " + first.toAbsolutePath().getParent();
      terminal.warn(
          "an earlier run was stopped while it wrote "
              + what
              + ", so old and new text may be mixed");
    }
  }

  void write(boolean replace) throws OutputFailure {
    Path current = first;
    try {
      for (Map.Entry<Path, Destination.Result> result : results.entrySet()) {
        current = result.getKey();
        files.add(new OutputFile(current, result.getValue()));
      }
      current = first;
      if (files.size() == 1 && files.get(0).isStream()) {
        files.get(0).append();
        return;
      }
      checkDistinct();
      OutputLock lock = OutputLock.acquire(first, terminal);
      WRITING.acquireUninterruptibly();
      try (lock) {
        finishEarlierRun(lock, replace);
        writeLocked(lock, replace);
      } finally {
        WRITING.release();
      }
    } catch (IOException e) {
      throw e instanceof OutputFailure failure ? failure : new OutputFailure(current, e);
    }
  }

  private void checkDistinct() throws IOException {
    for (int i = 0; i < files.size(); i++) {
      for (OutputFile earlier : files.subList(0, i)) {
        if (files.get(i).isSameAs(earlier)) {
          String both = earlier.name + " and " + files.get(i).name;
          throw new OutputFailure(
              both + " are one file, so one's text would be lost; nothing was written");
        }
      }
    }
  }

  /** Installs an interrupted run's drafts, if they are this user's and no file changed since. */
  private void finishEarlierRun(OutputLock lock, boolean replace) throws IOException {
    if (!OutputLock.isMarked(first)) {
      forEach(files, OutputFile::removeDraft);
      return;
    }
    warnIfMixed();
    List<OutputFile> pending = files.stream().filter(OutputFile::hasDraft).toList();
    FileTime stopped = lock.markedByThisUser().orElse(null);
    boolean untouched = stopped != null;
    for (OutputFile file : pending) {
      untouched &= stopped != null && !file.changedAfter(stopped);
    }
    if (untouched) {
      forEach(pending, OutputFile::install);
      lock.unmark();
      terminal.tell("finished that run");
    } else if (!replace) {
      throw new OutputFailure(
          "that run cannot be finished, as it was another user's or a file has changed since;"
              + " --force writes all anew");
    }
  }

  private void writeLocked(OutputLock lock, boolean replace) throws IOException {
    for (OutputFile file : files) {
      if (!replace && file.exists()) {
        throw new OutputFailure(
            file.name + " exists; nothing was written, and --force would replace it");
      }
    }
    lock.disownDrafts();
    try {
      forEach(files, OutputFile::writeDraft);
      lock.mark();
    } catch (IOException e) {
      forEach(files, OutputFile::removeDraft);
      throw e;
    }
    forEach(files, OutputFile::install);
    lock.unmark();
  }

  private static void forEach(List<OutputFile> files, Step step) throws OutputFailure {
    for (OutputFile file : files) {
      try {
        step.take(file);
      } catch (IOException e) {
        throw new OutputFailure(file.name, e);
      }
    }
  }
}
