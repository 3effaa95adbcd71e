package io.topoplan.plan;

import io.topoplan.model.DevicePath;

/**
 * Says how good a path is. Weights are integers, so that ties are exact. With weights of your own,
 * {@link Goal#COLLECTIVE} goes by those alone, and not by predicted bandwidth.
 */
@FunctionalInterface
public interface PathWeights {
  /** Returns the path's weight: 0 or more, and higher for a better path. */
  int weight(DevicePath path);

  /**
   * Returns the default weights: on NVLink or another GPU fabric, the path's GB/s; PIX 13, PXB 12,
   * PHB 10, NODE 9, and 6 for SYS or unknown. A pair known to lack peer access counts as PHB at
   * best, and a degraded path is scaled by its health.
   */
  static PathWeights standard() {
    return StandardWeights.INSTANCE;
  }
}
