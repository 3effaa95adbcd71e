package io.topoplan.plan;

import io.topoplan.model.GpuId;

/**
 * A MIG instance of a host.
 *
 * @param index its position in {@link io.topoplan.model.Gpu#migInstances}
 */
public record MigId(GpuId gpu, int index) {
  @Override
  public String toString() {
    return gpu + "/MIG" + index;
  }
}
