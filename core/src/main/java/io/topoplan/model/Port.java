package io.topoplan.model;

import java.util.Optional;

/**
 * A port of a NIC.
 *
 * @param device the RDMA device or network interface that it belongs to
 * @param number its number on that device, from 1
 * @param linkLayer what it speaks
 * @param active whether the link is up
 * @param gigabitsPerSecond the link's rate
 */
public record Port(
    String device,
    int number,
    Optional<LinkLayer> linkLayer,
    Optional<Boolean> active,
    Optional<Double> gigabitsPerSecond) {
  /** What a port speaks. */
  public enum LinkLayer {
    /** InfiniBand, and Omni-Path, which the kernel reports alike. */
    INFINIBAND,
    /** Ethernet; on an RDMA device, RoCE or iWARP. */
    ETHERNET
  }
}
