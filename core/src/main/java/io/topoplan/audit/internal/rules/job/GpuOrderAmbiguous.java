package io.topoplan.audit.internal.rules.job;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.facts.Setting;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.Vendor;
import java.util.List;
import java.util.Optional;

/** A job picks among unlike GPUs by number, and CUDA counts the fastest first. */
public final class GpuOrderAmbiguous {
  private GpuOrderAmbiguous() {}

  public static void check(Evidence evidence, Verdict verdict) {
    for (ObservedRank rank : evidence.ranks(ObservedRank.Origin.PROCESS)) {
      List<String> models =
          rank.node().stream()
              .flatMap(node -> node.gpus().stream())
              .filter(gpu -> gpu.vendor() == Vendor.NVIDIA)
              .flatMap(gpu -> gpu.model().stream())
              .distinct()
              .toList();
      Optional<Setting> byIndex =
          rank.setting("CUDA_VISIBLE_DEVICES").filter(set -> set.value().matches("\\d[\\d, ]*"));
      if (verdict.checks(!models.isEmpty())
          && models.size() > 1
          && byIndex.isPresent()
          && rank.setting("CUDA_DEVICE_ORDER").isEmpty()) {
        verdict
            .fire(
                "The GPUs differ ("
                    + String.join(", ", models)
                    + "), so CUDA's numbers for them need not be nvidia-smi's or the scheduler's.",
                Fix.of("Before the job starts:", "export CUDA_DEVICE_ORDER=PCI_BUS_ID"))
            .of(rank.subject())
            .quoting(byIndex.get().quote() + " and no CUDA_DEVICE_ORDER");
      }
    }
  }
}
