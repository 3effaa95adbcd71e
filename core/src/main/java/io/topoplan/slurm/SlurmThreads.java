package io.topoplan.slurm;

import io.topoplan.model.CpuSet;

/**
 * Threads as {@code CPU_IDs} and {@code CpuSpecList} count them: core x threads per core + thread.
 *
 * @param indexes the numbers, which are not Linux CPU numbers although they share that syntax
 */
public record SlurmThreads(CpuSet indexes) {
  @Override
  public String toString() {
    return indexes.toString();
  }
}
