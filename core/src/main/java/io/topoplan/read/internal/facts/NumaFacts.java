package io.topoplan.read.internal.facts;

import io.topoplan.model.CpuSet;
import io.topoplan.model.NumaId;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** What one source says about one NUMA node. */
public final class NumaFacts {
  public int line;
  public @Nullable CpuSet cpus;
  public @Nullable Long memoryBytes;
  public final Map<NumaId, Integer> distances = new TreeMap<>();

  NumaFacts(int line) {
    this.line = line;
  }
}
