package io.topoplan.audit.internal.rules.node;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.internal.DeviceNumbers;
import java.util.List;

/** The driver lets go of idle GPUs, so each job pays to wake them. */
public final class PersistenceModeOff {
  private PersistenceModeOff() {}

  public static void check(Evidence evidence, Verdict verdict) {
    for (Hardware.Kind kind : evidence.hardware().kinds()) {
      List<GpuId> off =
          kind.node().gpus().stream()
              .filter(
                  gpu ->
                      verdict.checks(gpu.persistenceMode().isPresent())
                          && !gpu.persistenceMode().orElseThrow())
              .map(Gpu::id)
              .toList();
      if (!off.isEmpty()) {
        verdict
            .fire(
                "Persistence mode is off, so each job waits for the driver to set up its GPUs"
                    + " anew.",
                Fix.of(
                    "As root:", "systemctl enable --now nvidia-persistenced && nvidia-smi -pm 1"))
            .of(Subject.hosts(kind.hosts()))
            .quoting("persistence mode is disabled on " + DeviceNumbers.gpus(off));
      }
    }
  }
}
