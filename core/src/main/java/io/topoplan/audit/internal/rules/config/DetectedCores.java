package io.topoplan.audit.internal.rules.config;

import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.GresLine;
import io.topoplan.audit.internal.facts.Nearness;
import io.topoplan.audit.internal.facts.SlurmdView;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Gpu;
import io.topoplan.model.Topology;
import io.topoplan.slurm.SlurmNumbering;
import io.topoplan.slurm.SocketLayout;
import java.util.List;

/**
 * What AutoDetect will find near each GPU, which is a NUMA node's cores and need not be a socket.
 */
final class DetectedCores {
  private static final String FIX =
      Fix.of(
          "Turn AutoDetect off for the node, and list its GPUs with whole sockets. On the node:",
          "topoplan slurm --out conf/");

  private DetectedCores() {}

  static void check(
      ConfiguredNode node, SocketLayout layout, boolean refusesParts, Verdict verdict) {
    Topology hardware = node.hardware().orElse(null);
    SlurmNumbering numbering = node.hardware().flatMap(SlurmdView::numbering).orElse(null);
    if (hardware == null || numbering == null || numbering.layout().cores() != layout.cores()) {
      return;
    }
    for (Gpu gpu : hardware.gpus()) {
      CpuSet detected = numbering.cores(Nearness.cpusNear(hardware, List.of(gpu.id()))).indexes();
      String quote = "near " + gpu.id() + " are Slurm's cores " + detected;
      if (refusesParts && detected.size() % layout.coresPerSocket() != 0) {
        fire(
                "AutoDetect finds only part of a socket, which Slurm refuses from 24.11.",
                node,
                verdict)
            .quoting(quote);
      }
      for (GresLine line : node.gpuLines()) {
        if (!detected.isEmpty()
            && gpu.deviceFile().filter(line.files()::contains).isPresent()
            && !line.cores().orElse(detected).equals(detected)) {
          fire("Cores= is not what AutoDetect finds, so Slurm drops the GPU.", node, verdict)
              .quoting(line.quote() + "; " + quote);
        }
      }
    }
  }

  private static Fault fire(String text, ConfiguredNode node, Verdict verdict) {
    return verdict.fire(text, FIX).of(node.subjects()).likelyIf(true);
  }
}
