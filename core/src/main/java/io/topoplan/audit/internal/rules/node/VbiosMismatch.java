package io.topoplan.audit.internal.rules.node;

import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.internal.DeviceNumbers;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Like GPUs of one node have different firmware. */
public final class VbiosMismatch {
  private VbiosMismatch() {}

  public static void check(Evidence evidence, Verdict verdict) {
    for (Hardware.Kind kind : evidence.hardware().kinds()) {
      Map<String, Map<String, List<GpuId>>> byModel = new TreeMap<>();
      for (Gpu gpu : kind.node().gpus()) {
        if (verdict.checks(gpu.model().isPresent() && gpu.vbios().isPresent())) {
          byModel
              .computeIfAbsent(gpu.model().orElseThrow(), unused -> new TreeMap<>())
              .computeIfAbsent(gpu.vbios().orElseThrow(), unused -> new ArrayList<>())
              .add(gpu.id());
        }
      }
      byModel.forEach((model, byVersion) -> check(kind, model, byVersion, verdict));
    }
  }

  private static void check(
      Hardware.Kind kind, String model, Map<String, List<GpuId>> byVersion, Verdict verdict) {
    // Each GPU of a multi-GPU card has its own image, and so has each vendor's consumer card.
    if (byVersion.size() > (model.matches(".*\\b(K80|M60|M10|A16)\\b.*") ? 4 : 1)) {
      Fault fault =
          verdict
              .fire(
                  model.contains("GeForce") ? Level.NOTE : Level.WARNING,
                  "GPUs of the model "
                      + model
                      + " have different VBIOS versions, and may differ in clocks and power.",
                  Fix.of(
                      "Ask the server's maker for one firmware bundle for all, and compare"
                          + " afterwards:",
                      "nvidia-smi --query-gpu=index,name,vbios_version --format=csv"))
              .of(Subject.hosts(kind.hosts()));
      byVersion.forEach(
          (version, gpus) -> fault.quoting(version + " on " + DeviceNumbers.gpus(gpus)));
    }
  }
}
