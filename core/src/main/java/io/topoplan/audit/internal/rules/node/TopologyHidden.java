package io.topoplan.audit.internal.rules.node;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.json.internal.Observations;
import io.topoplan.model.Gpu;
import io.topoplan.model.Nic;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Cpus;
import java.util.Optional;

/** The machine, most likely a virtual one, does not say where its GPUs are. */
public final class TopologyHidden {
  private static final String FIX =
      Fix.of(
          "Give NCCL your provider's topology file for this kind of machine, and give it to"
              + " topoplan as a SOURCE too.",
          "export NCCL_TOPO_FILE=/path/to/topology.xml");

  private TopologyHidden() {}

  public static void check(Evidence evidence, Verdict verdict) {
    Optional<Boolean> virtual = evidence.observations().flatMap(Observations::virtual);
    boolean provided = evidence.settings("NCCL_TOPO_FILE").findAny().isPresent();
    for (Hardware.Kind kind : evidence.hardware().withGpus()) {
      Topology node = kind.node();
      if (!verdict.checks(true) || provided || node.gpus().size() < 2) {
        continue;
      }
      long nodes = Cpus.ofEach(node.numaNodes()).size();
      boolean unplaced =
          nodes > 1
              && node.gpus().stream()
                  .allMatch(gpu -> gpu.numaNode().isEmpty() && isNearAllCpus(gpu, node));
      boolean flat =
          virtual.orElse(true)
              && node.nics().stream().filter(Nic::rdma).count() > 1
              && node.gpus().stream()
                  .flatMap(gpu -> node.nics().stream().map(nic -> node.path(gpu.id(), nic.id())))
                  .allMatch(path -> path.pathClass() == PathClass.PHB);
      if (unplaced || flat) {
        verdict
            .fire(
                "The machine hides which CPUs and NICs are near each GPU, so NCCL may choose badly,"
                    + " and locality cannot be checked.",
                FIX)
            .of(Subject.hosts(kind.hosts()))
            .likelyIf(!unplaced && virtual.isEmpty())
            .quoting(
                unplaced
                    ? "there are " + nodes + " NUMA nodes, but no GPU is on any one of them"
                    : "every GPU is PHB from every NIC");
      }
    }
  }

  private static boolean isNearAllCpus(Gpu gpu, Topology node) {
    return gpu.cpus().filter(cpus -> cpus.containsAll(node.cpus().online())).isPresent();
  }
}
