package io.topoplan.model;

import static com.google.common.base.Preconditions.checkArgument;

/**
 * A PCIe link. The speed of the moment is left out, since an idle GPU drops to generation 1.
 *
 * @param generation the best generation that both ends can run
 * @param lanes the most lanes that both ends can run
 * @param activeLanes the lanes in use; fewer than {@code lanes} on a degraded link
 */
public record PcieLink(int generation, int lanes, int activeLanes) {
  /** Checks that the link can exist. */
  public PcieLink {
    checkArgument(generation >= 1 && generation <= 7, "no PCIe generation %s", generation);
    checkArgument(
        activeLanes >= 1 && activeLanes <= lanes && lanes <= 32,
        "no PCIe link runs %s of %s lanes",
        activeLanes,
        lanes);
  }

  /** Returns the nominal bandwidth of the active lanes, in one direction. */
  public double gigabytesPerSecond() {
    double atSixteenLanes =
        switch (generation) {
          case 1 -> 4;
          case 2 -> 8;
          case 3 -> 15.75;
          case 4 -> 31.5;
          case 5 -> 63;
          case 6 -> 121;
          default -> 242;
        };
    return atSixteenLanes * activeLanes / 16;
  }
}
