package io.topoplan.host.internal.capture;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import io.topoplan.host.internal.exec.TimeLimit;
import io.topoplan.host.internal.exec.Tools;
import io.topoplan.host.internal.nvml.NvmlSurvey;
import io.topoplan.host.internal.procfs.Procfs;
import io.topoplan.input.InputException;
import io.topoplan.json.internal.CaptureFormat;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Diagnostic.Kind;
import io.topoplan.model.Vendor;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.merge.Merger;
import io.topoplan.read.internal.source.CaptureReader;
import io.topoplan.read.internal.sysfs.SysfsReader;
import io.topoplan.read.internal.tree.DiskTree;
import io.topoplan.read.internal.tree.MemoryTree;
import io.topoplan.read.internal.tree.RecordingTree;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Makes a capture: copies sysfs, then adds what NVML and the vendors' programs report. */
final class Collector {
  private static final String SMI = "nvidia-smi";
  private static final String MINORS_FILE = "nvidia-smi-minors.xml";
  private static final String GPU_QUERY =
      "--query-gpu=index,name,uuid,pci.bus_id,pcie.link.gen.max,pcie.link.width.max,pcie.link.width.current,mig.mode.current,vbios_version,persistence_mode,memory.used,display_active,memory.total";

  /** The lines of {@code nvidia-smi -q -x} that give the minors. Others have serial numbers. */
  private static final Pattern MINOR_XML =
      Pattern.compile("\\s*</?(nvidia_smi_log|attached_gpus|gpu|minor_number)[ >].*");

  /** How NVML and nvidia-smi word a lost GPU. Nothing else tells it from other failures. */
  private static final Pattern GPU_LOST =
      Pattern.compile(
          "(?i)is lost|fallen off|requires reset|reset required|Unable to determine the device"
              + " handle");

  private final Machine machine;
  private final Tools tools;
  private final boolean checkEachOutput;
  private final Capture capture = new Capture();
  private final MemoryTree files = capture.files;
  private final List<Diagnostic> diagnostics = new ArrayList<>();

  /** Once the driver has hung, every further call into it would hang as well. */
  private boolean driverHung;

  private Collector(Machine machine, boolean checkEachOutput) {
    this.machine = machine;
    this.tools = machine.tools();
    this.checkEachOutput = checkEachOutput;
  }

  /**
   * Captures a machine, normally with one merge. Only if that fails does it collect again, merging
   * after each output to find the bad ones. It runs the programs again then, since which are asked
   * depends on which outputs are usable.
   */
  static Capture collect(Machine machine) throws InputException {
    Capture capture = new Collector(machine, /* checkEachOutput= */ false).run();
    try {
      capture.topology();
      return capture;
    } catch (InputException badOutput) {
      return new Collector(machine, /* checkEachOutput= */ true).run();
    }
  }

  private Capture run() throws InputException {
    List<Facts> sysfs = copySysfs();
    List<DeviceFacts> gpus = sysfs.get(0).gpus;
    String used = askNvidia(/* minorsKnown= */ sysfs.size() > 1);
    if (used != null) {
      note("NVIDIA's GPUs were read through " + used + ".");
    } else if (gpus.stream().anyMatch(gpu -> gpu.vendor == Vendor.NVIDIA)
        || !diagnostics.isEmpty()) {
      diagnostics.add(CaptureFormat.NO_DRIVER);
    } else {
      note("The machine was read from sysfs; it has no NVML or nvidia-smi.");
    }
    // ROCm is replacing rocm-smi by amd-smi.
    if (gpus.stream().anyMatch(gpu -> gpu.vendor == Vendor.AMD)
        && !askOther("rocm-smi", "--showtopo", "--showbus")
        && !driverHung) {
      askOther("amd-smi", "topology");
    }
    askOther("npu-smi", "info", "-t", "topo");
    files.addFile(CaptureFormat.MANIFEST, CaptureFormat.writeManifest(diagnostics).getBytes(UTF_8));
    return capture;
  }

  private List<Facts> copySysfs() throws InputException {
    DiskTree disk = new DiskTree(machine.root());
    if (!SysfsReader.recognises(disk)) {
      throw new InputException(
          Capture.SOURCE, "has no /sys, so it cannot be read; name a SOURCE instead");
    }
    try {
      tools.limit().call("/proc/driver/nvidia", this::touchDriverFiles);
    } catch (TimeLimit.Failure failure) {
      disk.hide(SysfsReader.DRIVER_GPUS);
      fault(failure);
    }
    return SysfsReader.read(Capture.SOURCE, new RecordingTree(disk, files, SysfsReader::partsRead));
  }

