package io.topoplan.plan;

import io.topoplan.model.DevicePath;
import io.topoplan.model.internal.LinkRates;

/** Says how good a path is. Weights are integers, so that ties are exact. */
@FunctionalInterface
public interface PathWeights {
  /** Returns the path's weight: 0 or more, and higher for a better path. */
  int weight(DevicePath path);

  /**
   * Returns the default weights: 25 for each NVLink or HCCS link, 50 for each XGMI or SIO link, PIX
   * 13, PXB 12, PHB 10, NODE 9, and 6 for SYS or unknown. A pair known to lack peer access counts
   * as PHB at best, and a degraded path is scaled by its health.
   */
  static PathWeights standard() {
    return LinkRates::weight;
  }
}
