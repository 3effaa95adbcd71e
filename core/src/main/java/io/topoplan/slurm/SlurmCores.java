package io.topoplan.slurm;

import io.topoplan.model.CpuSet;

/**
 * Cores as {@code Cores=} in gres.conf counts them: socket by socket, without threads.
 *
 * @param indexes the numbers, which are not Linux CPU numbers although they share that syntax
 */
public record SlurmCores(CpuSet indexes) {
  @Override
  public String toString() {
    return indexes.toString();
  }
}
