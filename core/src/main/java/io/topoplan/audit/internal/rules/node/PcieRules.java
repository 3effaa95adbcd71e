package io.topoplan.audit.internal.rules.node;

import com.google.common.collect.Iterables;
import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.PciListing;
import io.topoplan.audit.internal.facts.PciListing.Device;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.json.internal.Observations;
import io.topoplan.model.Assumption;
import io.topoplan.model.Gpu;
import io.topoplan.model.Link;
import io.topoplan.model.Nic;
import io.topoplan.model.PathClass;
import io.topoplan.model.PcieLink;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Cpus;
import java.util.List;
import java.util.Optional;

/** Rules on a node's PCIe tree and links. */
public final class PcieRules {
  private static final int UNDER_LOAD_PERCENT = 50;
  private static final String LINK_FIX =
      Fix.of(
          "Reseat the card, and check its riser and slot. LnkSta should then equal LnkCap:",
          "lspci -vv | grep -E '^[0-9a-f]|LnkCap:|LnkSta:'");
  private static final String SLOT_FIX =
      Fix.of("Move it to a wider slot if the board has one, or give it the jobs that copy least.");
  private static final String HIDDEN_FIX =
      Fix.of(
          "Give NCCL your provider's topology file for this kind of machine, and give it to"
              + " topoplan as a SOURCE too.",
          "export NCCL_TOPO_FILE=/path/to/topology.xml");

  private PcieRules() {}

  /** Finds PCIe switches that send traffic between a GPU and its peer up to the CPU. */
  public static void acsRedirect(Evidence evidence, Verdict verdict) {
    PciListing lspci = evidence.pci().orElse(null);
    if (lspci == null) {
      return;
    }
    // A virtual machine needs ACS, and its bridges are not the real ones.
    boolean virtual =
        lspci.virtual() || evidence.observations().flatMap(Observations::virtual).orElse(false);
    boolean hasGpus =
        lspci.devices().stream().anyMatch(Device::gpu) || !evidence.hardware().withGpus().isEmpty();
    if (!verdict.checks(hasGpus && (virtual || lspci.showsCapabilities())) || virtual) {
      return;
    }
    List<Device> ends = lspci.devices().stream().filter(each -> each.gpu() || each.nic()).toList();
    List<Device> ports = lspci.devices().stream().filter(Device::switchPort).toList();
    for (Device port : Iterables.filter(ports, each -> each.acsRedirect().isPresent())) {
      List<Device> below = ends.stream().filter(port::isAbove).toList();
      List<Device> above = ports.stream().filter(other -> other.isAbove(port)).toList();
      boolean onPath =
          ends.stream()
              .filter(peer -> !port.isAbove(peer))
              .filter(peer -> above.stream().anyMatch(other -> other.isAbove(peer)))
              .anyMatch(peer -> below.stream().anyMatch(own -> own.gpu() || peer.gpu()));
      if (onPath) {
        verdict
            .fire(
                "ACS sends peer traffic through the CPU, which slows P2P and GPUDirect RDMA and can"
                    + " hang them.",
                "Turn off ACS, or I/O virtualisation, in the firmware. That gives up the"
                    + " isolation between devices that virtual machines need. Afterwards this"
                    + " prints nothing:",
                "lspci -vvv | grep 'ACSCtl:.*ReqRedir+'")
            .quoting(port.acsRedirect().get());
      }
    }
  }

