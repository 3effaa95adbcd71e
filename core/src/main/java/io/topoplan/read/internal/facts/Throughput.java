package io.topoplan.read.internal.facts;

import io.topoplan.model.PcieLink;

/**
 * What a PCIe link carries.
 *
 * @param healthPercent the share of its lanes that are in use
 */
public record Throughput(double gigabytesPerSecond, int healthPercent) {
  public static Throughput of(PcieLink link) {
    return new Throughput(link.gigabytesPerSecond(), 100 * link.activeLanes() / link.lanes());
  }
}
