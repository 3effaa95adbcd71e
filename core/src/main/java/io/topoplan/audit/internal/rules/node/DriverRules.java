package io.topoplan.audit.internal.rules.node;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;

import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.Daemons;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Groups;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.json.internal.Observations;
import io.topoplan.json.internal.ObservedProcess;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.internal.DeviceNumbers;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Rules on the state of the GPU driver and firmware. */
public final class DriverRules {
  private DriverRules() {}

  /** Finds GPUs that the driver has lost, or that need a reset. */
  public static void gpuLost(Evidence evidence, Verdict verdict) {
    for (Hardware.Kind kind : evidence.hardware().kinds()) {
      List<Diagnostic> faults =
          kind.node().diagnostics().stream().filter(each -> each.kind().isFault()).toList();
      verdict.checks(
          faults.isEmpty() && kind.node().gpus().stream().anyMatch(gpu -> gpu.model().isPresent()));
      if (evidence.isHealthCheck()
          && kind.hosts().isEmpty()
          && kind.node().gpus().isEmpty()
          && evidence.baseline().isEmpty()) {
        verdict
            .fire(
                Level.WARNING,
                "The node shows no GPU.",
                Fix.of(
                    "If it should have some, see whether the bus and the driver have them:",
                    "lspci | grep -iE 'nvidia|amd/ati'; nvidia-smi"))
            .quoting("no source has a GPU");
      }
      for (Diagnostic fault : faults) {
        if (fault.kind() == Diagnostic.Kind.GPU_LOST) {
          verdict
              .fire(
                  "The driver can no longer use a GPU.",
                  "Drain the node, see which error the driver logged, and reboot it:",
                  "dmesg | grep -i xid")
              .of(kind.subjects())
              .quoting(fault.text());
        }
      }
    }
  }

  /** Finds processes that hold a GPU but are not in nvidia-smi, such as leftovers of a job. */
  public static void gpuHeldByUnlistedProcess(Evidence evidence, Verdict verdict) {
    Observations observations = evidence.observations().orElse(null);
    if (observations == null || !verdict.checks(observations.usesByOwnPids().isPresent())) {
      return;
    }
    Set<Long> listed =
        observations.usesByOwnPids().orElseThrow().stream()
            .map(Observations.Use::pid)
            .collect(toSet());
    // A job's launcher and workers have the files open too, and so do its other helpers.
    List<ObservedProcess> users =
        listed.stream().map(observations.processes()::get).filter(Objects::nonNull).toList();
    Set<Long> launchers =
        users.stream()
            .flatMap(user -> observations.ancestors(user).stream())
            .map(ObservedProcess::pid)
            .collect(toSet());
    Set<String> jobs = users.stream().flatMap(user -> user.job().stream()).collect(toSet());
    for (ObservedProcess process : observations.processes().values()) {
      List<String> held =
          process.devices().stream().filter(file -> file.startsWith("/dev/nvidia")).toList();
      boolean related =
          listed.contains(process.pid())
              || launchers.contains(process.pid())
              || process.job().filter(jobs::contains).isPresent()
              || observations.ancestors(process).stream()
                  .anyMatch(above -> listed.contains(above.pid()));
      if (!held.isEmpty() && !related && !Daemons.includes(process)) {
        String pid = String.valueOf(process.pid());
        verdict
            .fire(
                "A process has a GPU open but is not in the driver's list. It may be starting, or"
                    + " left over from a job, and then it can keep memory and block a reset.",
                "See whose it is, and end it if its job is over:",
                "fuser -v /dev/nvidia[0-9]*")
            .of(new Subject(Subject.Kind.PID, pid))
            .likelyIf(true)
            .quoting("pid " + pid + " (" + process.name() + ") holds " + String.join(", ", held));
      }
    }
  }

  /** Finds GPUs of the same model in one node that have different firmware. */
  public static void vbiosMismatch(Evidence evidence, Verdict verdict) {
    for (Hardware.Kind kind : evidence.hardware().kinds()) {
      Stream<Gpu> known =
          kind.node().gpus().stream()
              .filter(gpu -> gpu.model().isPresent() && gpu.vbios().isPresent())
              .sorted(comparing(gpu -> gpu.model().orElseThrow()));
      Groups.by(known, Gpu::model).forEach(identical -> checkVbios(kind, identical, verdict));
    }
  }

  private static void checkVbios(Hardware.Kind kind, List<Gpu> identical, Verdict verdict) {
    String model = identical.get(0).model().orElseThrow();
    verdict.checks(identical.size() > 1 || kind.node().gpus().size() == 1);
    Map<String, List<GpuId>> byVersion = new TreeMap<>();
    for (Gpu gpu : identical) {
      byVersion.computeIfAbsent(gpu.vbios().orElseThrow(), key -> new ArrayList<>()).add(gpu.id());
    }
    // Each GPU of a multi-GPU card has its own image, and so has each vendor's consumer card.
    if (byVersion.size() > (model.matches(".*\\b(K80|M60|M10|A16)\\b.*") ? 4 : 1)) {
      Level level = model.contains("GeForce") ? Level.NOTE : Level.WARNING;
      String text =
          "GPUs of the model "
              + model
              + " have different VBIOS versions, and may differ in clocks and power.";
      String fix =
          Fix.of(
              "Ask the server's vendor for one firmware bundle for all, and compare afterwards:",
              "nvidia-smi --query-gpu=index,name,vbios_version --format=csv");
      Fault fault = verdict.fire(level, text, fix).of(kind.subjects());
      byVersion.forEach(
          (version, gpus) -> fault.quoting(version + " on " + DeviceNumbers.gpus(gpus)));
    }
  }

  /** Finds GPUs that the driver releases when idle, so that each job waits for their setup. */
  public static void persistenceModeOff(Evidence evidence, Verdict verdict) {
    for (Hardware.Kind kind : evidence.hardware().kinds()) {
      List<GpuId> off =
          kind.node().gpus().stream()
              .filter(gpu -> verdict.checks(gpu.persistenceMode().isPresent()))
              .filter(gpu -> !gpu.persistenceMode().orElseThrow())
              .map(Gpu::id)
              .toList();
      if (!off.isEmpty()) {
        verdict
            .fire(
                "Persistence mode is off, so each job waits for the driver to set up its GPUs"
                    + " anew.",
                "As root:",
                "systemctl enable --now nvidia-persistenced && nvidia-smi -pm 1")
            .of(kind.subjects())
            .quoting("persistence mode is disabled on " + DeviceNumbers.gpus(off));
      }
    }
  }
}