  /** Finds PCIe links that run on fewer lanes than they have, or slowly under load. */
  public static void pcieLinkDegraded(Evidence evidence, Verdict verdict) {
    for (Hardware.Kind kind : evidence.hardware().kinds()) {
      Topology node = kind.node();
      // Only sysfs shows the port above; the driver's maximum may be the card's alone.
      boolean portsKnown =
          node.links().stream().anyMatch(link -> link.kind() == Link.Kind.PCIE)
              && node.assumptionsAbout(Assumption.Fact.PCIE_TREE).isEmpty()
              && node.cpus().complete();
      for (Gpu gpu : node.gpus()) {
        // A GPU whose memory is a NUMA node, as on Grace, moves no data over its slot.
        PcieLink link = gpu.pcieLink().filter(unused -> gpu.memoryNode().isEmpty()).orElse(null);
        if (link == null) {
          continue;
        }
        verdict.checks(true);
        List<PcieLink> identical =
            node.gpus().stream()
                .filter(other -> other.model().equals(gpu.model()))
                .flatMap(other -> other.pcieLink().stream())
                .toList();
        boolean allAsNarrow =
            identical.size() > 1
                && identical.stream().allMatch(other -> other.activeLanes() == link.activeLanes());
        if (link.activeLanes() < link.lanes() && (portsKnown || !allAsNarrow)) {
          String name = gpu.id() + gpu.pci().map(pci -> " at " + pci).orElse("");
          narrow(kind, name, link, !portsKnown, verdict);
        } else if (identical.stream().anyMatch(other -> other.lanes() > link.activeLanes())) {
          String text = "A GPU seems to be in a slot with fewer lanes than it could use.";
          verdict
              .fire(Level.NOTE, text, SLOT_FIX)
              .of(kind.subjects())
              .quoting(gpu.id() + " has " + link.activeLanes() + " lanes");
        }
      }
      for (Nic nic : node.jobNics()) {
        nic.pcieLink()
            .filter(link -> nic.rdma() && portsKnown && link.activeLanes() < link.lanes())
            .ifPresent(link -> narrow(kind, nic.label(), link, false, verdict));
      }
    }
    for (Observations.Load load :
        evidence.observations().map(Observations::loads).orElse(List.of())) {
      if (load.percent() >= UNDER_LOAD_PERCENT && load.generation() < load.highestGeneration()) {
        String speed = "generation " + load.generation() + " of " + load.highestGeneration();
        verdict
            .fire("A busy GPU's PCIe link runs below its speed.", LINK_FIX)
            .likelyIf(true)
            .quoting("the GPU at " + load.gpu() + " is " + load.percent() + "% busy at " + speed);
      }
    }
  }

  private static void narrow(
      Hardware.Kind kind, String device, PcieLink link, boolean inferred, Verdict verdict) {
    verdict
        .fire("A PCIe link runs on fewer lanes than it has.", LINK_FIX)
        .of(kind.subjects())
        .likelyIf(inferred)
        .quoting(device + " runs " + link.activeLanes() + " of " + link.lanes() + " lanes");
  }

  /** Finds a machine, most likely a virtual one, that does not say where its GPUs are. */
  public static void topologyHidden(Evidence evidence, Verdict verdict) {
    Optional<Boolean> virtual = evidence.observations().flatMap(Observations::virtual);
    boolean provided = evidence.settings("NCCL_TOPO_FILE").findAny().isPresent();
    for (Hardware.Kind kind : evidence.hardware().withGpus()) {
      Topology node = kind.node();
      if (!verdict.checks(true) || provided || node.gpus().size() < 2) {
        continue;
      }
      long nodes = Cpus.ofEach(node.numaNodes()).size();
      boolean unplaced =
          nodes > 1
              && node.gpus().stream()
                  .allMatch(gpu -> gpu.numaNode().isEmpty() && isNearAllCpus(gpu, node));
      boolean flat =
          virtual.orElse(true)
              && node.nics().stream().filter(Nic::rdma).count() > 1
              && node.gpus().stream()
                  .flatMap(gpu -> node.nics().stream().map(nic -> node.path(gpu.id(), nic.id())))
                  .allMatch(path -> path.pathClass() == PathClass.PHB);
      if (unplaced || flat) {
        verdict
            .fire(
                "The machine hides which CPUs and NICs are near each GPU, so NCCL may choose badly,"
                    + " and locality cannot be checked.",
                HIDDEN_FIX)
            .of(kind.subjects())
            .likelyIf(!unplaced && virtual.isEmpty())
            .quoting(
                unplaced
                    ? "there are " + nodes + " NUMA nodes, but no GPU is on any one of them"
                    : "every GPU is PHB from every NIC");
      }
    }
  }

  private static boolean isNearAllCpus(Gpu gpu, Topology node) {
    return gpu.cpus().filter(cpus -> cpus.containsAll(node.cpus().online())).isPresent();
  }
}
