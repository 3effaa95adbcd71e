package io.topoplan.audit.internal.rules.config;

import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.GresLine;
import io.topoplan.audit.internal.facts.SlurmdView;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.CpuSet;
import io.topoplan.model.internal.Cpus;
import io.topoplan.slurm.SlurmVersion;
import io.topoplan.slurm.SocketLayout;
import io.topoplan.slurm.internal.SlurmFeature;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** {@code Cores=} is not exactly one socket, or all cores. */
public final class GresCoresNotSocket {
  private GresCoresNotSocket() {}

  public static void check(Evidence evidence, Verdict verdict) {
    Optional<SlurmVersion> version = evidence.site().version();
    boolean refusesParts = !SlurmFeature.CORES_MUST_BE_WHOLE_SOCKETS.isMissingFrom(version);
    boolean wantsOne = SlurmFeature.CORES_MUST_BE_ONE_SOCKET.isIn(version);
    for (ConfiguredNode node : evidence.site().nodes()) {
      SocketLayout layout = node.layoutOfCores().orElse(null);
      if (layout == null || !verdict.checks(evidence.site().gresConf().isPresent())) {
        continue;
      }
      // Before 25.11, and with no node line, the sockets are those that slurmd detects.
      boolean anyPart =
          node.line().isEmpty()
              ? evidence.site().slurmConf().isEmpty() && hasNumaSockets(node)
              : !wantsOne && evidence.site().splitsSockets(node);
      if (version.isPresent()
          && refusesParts
          && !wantsOne
          && evidence.site().isComplete()
          && !evidence.site().splitsSockets(node)) {
        undetectedSockets(node, layout, verdict);
      }
      if (node.autoDetects()) {
        DetectedCores.check(node, layout, version.isPresent() && refusesParts && !anyPart, verdict);
      }
      List<GresLine> parts = new ArrayList<>();
      List<GresLine> several = new ArrayList<>();
      for (GresLine line : node.gpuLines()) {
        CpuSet cores = line.cores().orElse(null);
        if (cores == null || line.isOutOfRange(layout) || cores.size() == layout.cores()) {
          continue;
        }
        long sockets =
            cores.stream().map(core -> core / layout.coresPerSocket()).distinct().count();
        if (sockets * layout.coresPerSocket() != cores.size()
            && !(anyPart && isEvenPart(cores, layout))) {
          parts.add(line);
        } else if (sockets > 1 && (wantsOne || version.isEmpty())) {
          several.add(line);
        }
      }
      CoresFix.report(
          verdict,
          refusesParts ? Level.ERROR : Level.WARNING,
          "Cores= has only part of a socket of "
              + layout.coresPerSocket()
              + " cores. Slurm refuses the node from 24.11, and before that takes each socket that"
              + " the list touches as a whole.",
          node,
          layout,
          parts);
      CoresFix.report(
          verdict,
          wantsOne ? Level.ERROR : Level.WARNING,
          "Cores= has several sockets but not all. Slurm refuses the node from 25.11.",
          node,
          layout,
          several);
    }
  }

  private static void undetectedSockets(ConfiguredNode node, SocketLayout layout, Verdict verdict) {
    int packages =
        node.hardware()
            .flatMap(SlurmdView::layoutOf)
            .map(SocketLayout::sockets)
            .orElse(layout.sockets());
    if (packages < layout.sockets()
        && hasNumaSockets(node)
        && node.gpuLines().stream()
            .flatMap(line -> line.cores().stream())
            .anyMatch(cores -> cores.size() == layout.coresPerSocket())) {
      verdict
          .fire(
              "The node line calls NUMA nodes sockets, but this Slurm judges Cores= by the "
                  + packages
                  + " that slurmd detects, and refuses the node.",
              Fix.of(
                  "In slurm.conf; it holds for every node:",
                  "SlurmdParameters=numa_node_as_socket"))
          .of(node.subjects())
          .quoting(node.quotes(List.of()));
    }
  }

  private static boolean hasNumaSockets(ConfiguredNode node) {
    return node.hardware()
        .filter(known -> Cpus.ofEach(known.numaNodes()).size() > known.cpus().packages().size())
        .isPresent();
  }

  private static boolean isEvenPart(CpuSet cores, SocketLayout layout) {
    return cores.ranges().size() == 1
        && layout.coresPerSocket() % cores.size() == 0
        && cores.first() % cores.size() == 0;
  }
}
