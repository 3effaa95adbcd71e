package io.topoplan.read.internal.merge;

import static java.util.Comparator.comparing;

import io.topoplan.model.Assumption;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.GpuId;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.read.internal.facts.Facts;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Collects what a merge assumed and noticed. */
final class Notes {
  static final String CAPTURE = "topoplan capture";
  static final String MIG_INSTANCES = "nvidia-smi -L";
  static final String GPU_ADDRESSES = "nvidia-smi --query-gpu=index,pci.bus_id --format=csv";

  private final Map<String, Assumption> assumptions = new LinkedHashMap<>();
  private final Set<Diagnostic> diagnostics = new LinkedHashSet<>();

  Notes(List<Facts> sources) {
    for (Facts facts : sources) {
      facts.assumptions.forEach(each -> assumptions.putIfAbsent(each.text(), each));
      diagnostics.addAll(facts.diagnostics);
    }
  }

  void assume(Assumption.Fact fact, String text, String settledBy) {
    assumptions.putIfAbsent(text, Assumption.of(fact, text, settledBy));
  }

  /** Records an assumption about some devices, if there are any. Their names replace the %s. */
  void assume(List<JoinedDevice> devices, Assumption.Fact fact, String text, String settledBy) {
    if (!devices.isEmpty()) {
      assume(fact, text.replace("%s", names(devices)), settledBy);
    }
  }

  void report(Diagnostic.Kind kind, String text) {
    diagnostics.add(Diagnostic.of(kind, text));
  }

  void disagreement(String subject, Object kept, Facts winner, Object dropped, Facts loser) {
    report(
        Diagnostic.Kind.DISAGREEMENT,
        "%s is %s in %s and %s in %s; the first was used."
            .formatted(subject, kept, winner.label, dropped, loser.label));
  }

  List<Assumption> assumptions() {
    return assumptions.values().stream().sorted(comparing(Assumption::fact)).toList();
  }

  List<Diagnostic> diagnostics() {
    return List.copyOf(diagnostics);
  }

  /** Names devices of one kind briefly, as in {@code GPU0-3,6}. */
  static String names(List<JoinedDevice> devices) {
    String prefix = devices.get(0).id() instanceof GpuId ? "GPU" : "NIC";
    return prefix + DeviceNumbers.ranges(devices.stream().map(JoinedDevice::id).toList());
  }
}
