package io.topoplan.slurm.internal.generate;

import io.topoplan.slurm.HostList;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Hosts that share their lines in slurm.conf and gres.conf.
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
      return contrast("Gres", kind.gres(), usual.kind.gres(), "MIG");
    }
    if (!Objects.equals(kind.layout(), usual.kind.layout())) {
      return contrast("the layout", kind.layout(), usual.kind.layout(), "unknown");
    }
    if (!kind.gresLines().equals(usual.kind.gresLines())) {
      return "the GPUs' device files, sockets or links are not the same";
    }
    return kind.equals(usual.kind)
        ? "RealMemory is " + realMemory + ", not " + usual.realMemory
        : "it has other warnings";
  }

  private static String contrast(
      String what, @Nullable Object own, @Nullable Object usual, String ifNull) {
    return what
        + " is "
        + Objects.toString(own, ifNull)
        + ", not "
        + Objects.toString(usual, ifNull);
  }
}
