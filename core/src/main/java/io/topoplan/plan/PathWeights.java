package io.topoplan.plan;

import io.topoplan.model.DevicePath;

/**
 * Says how good a path is. Weights are integers, so that ties are exact, and are kept apart from
 * nominal bandwidth, which is often the same for all PCIe classes.
 */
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
    return path -> {
      int throughHost = 10;
      int weight =
          switch (path.pathClass()) {
            case NVLINK, HCCS -> 25 * path.links();
            case XGMI, SIO -> 50 * path.links();
            case PIX -> 13;
            case PXB -> 12;
            case PHB -> throughHost;
            case NODE -> 9;
            case SYS, UNKNOWN -> 6;
          };
      if (!path.peerAccess().orElse(true)) {
        weight = Math.min(weight, throughHost);
      }
      return weight * path.healthPercent() / 100;
    };
  }
}
