package io.topoplan.audit.internal.facts;

import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.NumaId;
import io.topoplan.model.NumaNode;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Cpus;
import io.topoplan.model.internal.Locality;
import java.util.List;
import java.util.Optional;

/** How near some CPUs are to some GPUs. */
public enum Nearness {
  NEAR,
  /** In the GPU's package, but on another NUMA node. */
  SAME_SOCKET,
  FAR,
  UNKNOWN;

  public static Nearness of(Topology node, List<GpuId> gpus, CpuSet cpus) {
    CpuSet near = cpusNear(node, gpus);
    if (near.isEmpty() || cpus.isEmpty()) {
      return UNKNOWN;
    }
    if (near.intersects(cpus)) {
      return NEAR;
    }
    // A matrix may truncate its CPU lists, so a CPU is far only if it is listed elsewhere.
    CpuSet listed =
        node.gpus().stream()
            .flatMap(gpu -> gpu.cpus().stream())
            .reduce(CpuSet.unionOf(Cpus.ofEach(node.numaNodes())), CpuSet::union);
    if (!listed.containsAll(cpus) && !gpus.stream().allMatch(gpu -> node.gpu(gpu).cpusComplete())) {
      return UNKNOWN;
    }
    return socketsOf(node, near).intersects(cpus) ? SAME_SOCKET : FAR;
  }

  /** Returns the CPUs near any of the GPUs, or none if that is unknown for one of them. */
  public static CpuSet cpusNear(Topology node, List<GpuId> gpus) {
    List<CpuSet> each =
        gpus.stream().map(node::gpu).map(gpu -> Locality.nearCpus(node, gpu)).toList();
    return each.contains(CpuSet.empty()) ? CpuSet.empty() : CpuSet.unionOf(each);
  }

  public static CpuSet cpusOf(Topology node, NumaId id) {
    return Locality.numaNode(node, Optional.of(id)).flatMap(NumaNode::cpus).orElse(CpuSet.empty());
  }

  /** Returns the CPUs widened to their packages, as far as those are known. */
  public static CpuSet socketsOf(Topology node, CpuSet cpus) {
    return CpuSet.unionOf(node.cpus().packages().stream().filter(cpus::intersects).toList())
        .union(cpus);
  }

  /** Returns whether the CPUs are known not to be near. */
  public boolean isAway() {
    return this == SAME_SOCKET || this == FAR;
  }
}
