package io.topoplan.read.internal.facts;

import io.topoplan.model.PcieLink;
import io.topoplan.model.internal.LinkRates;

/**
 * What a PCIe link carries.
 *
 * @param healthPercent the share of its lanes that are in use
 */
public record Throughput(double gigabytesPerSecond, int healthPercent) {
  public static Throughput of(PcieLink link) {
    return new Throughput(
        link.gigabytesPerSecond(),
        (int)
            Math.max(
                1,
                Math.round(
                    100
                        * link.gigabytesPerSecond()
                        / LinkRates.pcie(link.generation(), link.lanes()))));
  }
}
