package io.topoplan.audit.internal.rules.node;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.PciListing;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.json.internal.Observations;
import java.util.List;

/** A PCIe switch sends traffic between a GPU and its peer up to the CPU. */
public final class AcsRedirect {
  private AcsRedirect() {}

  public static void check(Evidence evidence, Verdict verdict) {
    PciListing lspci = evidence.pci().orElse(null);
    if (lspci == null) {
      return;
    }
    // A virtual machine needs ACS, and its bridges are not the real ones.
    boolean virtual =
        lspci.virtual() || evidence.observations().flatMap(Observations::virtual).orElse(false);
    boolean hasGpus =
        lspci.devices().stream().anyMatch(device -> device.gpu())
            || !evidence.hardware().withGpus().isEmpty();
    if (!verdict.checks(hasGpus && (virtual || lspci.showsCapabilities())) || virtual) {
      return;
    }
    List<PciListing.Device> ends =
        lspci.devices().stream().filter(device -> device.gpu() || device.nic()).toList();
    List<PciListing.Device> ports =
        lspci.devices().stream().filter(device -> device.switchPort()).toList();
    for (PciListing.Device port : ports) {
      if (port.acsRedirect().isEmpty()) {
        continue;
      }
      List<PciListing.Device> below = ends.stream().filter(port::isAbove).toList();
      List<PciListing.Device> above = ports.stream().filter(other -> other.isAbove(port)).toList();
      boolean onPath =
          ends.stream()
              .filter(
                  peer ->
                      !port.isAbove(peer) && above.stream().anyMatch(other -> other.isAbove(peer)))
              .anyMatch(peer -> below.stream().anyMatch(own -> own.gpu() || peer.gpu()));
      if (onPath) {
        verdict
            .fire(
                "ACS sends peer traffic through the CPU, which slows P2P and GPUDirect RDMA and can"
                    + " hang them.",
                Fix.of(
                    "Turn off ACS, or I/O virtualisation, in the firmware. That gives up the"
                        + " isolation between devices that virtual machines need. Afterwards this"
                        + " prints nothing:",
                    "lspci -vvv | grep 'ACSCtl:.*ReqRedir+'"))
            .quoting(port.acsRedirect().get());
      }
    }
  }
}
