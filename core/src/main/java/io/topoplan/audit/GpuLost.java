package io.topoplan.audit;

import io.topoplan.model.Diagnostic;
import java.util.List;
import java.util.regex.Pattern;

/** The driver has lost a GPU, or wants it reset. */
final class GpuLost {
  private static final Pattern DRIVERS_WORDS =
      Pattern.compile(
          "(?i)is lost|fallen off|requires reset|reset required|Unable to determine the device"
              + " handle");

  private GpuLost() {}

  static void check(Evidence evidence, Verdict verdict) {
    for (Hardware.Kind kind : evidence.hardware.kinds) {
      List<String> faults =
          kind.node().diagnostics().stream()
              .filter(each -> each.kind() == Diagnostic.Kind.FAULT)
              .map(Diagnostic::text)
              .toList();
      verdict.checks(
          faults.isEmpty() && kind.node().gpus().stream().anyMatch(gpu -> gpu.model().isPresent()));
      faults.stream()
          .filter(DRIVERS_WORDS.asPredicate())
          .forEach(
              text ->
                  verdict
                      .fire(
                          "The driver can no longer use a GPU.",
                          Phrases.fix(
                              "Drain the node, see which error the driver logged, and reboot it:",
                              "dmesg | grep -i xid"))
                      .of(Subject.hosts(kind.hosts()))
                      .quoting(text));
    }
  }
}