  /** Reads the driver's files, which takes its lock, to find out whether it hangs. */
  private long touchDriverFiles() {
    DiskTree disk = new DiskTree(machine.root());
    return disk.list(SysfsReader.DRIVER_GPUS).stream()
        .filter(gpu -> disk.text(SysfsReader.DRIVER_GPUS + "/" + gpu + "/information") != null)
        .count();
  }

  /** Asks NVML, or else nvidia-smi, and returns the name of the one that answered, if any did. */
  private @Nullable String askNvidia(boolean minorsKnown) {
    if (!driverHung) {
      try {
        Optional<String> report =
            tools
                .limit()
                .call(
                    "NVML", () -> NvmlSurvey.of(machine.nvmlLibrary(), new Procfs(machine.root())));
        if (report.isPresent() && keep(CaptureFormat.NVML, report.get())) {
          return "NVML";
        }
      } catch (TimeLimit.Failure failure) {
        fault(failure);
      }
    }
    boolean listed = ask(SMI, "nvidia-smi-query.csv", GPU_QUERY, "--format=csv");
    boolean hasMatrix = ask(SMI, "nvidia-smi-topo.txt", "topo", "-m");
    if (listed) {
      ask(SMI, "nvidia-smi-nvlink.txt", "nvlink", "--status");
      ask(SMI, "nvidia-smi-list.txt", "-L");
      ask(SMI, "nvidia-smi-p2p.txt", "topo", "-p2p", "r");
      if (!minorsKnown) {
        ask(SMI, MINORS_FILE, "-q", "-x");
      }
    }
    return listed || hasMatrix ? SMI : null;
  }

  /** Asks another vendor's program, which a hung NVIDIA driver does not block. */
  private boolean askOther(String program, String... arguments) {
    driverHung = false;
    boolean answered = ask(program, program + ".txt", arguments);
    if (answered) {
      note("`" + program + " " + String.join(" ", arguments) + "` was read too.");
    }
    return answered;
  }

  /** Runs a program if it is installed, and returns whether its output was kept. */
  private boolean ask(String program, String name, String... arguments) {
    if (driverHung) {
      return false;
    }
    try {
      Tools.Output output = tools.run(program, arguments).orElse(null);
      if (output == null) {
        return false;
      }
      String text = output.text();
      // With one GPU lost, nvidia-smi fails but still lists the others.
      boolean partial = text.contains("pci.bus_id") && text.startsWith("index");
      if (output.status() != 0 && !partial) {
        String cause = text.strip().lines().findFirst().orElse("exit status " + output.status());
        fault(program + " failed: " + Ascii.truncate(cause, 200, "..."));
        return false;
      }
      return keep(
          name,
          name.equals(MINORS_FILE)
              ? text.lines().filter(MINOR_XML.asMatchPredicate()).collect(joining("\n", "", "\n"))
              : text);
    } catch (TimeLimit.Failure failure) {
      fault(failure);
      return false;
    }
  }

  /**
   * Adds a tool's output to the capture, and returns whether it is usable. If outputs are checked,
   * one that cannot be merged with the rest is set aside, so that a capture always opens.
   */
  private boolean keep(String name, String text) {
    String path = CaptureFormat.SOURCES + "/" + name;
    files.addFile(path, text.getBytes(UTF_8));
    try {
      if (checkEachOutput) {
        Merger.merge(CaptureReader.readSources(Capture.SOURCE, files));
      }
      return true;
    } catch (InputException e) {
      files.removeFile(path);
      files.addFile(CaptureFormat.UNUSED + "/" + name, text.getBytes(UTF_8));
      diagnostics.add(
          Diagnostic.of(Kind.DISAGREEMENT, name + " was not used: " + e.problem() + "."));
      return false;
    }
  }

  private void fault(TimeLimit.Failure failure) {
    driverHung |= failure.hung;
    fault(failure.getMessage() + ".");
  }

  private void fault(String text) {
    diagnostics.add(
        Diagnostic.of(GPU_LOST.matcher(text).find() ? Kind.GPU_LOST : Kind.FAULT, text));
  }

  private void note(String text) {
    diagnostics.add(Diagnostic.of(Kind.NOTE, text));
  }
}
