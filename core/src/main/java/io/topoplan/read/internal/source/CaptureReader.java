package io.topoplan.read.internal.source;

import static java.util.stream.Collectors.toSet;

import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.internal.Text;
import io.topoplan.json.internal.CaptureFormat;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.PciAddress;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.PciIds;
import io.topoplan.read.internal.sysfs.SysfsReader;
import io.topoplan.read.internal.tree.FileTree;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/** Reads the files of a capture: sysfs, and what NVML and the vendors' tools said. */
public final class CaptureReader {
  private CaptureReader() {}

  static List<Facts> read(String source, FileTree tree) throws InputException {
    List<Diagnostic> whileCapturing =
        CaptureFormat.readManifest(source, tree.textOrEmpty(CaptureFormat.MANIFEST));
    List<Facts> found = readSources(source, tree);
    found.get(0).diagnostics.addAll(whileCapturing);
    return found;
  }

  /** Reads all of a capture but its manifest. The facts of sysfs come first. */
  public static List<Facts> readSources(String source, FileTree tree) throws InputException {
    List<Facts> found = new ArrayList<>(SysfsReader.read(source, tree));
    for (String name : tree.list(CaptureFormat.SOURCES)) {
      Source file = FolderReader.file(source, tree, CaptureFormat.SOURCES + "/" + name);
      for (Facts facts : file == null ? List.<Facts>of() : Recogniser.read(Text.of(file))) {
        facts.label = name.equals(CaptureFormat.NVML) ? "NVML" : name;
        found.add(facts);
      }
    }
    // A capture is of one machine, so a GPU missing from sysfs means that sysfs is sandboxed.
    Facts sysfs = found.get(0);
    Set<PciAddress> onBus =
        sysfs.gpus.stream().map(gpu -> gpu.pci).filter(Objects::nonNull).collect(toSet());
    for (Facts other : found) {
      boolean unseen =
          other.gpus.stream()
              .filter(gpu -> PciIds.isKnownOnBus(gpu.vendor))
              .anyMatch(gpu -> gpu.pci == null ? onBus.isEmpty() : !onBus.contains(gpu.pci));
      if (unseen && sysfs.showsWholeBus) {
        sysfs.showsWholeBus = false;
        sysfs.report(
            Diagnostic.Kind.PARTIAL_VIEW,
            "The driver has GPUs that are not on the PCI bus in sysfs, as in a sandbox or WSL.");
      }
    }
    return found;
  }
}
