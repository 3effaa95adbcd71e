package io.topoplan.audit;

import io.topoplan.model.CpuSet;
import io.topoplan.slurm.SocketLayout;

/** {@code Cores=} has numbers that no core has, mostly because they are Linux CPUs. */
final class GresCoresOutOfRange {
  private GresCoresOutOfRange() {}

  static void check(Evidence evidence, Verdict verdict) {
    for (ConfiguredNode node : evidence.site.nodes) {
      SocketLayout layout = node.layoutOfCores().orElse(null);
      if (layout != null && verdict.checks(evidence.inputs.gresConf != null)) {
        String text =
            "Cores= goes beyond the node's cores, which Slurm numbers 0 to "
                + (layout.cores() - 1)
                + ". Slurm ignores such a line's affinity, or from 24.11 refuses the node.";
        GresLine.report(
            verdict,
            Level.ERROR,
            text,
            node,
            layout,
            node.gpuLines.stream().filter(line -> isOutOfRange(line, layout)).toList());
      }
    }
  }

  static boolean isOutOfRange(GresLine line, SocketLayout layout) {
    return line.cores().stream()
        .flatMapToInt(CpuSet::stream)
        .anyMatch(core -> core >= layout.cores());
  }
}
