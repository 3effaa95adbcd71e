package io.topoplan.read.internal;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Strings;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.internal.Text;
import io.topoplan.internal.Words;
import io.topoplan.json.internal.DiagnosticJson;
import io.topoplan.json.internal.JsonValue;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.PciAddress;
import io.topoplan.model.Vendor;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.sysfs.SysfsReader;
import io.topoplan.read.internal.tree.FileTree;
import java.io.ByteArrayInputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Reads a folder or an archive: a capture, a snapshot of sysfs, or just some sources side by side.
 */
public final class Bundles {
  public static final String CAPTURE_SCHEMA = "topoplan/capture/1";
  public static final String MANIFEST = "topoplan/capture.json";

  /** The folder of a capture that has what NVML and the vendors' tools said. */
  public static final String REPORTS = "topoplan/sources";

  public static final String OBSERVATIONS = "topoplan/observations.json";

  private static final int MOST_LOOSE_FILES = 100;
  private static final Set<String> SYSTEM_FOLDERS =
      Set.of("sys", "proc", "dev", "run", "var", "cgroup");

  private Bundles() {}

  /** {@code mayNest} says whether archives inside are opened, as they are in a folder. */
  public static List<Facts> read(String source, FileTree given, boolean mayNest)
      throws InputException {
    FileTree tree = withoutTopFolder(given);
    if (tree.exists(MANIFEST)) {
      return readCapture(source, tree);
    }
    List<Facts> found =
        new ArrayList<>(SysfsReader.recognises(tree) ? SysfsReader.read(source, tree) : List.of());
    // The root of a live machine is no folder of sources.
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
            && !tree.exists(MANIFEST)
            && !tree.list(top.get(0)).isEmpty();
    return wrapped ? tree.below(requireNonNull(tree.resolve(top.get(0)))) : tree;
  }

  private static void addLooseFiles(
      List<Facts> found, String source, FileTree tree, boolean mayNest) throws InputException {
    List<String> names = tree.list("");
    if (names.size() > MOST_LOOSE_FILES) {
      throw new InputException(
          source,
          "has more than " + MOST_LOOSE_FILES + " files, too many for one node; is it a fleet?");
    }
    List<String> skipped = new ArrayList<>();
    for (String name : names) {
      Source file = name.startsWith(".") ? null : file(source, tree, name);
      boolean notAFile = file == null && !name.startsWith(".") && !SYSTEM_FOLDERS.contains(name);
      List<Facts> own = file == null ? List.of() : readLooseFile(file, mayNest);
      found.addAll(own);
      if (notAFile || (file != null && own.isEmpty() && !isBlank(file))) {
        skipped.add(name);
      }
    }
    if (!found.isEmpty() && !skipped.isEmpty()) {
      found
          .get(0)
          .report(
              Diagnostic.Kind.SKIPPED,
              Words.printable(
                  source
                      + ": skipped "
                      + String.join(", ", skipped)
                      + ", in which no topology was found."));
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

  private static @Nullable Source file(String source, FileTree tree, String path)
      throws InputException {
    byte[] bytes = tree.bytes(path);
    return bytes == null ? null : Source.read(source + "/" + path, new ByteArrayInputStream(bytes));
  }

  private static List<Facts> readCapture(String source, FileTree tree) throws InputException {
    JsonValue manifest =
        JsonValue.parse(source + "/" + MANIFEST, Strings.nullToEmpty(tree.text(MANIFEST)));
    manifest.checkSchema(CAPTURE_SCHEMA);
    List<Facts> found = readCaptured(source, tree);
    found.get(0).diagnostics.addAll(manifest.get("diagnostics").list(DiagnosticJson::read));
    return found;
  }

  /** Reads all of a capture but its manifest. The facts of sysfs come first. */
  public static List<Facts> readCaptured(String source, FileTree tree) throws InputException {
    List<Facts> found = new ArrayList<>(SysfsReader.read(source, tree));
    for (String name : tree.list(REPORTS)) {
      Source file = file(source, tree, REPORTS + "/" + name);
      for (Facts facts : file == null ? List.<Facts>of() : Recogniser.read(Text.of(file))) {
        facts.label = name.equals("nvml.json") ? "NVML" : name;
        found.add(facts);
      }
    }
    // These are one machine for certain, so a GPU that sysfs lacks means that sysfs is a sandbox's.
    Facts sysfs = found.get(0);
    Set<PciAddress> onBus =
        sysfs.gpus.stream().map(gpu -> gpu.pci).filter(Objects::nonNull).collect(toSet());
    for (Facts other : found) {
      boolean unseen =
          other.gpus.stream()
              .anyMatch(
                  gpu ->
                      gpu.vendor != Vendor.HUAWEI
                          && (gpu.pci == null ? onBus.isEmpty() : !onBus.contains(gpu.pci)));
      if (unseen && sysfs.showsWholeBus) {
        sysfs.showsWholeBus = false;
        sysfs.report(
            Diagnostic.Kind.PARTIAL_VIEW,
            "The driver has GPUs that are not on the PCI bus in sysfs, as in a sandbox or WSL.");
      }
    }
    return found;
  }

  /** Returns the observations of processes that a source is, or that it holds as a capture. */
  public static Optional<Source> observations(Source source) throws InputException {
    FileTree tree = Recogniser.tree(source);
    if (tree != null) {
      return Optional.ofNullable(file(source.name(), withoutTopFolder(tree), OBSERVATIONS));
    }
    return Recogniser.hasSchema(Text.of(source), "observations")
        ? Optional.of(source)
        : Optional.empty();
  }
}
