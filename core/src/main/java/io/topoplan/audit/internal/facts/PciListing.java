package io.topoplan.audit.internal.facts;

import io.topoplan.input.internal.SourceLine;
import io.topoplan.model.PciAddress;
import java.util.List;
import java.util.Optional;

/**
 * The bridges, GPUs and NICs on a machine's PCI buses.
 *
 * @param virtual whether some device belongs to a hypervisor
 * @param showsCapabilities whether capabilities were listed, so that no ACS line means no ACS
 */
public record PciListing(List<Device> devices, boolean virtual, boolean showsCapabilities) {
  /** One PCI function. {@code acsRedirect} shows that it sends peer requests up to the CPU. */
  public record Device(
      PciAddress address,
      boolean gpu,
      boolean nic,
      boolean switchPort,
      Optional<Buses> below,
      Optional<SourceLine> acsRedirect) {
    public boolean isAbove(Device other) {
      int bus = other.address.bus();
      return address.domain() == other.address.domain()
          && below.filter(buses -> buses.first <= bus && bus <= buses.last).isPresent();
    }
  }

  /** The range of bus numbers below a bridge. */
  public record Buses(int first, int last) {}
}
