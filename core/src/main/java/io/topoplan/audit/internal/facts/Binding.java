package io.topoplan.audit.internal.facts;

import io.topoplan.input.internal.SourceLine;
import io.topoplan.launch.internal.env.RankVariables;
import io.topoplan.model.CpuSet;

/**
 * The CPUs that a launcher says it has bound a rank to.
 *
 * @param cpus Linux CPUs from srun; from mpirun, cores in hwloc's logical order
 */
public record Binding(
    RankVariables launcher, String host, String pid, int rank, CpuSet cpus, SourceLine line) {
  /** Returns whether {@link #cpus} counts whole cores. */
  public boolean countsCores() {
    return launcher == RankVariables.OPEN_MPI;
  }
}
