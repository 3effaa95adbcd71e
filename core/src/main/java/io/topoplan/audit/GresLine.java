package io.topoplan.audit;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Topology;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SlurmNumbering;
import io.topoplan.slurm.SocketLayout;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A line of gres.conf for GPUs. {@code count} is that of its files, if it has any. */
record GresLine(
    ConfigLine line, String type, List<String> files, int count, Optional<CpuSet> cores) {
  static GresLine of(ConfigLine line) throws InputException {
    try {
      List<String> files = HostList.expand(line.get("File").or(() -> line.get("Files")).orElse(""));
      return new GresLine(
          line,
          Ascii.toLowerCase(line.get("Type").orElse("")),
          files,
          files.isEmpty() ? ConfiguredNode.number(line, "Count", 1) : files.size(),
          line.get("Cores")
              .or(() -> line.get("CPUs"))
              .map(list -> CpuSet.parse(CharMatcher.anyOf("[]").removeFrom(list)))
              .filter(cores -> !cores.isEmpty()));
    } catch (IllegalArgumentException e) {
      throw new InputException(line.source(), line.number(), String.valueOf(e.getMessage()));
    }
  }

  String quote() {
    return ConfiguredNode.quote(line);
  }

  /**
   * Returns this line, or one for each of its files, with the cores that the hardware calls for.
   */
  List<String> corrected(ConfiguredNode node, SocketLayout layout) {
    List<Integer> sockets =
        files.stream().flatMap(file -> socketOf(file, node, layout).stream()).toList();
    if (sockets.size() == files.size() && Set.copyOf(sockets).size() > 1) {
      return IntStream.range(0, files.size())
          .mapToObj(
              i ->
                  ConfiguredNode.rewritten(
                      line,
                      "Cores|CPUs|Files?|Count",
                      "File=" + files.get(i) + " Cores=" + layout.coresOf(sockets.get(i))))
          .toList();
    }
    CpuSet meant =
        CpuSet.of(
            cores.orElse(CpuSet.empty()).stream()
                .filter(core -> core < layout.cores())
                .map(core -> core / layout.coresPerSocket())
                .toArray());
    Optional<Integer> socket =
        sockets.stream()
            .findFirst()
            .or(() -> meant.size() == 1 ? Optional.of(meant.first()) : Optional.empty());
    return List.of(
        ConfiguredNode.rewritten(
                line,
                "Cores|CPUs",
                socket.map(found -> "Cores=" + layout.coresOf(found)).orElse(""))
            .replace("  ", " "));
  }

  /** Returns the one socket of Slurm's that has the CPUs near the GPU behind a file. */
  static Optional<Integer> socketOf(String file, ConfiguredNode node, SocketLayout layout) {
    Topology hardware = node.hardware.orElse(null);
    SlurmNumbering numbering =
        hardware == null ? null : ConfiguredNode.numbering(hardware).orElse(null);
    if (hardware == null || numbering == null || numbering.layout().cores() != layout.cores()) {
      return Optional.empty();
    }
    return ConfiguredNode.gpuBehind(file, hardware)
        .map(gpu -> numbering.cores(Nearness.cpusNear(hardware, List.of(gpu.id()))).indexes())
        .map(near -> CpuSet.of(near.stream().map(core -> core / layout.coresPerSocket()).toArray()))
        .filter(sockets -> sockets.size() == 1)
        .map(CpuSet::first);
  }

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
            .flatMap(each -> each.files.stream())
            .allMatch(file -> socketOf(file, node, layout).isPresent());
    String advice =
        "In gres.conf, replace those lines with these. Cores counts Slurm's cores, socket by"
            + " socket, without threads."
            + (settled
                ? " Check again after a reboot, which can renumber the device files."
                : " Which socket each GPU is on was not checked; `topoplan slurm` on the node"
                    + " tells.");
    verdict
        .fire(
            level,
            text,
            Phrases.fix(
                advice,
                faulty.stream()
                    .flatMap(each -> each.corrected(node, layout).stream())
                    .toArray(String[]::new)))
        .of(node.subjects())
        .quoting(
            Stream.concat(Stream.of(node.nodeQuote()), faulty.stream().map(GresLine::quote))
                .toArray(String[]::new));
  }
}
