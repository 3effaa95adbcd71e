package io.topoplan.model;

import com.google.auto.value.AutoValue;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** A NUMA node. It may have no CPUs (GPU memory, HBM, CXL) or no memory. */
@AutoValue
public abstract class NumaNode {

  NumaNode() {}

  /** Returns a NUMA node with these values. */
  public static NumaNode of(
      NumaId id,
      Optional<CpuSet> cpus,
      Optional<Long> memoryBytes,
      Map<NumaId, Integer> distances) {
    return new AutoValue_NumaNode(
        id, cpus, memoryBytes, Collections.unmodifiableMap(new TreeMap<>(distances)));
  }

  /** Returns the kernel's number. */
  public abstract NumaId id();

  /** Returns its online CPUs; a lower bound unless {@link CpuLayout#complete()}. */
  public abstract Optional<CpuSet> cpus();

  /** Returns its memory. */
  public abstract Optional<Long> memoryBytes();

  /** Returns the firmware's distance to each node for which it is known; 10 is local. */
  public abstract Map<NumaId, Integer> distances();

  /** Returns whether it is known to have no CPUs. One whose CPUs are unknown may have some. */
  public final boolean lacksCpus() {
    return cpus().filter(CpuSet::isEmpty).isPresent();
  }
}
