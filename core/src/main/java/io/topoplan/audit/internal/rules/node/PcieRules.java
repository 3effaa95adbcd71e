package io.topoplan.audit.internal.rules.node;

import com.google.common.collect.Iterables;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.PciListing;
import io.topoplan.audit.internal.facts.PciListing.Device;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.json.internal.Observations;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Gpu;
import io.topoplan.model.Nic;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Cpus;
import java.util.List;
import java.util.Optional;

/** Rules on a node's PCIe tree. */
public final class PcieRules {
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

  /** Finds a topology file that tells NCCL of another machine than the one that it is on. */
  public static void topologyFileWrong(Evidence evidence, Verdict verdict) {
    for (Hardware.Kind kind : evidence.hardware().kinds()) {
      for (Diagnostic each : kind.node().diagnostics()) {
        verdict.checks(each.kind() == Diagnostic.Kind.TOPOLOGY_FILE_FITS);
        if (each.kind() == Diagnostic.Kind.TOPOLOGY_FILE_WRONG) {
          verdict
              .fire(
                  "NCCL's topology file does not fit the machine, so NCCL binds to the wrong CPUs"
                      + " or chooses the wrong paths.",
                  "Get the provider's file for this very kind of machine, or correct it. Each"
                      + " affinity= must be what this prints for its node:",
                  "grep . /sys/devices/system/node/node*/cpumap")
              .of(kind.subjects())
              .quoting(each.text());
        }
      }
    }
  }

  /** Finds a machine, most likely a virtual one, that does not say where its GPUs are. */
  public static void topologyHidden(Evidence evidence, Verdict verdict) {
    Optional<Boolean> virtual = evidence.observations().flatMap(Observations::virtual);
    boolean provided = evidence.settings("NCCL_TOPO_FILE").findAny().isPresent();
    for (Hardware.Kind kind : evidence.hardware().withGpus()) {
      Topology node = kind.node();
      boolean showsLocality =
          node.gpus().size() < 2 || !node.numaNodes().isEmpty() || !node.nics().isEmpty();
      if (!verdict.checks(showsLocality) || provided || node.gpus().size() < 2) {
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
