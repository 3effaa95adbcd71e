package io.topoplan.read.internal.facts;

import io.topoplan.model.CpuKind;
import io.topoplan.model.CpuSet;
import io.topoplan.model.NumaId;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What one source says about the CPUs. */
public final class CpuFacts {
  public CpuSet online = CpuSet.empty();

  /**
   * Whether {@link #online} lists every online CPU. If so, the NUMA nodes' lists are complete too.
   */
  public boolean complete;

  public CpuSet offline = CpuSet.empty();
  public CpuSet efficiency = CpuSet.empty();
  public CpuSet isolated = CpuSet.empty();
  public @Nullable CpuSet allowed;
  public @Nullable List<NumaId> allowedMemoryNodes;
  public final Set<CpuSet> packages = new LinkedHashSet<>();
  public final Set<CpuSet> cores = new LinkedHashSet<>();
  public final Set<CpuSet> l3Caches = new LinkedHashSet<>();

  // A summary such as plain lscpu gives counts in place of the groups.
  public @Nullable Integer packageCount;
  public @Nullable Integer threadsPerCore;
  public @Nullable String architecture;
  public @Nullable CpuKind kind;
}
