package io.topoplan.audit.internal.rules.config;

import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.GresLine;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.slurm.SocketLayout;
import java.util.List;

/**
 * The GPU behind {@code File=} is on another socket than {@code Cores=}, which no Slurm notices.
 */
public final class GresCoresWrongSocket {
  private static final String TEXT =
      "Cores= names another socket than the one that the GPU is on, so Slurm gives its jobs far"
          + " cores.";

  private GresCoresWrongSocket() {}

  public static void check(Evidence evidence, Verdict verdict) {
    for (ConfiguredNode node : evidence.site().nodes()) {
      SocketLayout layout = node.layoutOfCores().orElse(null);
      if (layout != null) {
        List<GresLine> wrong =
            node.gpuLines().stream().filter(line -> isWrong(line, node, layout, verdict)).toList();
        CoresFix.report(verdict, Level.ERROR, TEXT, node, layout, wrong);
      }
    }
  }

  private static boolean isWrong(
      GresLine line, ConfiguredNode node, SocketLayout layout, Verdict verdict) {
    return line.files().stream()
        .flatMap(file -> node.socketOf(file, layout).stream())
        .anyMatch(
            socket ->
                verdict.checks(line.cores().isPresent())
                    && !line.cores().orElseThrow().intersects(layout.coresOf(socket).indexes()));
  }
}
