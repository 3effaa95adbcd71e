package io.topoplan.read.internal.source;

import static java.util.Objects.requireNonNull;

import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.internal.Text;
import io.topoplan.internal.SafeText;
import io.topoplan.json.internal.CaptureFormat;
import io.topoplan.model.Diagnostic;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.sysfs.SysfsReader;
import io.topoplan.read.internal.text.SmiFailures;
import io.topoplan.read.internal.tree.FileTree;
import java.io.ByteArrayInputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads a folder or an archive: a capture, a snapshot of sysfs, or a set of source files. */
public final class FolderReader {
  private static final int MAX_LOOSE_FILES = 100;
  private static final Set<String> SYSTEM_FOLDERS =
      Set.of("sys", "proc", "dev", "run", "var", "cgroup");

  private FolderReader() {}

  /**
   * Returns the facts of every source in a tree. {@code mayNest} says whether archives inside are
   * opened, as they are in a folder.
   */
  public static List<Facts> read(String source, FileTree given, boolean mayNest)
      throws InputException {
    FileTree tree = withoutTopFolder(given);
    if (tree.exists(CaptureFormat.MANIFEST)) {
      return CaptureReader.read(source, tree);
    }
    List<Facts> found =
        new ArrayList<>(SysfsReader.recognises(tree) ? SysfsReader.read(source, tree) : List.of());
    // Do not look for source files in a live machine's root folder.
    if (found.isEmpty() || !tree.exists("etc")) {
      addLooseFiles(found, source, tree, mayNest);
    }
    return found;
  }

  private static FileTree withoutTopFolder(FileTree tree) {
    List<String> top = tree.list("");
    boolean wrapped =
        top.size() == 1
            && !top.get(0).equals("sys")
            && !tree.exists(CaptureFormat.MANIFEST)
            && !tree.list(top.get(0)).isEmpty();
    return wrapped ? tree.below(requireNonNull(tree.resolve(top.get(0)))) : tree;
  }

  private static void addLooseFiles(
      List<Facts> found, String source, FileTree tree, boolean mayNest) throws InputException {
    List<String> names = tree.list("");
    if (names.size() > MAX_LOOSE_FILES) {
      throw new InputException(
          source,
          "has more than " + MAX_LOOSE_FILES + " files, too many for one node; is it a fleet?");
    }
    List<String> skipped = new ArrayList<>();
    List<Diagnostic> faults = new ArrayList<>();
    for (String name : names) {
      Source file = name.startsWith(".") ? null : file(source, tree, name);
      boolean notAFile = file == null && !name.startsWith(".") && !SYSTEM_FOLDERS.contains(name);
      List<Facts> own = file == null ? List.of() : readLooseFile(file, mayNest);
      found.addAll(own);
      if (file != null && own.isEmpty() && Recogniser.tree(file) == null) {
        SmiFailures.fault(Text.of(file)).ifPresent(faults::add);
      }
      if (notAFile || (file != null && own.isEmpty() && !isBlank(file))) {
        skipped.add(name);
      }
    }
    if (!found.isEmpty() && !skipped.isEmpty()) {
      String note =
          source + ": skipped " + String.join(", ", skipped) + ", in which no topology was found.";
      found.get(0).report(Diagnostic.Kind.SKIPPED, SafeText.printable(note));
      found.get(0).diagnostics.addAll(faults);
    }
  }

  private static boolean isBlank(Source file) throws InputException {
    return Recogniser.tree(file) == null && file.text().isBlank();
  }

  private static List<Facts> readLooseFile(Source file, boolean mayNest) throws InputException {
    FileTree nested = Recogniser.tree(file);
    if (nested == null) {
      return Recogniser.read(Text.of(file));
    }
    return mayNest ? read(file.name(), nested, false) : List.of();
  }

  static @Nullable Source file(String source, FileTree tree, String path) throws InputException {
    byte[] bytes = tree.bytes(path);
    return bytes == null ? null : Source.read(source + "/" + path, new ByteArrayInputStream(bytes));
  }

  /** Returns the source if it is a document of observations, or else the one inside a capture. */
  public static Optional<Source> observations(Source source) throws InputException {
    FileTree tree = Recogniser.tree(source);
    if (tree != null) {
      return Optional.ofNullable(
          file(source.name(), withoutTopFolder(tree), CaptureFormat.OBSERVATIONS));
    }
    boolean observed = Recogniser.hasSchema(Text.of(source), "observations");
    return observed ? Optional.of(source) : Optional.empty();
  }
}
