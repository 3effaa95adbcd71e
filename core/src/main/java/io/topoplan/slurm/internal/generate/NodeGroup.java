package io.topoplan.slurm.internal.generate;

import static java.util.Objects.requireNonNullElse;

import io.topoplan.slurm.HostList;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * Hosts that share their lines.
 *
 * @param hosts their names; none for one node whose name is unknown
 * @param realMemory what Slurm is told that each has, in MiB; 0 if that is unknown
 */
public record NodeGroup(List<String> hosts, NodeSettings kind, long realMemory) {
  String names() {
    return HostList.collapse(hosts);
  }

  /** Returns what must be given before this group can have a node line. */
  List<String> missing() {
    List<String> missing = new ArrayList<>();
    if (hosts.isEmpty()) {
      missing.add("its name (--nodes)");
    }
    if (kind.layout() == null) {
      missing.add("its layout (add the output of `slurmd -C`, or give --layout)");
    }
    if (realMemory == 0) {
      missing.add("its memory (add the output of `slurmd -C`, or give --memory)");
    }
    missing.addAll(kind.missing());
    return missing;
  }

  /** Names the first thing in which this group differs from another. */
  String differenceFrom(NodeGroup usual) {
    if (!Objects.equals(kind.gres(), usual.kind.gres())) {
      return "Gres is "
          + requireNonNullElse(kind.gres(), "MIG")
          + ", not "
          + requireNonNullElse(usual.kind.gres(), "MIG");
    }
    if (!Objects.equals(kind.layout(), usual.kind.layout())) {
      return "the layout is "
          + Objects.toString(kind.layout(), "unknown")
          + ", not "
          + Objects.toString(usual.kind.layout(), "unknown");
    }
    if (!kind.gresLines().equals(usual.kind.gresLines())) {
      return "the GPUs' device files, sockets or links are not the same";
    }
    return kind.equals(usual.kind)
        ? "RealMemory is " + realMemory + ", not " + usual.realMemory
        : "it has other warnings";
  }
}
