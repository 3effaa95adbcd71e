package io.topoplan.audit.internal.rules.config;

import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.ConfigValues;
import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.GresLine;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.CpuSet;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SocketLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** The finding that the rules on {@code Cores=} share: the faulty lines, and their replacements. */
final class CoresFix {
  private CoresFix() {}

  /** Fires once for all of a node's faulty lines, with their replacements as the fix. */
  static void report(
      Verdict verdict,
      Level level,
      String text,
      ConfiguredNode node,
      SocketLayout layout,
      List<GresLine> faulty) {
    if (faulty.isEmpty()) {
      return;
    }
    boolean settled =
        faulty.stream()
            .flatMap(each -> each.files().stream())
            .allMatch(file -> node.socketOf(file, layout).isPresent());
    String advice =
        "In gres.conf, replace those lines with these. Cores counts Slurm's cores, socket by"
            + " socket, without threads."
            + (settled
                ? " Check again after a reboot, which can renumber the device files."
                : " Which socket each GPU is on was not checked; `topoplan slurm` on the node"
                    + " tells.");
    List<String> lines = new ArrayList<>();
    if (node.autoDetects()) {
      advice +=
          " AutoDetect must be off for them, since Slurm drops a GPU whose Cores= are not the"
              + " detected ones; then every GPU needs a line.";
      lines.add(
          (node.hosts().isEmpty() ? "" : "NodeName=" + HostList.collapse(node.hosts()) + " ")
              + "AutoDetect=off");
    }
    faulty.forEach(each -> lines.addAll(corrected(each, node, layout)));
    verdict
        .fire(level, text, Fix.of(advice, lines.toArray(String[]::new)))
        .of(node.subjects())
        .quoting(node.quotes(faulty));
  }

  /** Returns the line, or one for each of its files, with the cores that the hardware calls for. */
  private static List<String> corrected(GresLine line, ConfiguredNode node, SocketLayout layout) {
    List<String> files = line.files();
    List<Integer> sockets =
        files.stream().flatMap(file -> node.socketOf(file, layout).stream()).toList();
    if (sockets.size() == files.size() && Set.copyOf(sockets).size() > 1) {
      return IntStream.range(0, files.size())
          .mapToObj(
              i ->
                  ConfigValues.rewritten(
                      line.line(),
                      "Cores|CPUs|Files?|Count",
                      "File=" + files.get(i) + " Cores=" + layout.coresOf(sockets.get(i))))
          .toList();
    }
    CpuSet meant =
        CpuSet.of(
            line.cores().orElse(CpuSet.empty()).stream()
                .filter(core -> core < layout.cores())
                .map(core -> core / layout.coresPerSocket())
                .toArray());
    Optional<Integer> socket =
        sockets.stream()
            .findFirst()
            .or(() -> meant.size() == 1 ? Optional.of(meant.first()) : Optional.empty());
    return List.of(
        ConfigValues.rewritten(
                line.line(),
                "Cores|CPUs",
                socket.map(found -> "Cores=" + layout.coresOf(found)).orElse(""))
            .replace("  ", " "));
  }
}
