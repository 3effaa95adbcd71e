package io.topoplan.audit.internal.rules.node;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.json.internal.Observations;
import io.topoplan.model.Assumption;
import io.topoplan.model.CpuKind;
import io.topoplan.model.Device;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.GpuId;
import io.topoplan.model.Junction;
import io.topoplan.model.Link;
import io.topoplan.model.Nic;
import io.topoplan.model.PcieLink;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.model.internal.Routes;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Checks the width and speed of each PCIe link between the CPU and a GPU or an RDMA NIC. */
public final class PcieLinkRules {
  private static final int UNDER_LOAD_PERCENT = 50;
  private static final String LINK_FIX =
      Fix.of(
          "Reseat the card, and check its riser and slot. LnkSta should then equal LnkCap:",
          "lspci -vv | grep -E '^[0-9a-f]|LnkCap:|LnkSta:'");
  private static final String SLOT_FIX =
      Fix.of("Move it to a wider slot if the board has one, or give it the jobs that copy least.");

  private final Hardware.Kind kind;
  private final Topology node;
  private final Verdict verdict;

  /** Only sysfs shows the port above; the driver's maximum may be the card's alone. */
  private final boolean portsKnown;

  private PcieLinkRules(Hardware.Kind kind, Verdict verdict) {
    this.kind = kind;
    this.node = kind.node();
    this.verdict = verdict;
    this.portsKnown =
        node.links().stream().anyMatch(link -> link.kind() == Link.Kind.PCIE)
            && node.assumptionsAbout(Assumption.Fact.PCIE_TREE).isEmpty()
            && node.cpus().complete();
  }

  /** Finds links that run on fewer lanes than they have, or slowly. */
  public static void pcieLinkDegraded(Evidence evidence, Verdict verdict) {
    for (Hardware.Kind kind : evidence.hardware().kinds()) {
      PcieLinkRules rule = new PcieLinkRules(kind, verdict);
      kind.node().gpus().stream().filter(rule::usesItsSlot).forEach(rule::checkGpu);
      rule.checkNics();
      rule.checkUplinks();
      if (kind.hosts().isEmpty()) {
        evidence.baseline().ifPresent(rule::compareWith);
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

  /** Beside Grace, a GPU's data goes over C2C, whether or not its memory is a NUMA node. */
  private boolean usesItsSlot(Gpu gpu) {
    boolean onGrace =
        gpu.model().filter(model -> model.matches(".*\\bG[HB][23]00\\b.*")).isPresent()
            || (node.cpus().kind().equals(Optional.of(CpuKind.ARM))
                && gpu.pcieLink().filter(link -> link.activeLanes() == 1).isPresent()
                && gpu.generation()
                    .filter(Set.of(GpuGeneration.HOPPER, GpuGeneration.BLACKWELL)::contains)
                    .isPresent());
    return gpu.pcieLink().isPresent() && gpu.memoryNode().isEmpty() && !onGrace;
  }

  private void checkGpu(Gpu gpu) {
    PcieLink link = gpu.pcieLink().orElseThrow();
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
      narrow(gpu.id() + gpu.pci().map(pci -> " at " + pci).orElse(""), link, !portsKnown);
    } else if (identical.stream().anyMatch(other -> other.lanes() > link.activeLanes())) {
      verdict
          .fire(
              Level.NOTE,
              "A GPU seems to be in a slot with fewer lanes than it could use.",
              SLOT_FIX)
          .of(kind.subjects())
          .quoting(gpu.id() + " has " + link.activeLanes() + " lanes");
    }
  }

  private void narrow(String device, PcieLink link, boolean inferred) {
    fire("A PCIe link runs on fewer lanes than it has.")
        .likelyIf(inferred)
        .quoting(device + " runs " + link.activeLanes() + " of " + link.lanes() + " lanes");
  }

  private Fault fire(String text) {
    return verdict.fire(text, LINK_FIX).of(kind.subjects());
  }

  private void checkNics() {
    for (Nic nic : node.jobNics()) {
      PcieLink link = nic.pcieLink().filter(unused -> nic.rdma() && portsKnown).orElse(null);
      if (link != null && link.activeLanes() < link.lanes()) {
        narrow(nic.label(), link, false);
      }
      if (link != null && link.activeGeneration() < link.generation()) {
        fire("A NIC's PCIe link runs below its speed.")
            .quoting(
                nic.label()
                    + nic.pci().map(pci -> " at " + pci).orElse("")
                    + " runs at generation "
                    + link.activeGeneration()
                    + " of "
                    + link.generation());
      }
    }
  }

  private void checkUplinks() {
    Routes routes = Routes.of(node);
    for (Link link : node.links()) {
      if (Junction.is(Junction.Kind.PCIE_SWITCH, link.a()) && link.healthPercent() < 100) {
        List<GpuId> below =
            node.gpuIds().stream().filter(gpu -> routes.above(gpu).contains(link.a())).toList();
        if (!below.isEmpty()
            || node.jobNics().stream()
                .anyMatch(nic -> nic.rdma() && routes.above(nic.id()).contains(link.a()))) {
          fire("A PCIe switch's uplink is narrower or slower than both its ends.")
              .quoting(
                  "the uplink above "
                      + (below.isEmpty() ? "a NIC" : DeviceNumbers.gpus(below))
                      + " runs at "
                      + link.healthPercent()
                      + "% of what it can");
        }
      }
    }
  }

  /** Finds links whose ends themselves offer less than they did, as after a change of firmware. */
  private void compareWith(Topology baseline) {
    List<Device> before =
        ImmutableList.<Device>builder().addAll(baseline.gpus()).addAll(baseline.nics()).build();
    for (Device device : Iterables.<Device>concat(node.gpus(), node.jobNics())) {
      PcieLink was = BaselineRules.find(before, device).flatMap(Device::pcieLink).orElse(null);
      PcieLink is = device.pcieLink().orElse(null);
      if (was != null
          && is != null
          && (is.lanes() < was.activeLanes() || is.generation() < was.activeGeneration())) {
        fire("A PCIe link offers less than in the baseline.")
            .quoting(
                "the device at %s has generation %s x%s, and had %s x%s"
                    .formatted(
                        device.pci().orElseThrow(),
                        is.generation(),
                        is.lanes(),
                        was.generation(),
                        was.activeLanes()));
      }
    }
  }
}
