package io.topoplan.audit.internal.rules.config;

import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.slurm.SocketLayout;

/** {@code Cores=} has numbers that no core has, mostly because they are Linux CPUs. */
public final class GresCoresOutOfRange {
  private GresCoresOutOfRange() {}

  public static void check(Evidence evidence, Verdict verdict) {
    for (ConfiguredNode node : evidence.site().nodes()) {
      SocketLayout layout = node.layoutOfCores().orElse(null);
      if (layout != null && verdict.checks(evidence.site().gresConf().isPresent())) {
        String text =
            "Cores= goes beyond the node's cores, which Slurm numbers 0 to "
                + (layout.cores() - 1)
                + ". Slurm ignores such a line's affinity, or from 24.11 refuses the node.";
        CoresFix.report(
            verdict,
            Level.ERROR,
            text,
            node,
            layout,
            node.gpuLines().stream().filter(line -> line.isOutOfRange(layout)).toList());
      }
    }
  }
}
