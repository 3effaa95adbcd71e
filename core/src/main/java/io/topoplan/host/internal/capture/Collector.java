package io.topoplan.host.internal.capture;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import io.topoplan.host.internal.exec.TimeLimit;
import io.topoplan.host.internal.exec.Tools;
import io.topoplan.host.internal.nvml.NvmlSurvey;
import io.topoplan.input.InputException;
import io.topoplan.json.internal.CaptureFormat;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Vendor;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.merge.Merger;
import io.topoplan.read.internal.source.CaptureReader;
import io.topoplan.read.internal.sysfs.Cgroups;
import io.topoplan.read.internal.sysfs.SysfsReader;
import io.topoplan.read.internal.tree.DiskTree;
import io.topoplan.read.internal.tree.MemoryTree;
import io.topoplan.read.internal.tree.RecordingTree;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Makes a capture: asks each source in turn, and keeps what fits with the rest. */
final class Collector {
  private static final String GPU_QUERY =
      "--query-gpu=index,name,uuid,pci.bus_id,pcie.link.gen.max,pcie.link.width.max,pcie.link.width.current,mig.mode.current,vbios_version,persistence_mode";

  /** The lines of {@code nvidia-smi -q -x} that give the minors. Others have serial numbers. */
  private static final Pattern MINOR_XML =
      Pattern.compile("\\s*</?(nvidia_smi_log|attached_gpus|gpu|minor_number)[ >].*");

  /** A tool or call that fails says why only in words. */
  private static final Pattern GPU_LOST =
      Pattern.compile(
          "(?i)is lost|fallen off|requires reset|reset required|Unable to determine the device"
              + " handle");

  private final Path root;
  private final TimeLimit limit;
  private final Tools tools;
  private final MemoryTree files = new MemoryTree();
  private final List<Diagnostic> diagnostics = new ArrayList<>();

  /** Once the driver has hung, every further question would hang as well. */
  private boolean driverHung;

  Collector(Path root, TimeLimit limit, Tools tools) {
    this.root = root;
    this.limit = limit;
    this.tools = tools;
  }

  MemoryTree collect(String nvmlLibrary) throws InputException {
    List<Facts> sysfs = copySysfs();
    List<DeviceFacts> gpus = sysfs.get(0).gpus;
    String used = askNvidia(nvmlLibrary, /* minorsKnown= */ sysfs.size() > 1);
    if (used != null) {
      note("NVIDIA's GPUs were read through " + used + ".");
    } else if (gpus.stream().anyMatch(gpu -> gpu.vendor == Vendor.NVIDIA)
        || !diagnostics.isEmpty()) {
      note("Neither NVML nor nvidia-smi could be used; the machine was read from sysfs alone.");
    } else {
      note("The machine was read from sysfs; it has no NVML or nvidia-smi.");
    }
    if (gpus.stream().anyMatch(gpu -> gpu.vendor == Vendor.AMD)) {
      askOther("rocm-smi", "--showtopo", "--showbus");
    }
    askOther("npu-smi", "info", "-t", "topo");
    files.addFile(CaptureFormat.MANIFEST, CaptureFormat.writeManifest(diagnostics).getBytes(UTF_8));
    return files;
  }

  private List<Facts> copySysfs() throws InputException {
    DiskTree disk = new DiskTree(root);
    if (!SysfsReader.recognises(disk)) {
      throw new InputException(
          Capture.SOURCE, "has no /sys, so it cannot be read; name a SOURCE instead");
    }
    try {
      limit.call("/proc/driver/nvidia", this::touchDriverFiles);
    } catch (TimeLimit.Failure failure) {
      disk.hide(SysfsReader.DRIVER_GPUS);
      fault(failure);
    }
    return SysfsReader.read(
        Capture.SOURCE, new RecordingTree(disk, files, Collector::withoutOtherMounts));
  }

  /**
   * Reads the driver's files once, to find out whether it hangs. Reading these takes the driver's
   * lock.
   */
  private long touchDriverFiles() {
    DiskTree disk = new DiskTree(root);
    return disk.list(SysfsReader.DRIVER_GPUS).stream()
        .filter(gpu -> disk.text(SysfsReader.DRIVER_GPUS + "/" + gpu + "/information") != null)
        .count();
  }

