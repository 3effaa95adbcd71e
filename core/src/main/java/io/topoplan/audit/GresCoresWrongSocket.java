package io.topoplan.audit;

import io.topoplan.slurm.SocketLayout;

/**
 * The GPU behind {@code File=} is on another socket than {@code Cores=}, which no Slurm notices.
 */
final class GresCoresWrongSocket {
  private GresCoresWrongSocket() {}

  static void check(Evidence evidence, Verdict verdict) {
    for (ConfiguredNode node : evidence.site.nodes) {
      node.layoutOfCores()
          .ifPresent(
              layout ->
                  GresLine.report(
                      verdict,
                      Level.ERROR,
                      "Cores= names another socket than the one that the GPU is on, so Slurm gives"
                          + " its jobs far cores.",
                      node,
                      layout,
                      node.gpuLines.stream()
                          .filter(line -> isWrong(line, node, layout, verdict))
                          .toList()));
    }
  }

  private static boolean isWrong(
      GresLine line, ConfiguredNode node, SocketLayout layout, Verdict verdict) {
    return line.files().stream()
        .flatMap(file -> GresLine.socketOf(file, node, layout).stream())
        .anyMatch(
            socket ->
                verdict.checks(line.cores().isPresent())
                    && !line.cores().orElseThrow().intersects(layout.coresOf(socket).indexes()));
  }
}
