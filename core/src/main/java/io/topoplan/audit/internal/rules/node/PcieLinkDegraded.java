package io.topoplan.audit.internal.rules.node;

import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.json.internal.Observations;
import io.topoplan.model.Assumption;
import io.topoplan.model.Gpu;
import io.topoplan.model.Link;
import io.topoplan.model.Nic;
import io.topoplan.model.PcieLink;
import io.topoplan.model.Topology;
import java.util.List;

/** A PCIe link runs on fewer lanes than it has, or slowly under load. */
public final class PcieLinkDegraded {
  private static final int UNDER_LOAD_PERCENT = 50;
  private static final String FIX =
      Fix.of(
          "Reseat the card, and check its riser and slot. LnkSta should then equal LnkCap:",
          "lspci -vv | grep -E '^[0-9a-f]|LnkCap:|LnkSta:'");

  private PcieLinkDegraded() {}

  public static void check(Evidence evidence, Verdict verdict) {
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
        if (!verdict.checks(link != null) || link == null) {
          continue;
        }
        List<PcieLink> like =
            node.gpus().stream()
                .filter(other -> other.model().equals(gpu.model()))
                .flatMap(other -> other.pcieLink().stream())
                .toList();
        boolean allAsNarrow =
            like.size() > 1
                && like.stream().allMatch(other -> other.activeLanes() == link.activeLanes());
        if (link.activeLanes() < link.lanes() && (portsKnown || !allAsNarrow)) {
          String name = gpu.id() + gpu.pci().map(pci -> " at " + pci).orElse("");
          narrow(kind, name, link, !portsKnown, verdict);
        } else if (like.stream().anyMatch(other -> other.lanes() > link.activeLanes())) {
          verdict
              .fire(
                  Level.NOTE,
                  "A GPU seems to be in a slot with fewer lanes than it could use.",
                  Fix.of(
                      "Move it to a wider slot if the board has one, or give it the jobs that copy"
                          + " least."))
              .of(Subject.hosts(kind.hosts()))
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
            .fire("A busy GPU's PCIe link runs below its speed.", FIX)
            .likelyIf(true)
            .quoting("the GPU at " + load.gpu() + " is " + load.percent() + "% busy at " + speed);
      }
    }
  }

  private static void narrow(
      Hardware.Kind kind, String device, PcieLink link, boolean inferred, Verdict verdict) {
    verdict
        .fire("A PCIe link runs on fewer lanes than it has.", FIX)
        .of(Subject.hosts(kind.hosts()))
        .likelyIf(inferred)
        .quoting(device + " runs " + link.activeLanes() + " of " + link.lanes() + " lanes");
  }
}