  /** Strips all but cgroups from a mount table. The mount table names file servers and users. */
  private static byte[] withoutOtherMounts(String path, byte[] content) {
    return path.matches("proc/(.*/)?mounts")
        ? keepLines(new String(content, UTF_8), Cgroups::isCgroupMount).getBytes(UTF_8)
        : content;
  }

  private static String keepLines(String text, Predicate<String> keep) {
    return text.lines().filter(keep).collect(joining("\n", "", "\n"));
  }

  /** Returns what answered, if anything did. */
  private @Nullable String askNvidia(String nvmlLibrary, boolean minorsKnown) {
    if (!driverHung) {
      try {
        Optional<String> report = limit.call("NVML", () -> NvmlSurvey.of(nvmlLibrary));
        if (report.isPresent() && keep(CaptureFormat.NVML, report.get())) {
          return "NVML";
        }
      } catch (TimeLimit.Failure failure) {
        fault(failure);
      }
    }
    Path smi = tools.find("nvidia-smi").orElse(null);
    if (smi == null
        || !ask(smi, "nvidia-smi-query.csv", UnaryOperator.identity(), GPU_QUERY, "--format=csv")) {
      return smi != null && askTopology(smi) ? "nvidia-smi" : null;
    }
    askTopology(smi);
    ask(smi, "nvidia-smi-nvlink.txt", UnaryOperator.identity(), "nvlink", "--status");
    ask(smi, "nvidia-smi-p2p.txt", UnaryOperator.identity(), "topo", "-p2p", "r");
    if (!minorsKnown) {
      ask(
          smi,
          "nvidia-smi-minors.xml",
          text -> keepLines(text, MINOR_XML.asMatchPredicate()),
          "-q",
          "-x");
    }
    return "nvidia-smi";
  }

  private boolean askTopology(Path smi) {
    return ask(smi, "nvidia-smi-topo.txt", UnaryOperator.identity(), "topo", "-m");
  }

  private void askOther(String program, String... arguments) {
    driverHung = false;
    if (tools
        .find(program)
        .filter(path -> ask(path, program + ".txt", UnaryOperator.identity(), arguments))
        .isPresent()) {
      note("`" + program + " " + String.join(" ", arguments) + "` was read too.");
    }
  }

  /** Runs a program, and returns whether its output was kept. */
  private boolean ask(
      Path program, String name, UnaryOperator<String> filter, String... arguments) {
    if (driverHung) {
      return false;
    }
    try {
      Tools.Output output = tools.run(program, arguments);
      // With one GPU lost, nvidia-smi fails but still lists the others.
      boolean partial = output.text().contains("pci.bus_id") && output.text().startsWith("index");
      if (output.status() != 0 && !partial) {
        String cause =
            output.text().strip().lines().findFirst().orElse("exit status " + output.status());
        fault(program.getFileName() + " failed: " + Ascii.truncate(cause, 200, "..."));
        return false;
      }
      return keep(name, filter.apply(output.text()));
    } catch (TimeLimit.Failure failure) {
      fault(failure);
      return false;
    }
  }

  /**
   * Adds a tool's output to the capture, and returns whether it is usable. Output that cannot be
   * read with the rest is set aside, so that a capture always opens.
   */
  private boolean keep(String name, String text) {
    String path = CaptureFormat.SOURCES + "/" + name;
    files.addFile(path, text.getBytes(UTF_8));
    try {
      Merger.merge(CaptureReader.readSources(Capture.SOURCE, files));
      return true;
    } catch (InputException e) {
      files.removeFile(path);
      files.addFile(CaptureFormat.UNUSED + "/" + name, text.getBytes(UTF_8));
      report(Diagnostic.Kind.DISAGREEMENT, name + " was not used: " + e.problem() + ".");
      return false;
    }
  }

  private void fault(TimeLimit.Failure failure) {
    driverHung |= failure.hung;
    fault(failure.getMessage() + ".");
  }

  private void fault(String text) {
    report(GPU_LOST.matcher(text).find() ? Diagnostic.Kind.GPU_LOST : Diagnostic.Kind.FAULT, text);
  }

  private void note(String text) {
    report(Diagnostic.Kind.NOTE, text);
  }

  private void report(Diagnostic.Kind kind, String text) {
    diagnostics.add(Diagnostic.of(kind, text));
  }
}
