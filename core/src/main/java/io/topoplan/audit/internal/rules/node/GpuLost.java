package io.topoplan.audit.internal.rules.node;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.Diagnostic;
import java.util.List;

/** The driver has lost a GPU, or wants it reset. */
public final class GpuLost {

  private GpuLost() {}

  public static void check(Evidence evidence, Verdict verdict) {
    for (Hardware.Kind kind : evidence.hardware().kinds()) {
      List<Diagnostic> faults =
          kind.node().diagnostics().stream().filter(each -> each.kind().isFault()).toList();
      verdict.checks(
          faults.isEmpty() && kind.node().gpus().stream().anyMatch(gpu -> gpu.model().isPresent()));
      for (Diagnostic fault : faults) {
        if (fault.kind() == Diagnostic.Kind.GPU_LOST) {
          verdict
              .fire(
                  "The driver can no longer use a GPU.",
                  Fix.of(
                      "Drain the node, see which error the driver logged, and reboot it:",
                      "dmesg | grep -i xid"))
              .of(Subject.hosts(kind.hosts()))
              .quoting(fault.text());
        }
      }
    }
  }
}
