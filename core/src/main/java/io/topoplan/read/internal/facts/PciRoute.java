package io.topoplan.read.internal.facts;

import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The route from the CPU down to a device. Names can be compared only within one source.
 *
 * @param hostBridge the name of the root bus
 * @param switches the switches on the way, outermost first
 */
public record PciRoute(String hostBridge, List<Switch> switches) {
  /** A physical switch, with the link above it if that was read. */
  public record Switch(String name, @Nullable Throughput uplink) {}

  /**
   * Returns the route through the given PCI bridges, outermost first. The first is the root port,
   * and each switch then shows as two: its upstream port and a downstream port.
   */
  public static PciRoute throughBridges(String hostBridge, List<Switch> bridges) {
    return new PciRoute(
        hostBridge,
        IntStream.range(0, bridges.size()).filter(i -> i % 2 == 1).mapToObj(bridges::get).toList());
  }
}
