package io.topoplan.audit.internal.rules.config;

import io.topoplan.audit.internal.facts.ConfigValues;
import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.SlurmState;
import io.topoplan.audit.internal.facts.SlurmdView;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Cpus;
import io.topoplan.slurm.SocketLayout;
import java.util.List;

/** Slurm believes in other sockets, cores or threads than the node has. */
public final class NodeLayoutMismatch {
  private static final String LAYOUT_KEYS =
      "CPUs|Procs|Boards|Sockets|SocketsPerBoard|CoresPerSocket|ThreadsPerCore";

  private NodeLayoutMismatch() {}

  public static void check(Evidence evidence, Verdict verdict) {
    for (ConfiguredNode node : evidence.site().nodes()) {
      SocketLayout declared = node.layout().orElse(null);
      SocketLayout real = node.hardware().flatMap(SlurmdView::layoutOf).orElse(null);
      if (declared != null
          && real != null
          && verdict.checks(true)
          && !fits(declared, real, node.hardware().get(), evidence.site().splitsSockets(node))) {
        String line = ConfigValues.rewritten(node.line().orElseThrow(), LAYOUT_KEYS, keys(real));
        fire(verdict, declared, real, line).of(node.subjects()).quoting(node.quotes(List.of()));
      }
    }
    for (SlurmState.Node node : evidence.slurm().nodes()) {
      SocketLayout real = node.hardware().flatMap(SlurmdView::layoutOf).orElse(null);
      if (real != null
          && verdict.checks(true)
          && !fits(node.layout(), real, node.hardware().get(), false)) {
        fire(verdict, node.layout(), real, keys(real))
            .of(Subject.host(node.name()))
            .quoting(node.line());
      }
    }
  }

  /** Returns whether a declared layout is the real one, or one of the usual ways to restate it. */
  private static boolean fits(
      SocketLayout declared, SocketLayout real, Topology hardware, boolean splitsSockets) {
    boolean sockets =
        declared.sockets() == real.sockets()
            || declared.sockets() == Cpus.ofEach(hardware.numaNodes()).size()
            || declared.sockets() == hardware.cpus().l3Caches().size()
            || (splitsSockets && declared.sockets() % real.sockets() == 0);
    // A site declares one thread for each core in order to allocate whole cores.
    boolean threads =
        declared.threadsPerCore() == real.threadsPerCore() || declared.threadsPerCore() == 1;
    return sockets && threads && declared.cores() == real.cores();
  }

  private static String keys(SocketLayout layout) {
    return "Sockets="
        + layout.sockets()
        + " CoresPerSocket="
        + layout.coresPerSocket()
        + " ThreadsPerCore="
        + layout.threadsPerCore();
  }

  private static Fault fire(
      Verdict verdict, SocketLayout declared, SocketLayout real, String line) {
    return verdict.fire(
        "Slurm is told of "
            + declared
            + " (sockets x cores x threads), but the node has "
            + real
            + ", so it cannot keep jobs beside their GPUs.",
        Fix.of("In slurm.conf:", line));
  }
}
