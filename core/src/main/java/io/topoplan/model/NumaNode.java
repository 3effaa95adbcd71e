package io.topoplan.model;

import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * A NUMA node. It may have no CPUs (GPU memory, HBM, CXL) or no memory.
 *
 * @param id the kernel's number
 * @param cpus its online CPUs; a lower bound unless {@link CpuLayout#complete()}
 * @param memoryBytes its memory
 * @param distances the firmware's distance to each node for which it is known; 10 is local
 */
public record NumaNode(
    NumaId id, Optional<CpuSet> cpus, Optional<Long> memoryBytes, Map<NumaId, Integer> distances) {
  /** Copies the distances, in node order. */
  public NumaNode {
    distances = Collections.unmodifiableMap(new TreeMap<>(distances));
  }

  /**
   * Returns whether the node is known to have no CPUs; one whose CPUs are unknown may have some.
   */
  public boolean lacksCpus() {
    return cpus.filter(CpuSet::isEmpty).isPresent();
  }
}
