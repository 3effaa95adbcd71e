package io.topoplan.read.internal.merge;

import com.google.common.collect.Iterables;
import io.topoplan.input.InputException;
import io.topoplan.model.Assumption;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.NicId;
import io.topoplan.model.PciAddress;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/** Decides which NIC of one source is which of another, by PCI address and then by name. */
final class NicJoin {
  private NicJoin() {}

  /** Returns the NICs in a matrix's column order, and then the others in PCI order. */
  static List<JoinedDevice> join(List<Facts> sources, Notes notes) throws InputException {
    // lspci's NICs have only addresses, and would double those that have only names.
    boolean someLackAddresses =
        sources.stream().flatMap(facts -> facts.nics.stream()).anyMatch(view -> view.pci == null);
    SortedMap<PciAddress, JoinedDevice> addressed = new TreeMap<>();
    for (Facts facts :
        Iterables.filter(sources, each -> each.format != Format.LSPCI_TREE || !someLackAddresses)) {
      for (DeviceFacts view : facts.nics) {
        JoinedDevice nic =
            view.pci == null ? null : addressed.putIfAbsent(view.pci, new JoinedDevice(view));
        if (nic != null) {
          nic.add(view);
        }
      }
    }
    Set<JoinedDevice> ordered = new LinkedHashSet<>();
    for (Facts facts : sources) {
      for (DeviceFacts view : facts.nics) {
        if (view.pci == null) {
          joinByName(view, addressed.values(), ordered, notes);
        }
      }
    }
    ordered.addAll(addressed.values());
    List<JoinedDevice> nics = List.copyOf(ordered);
    for (int i = 0; i < nics.size(); i++) {
      nics.get(i).number(new NicId(i));
    }
    noteUnknowns(nics, notes);
    return nics;
  }

  private static void joinByName(
      DeviceFacts view,
      Collection<JoinedDevice> addressed,
      Set<JoinedDevice> ordered,
      Notes notes) {
    if (view.names.isEmpty() && !addressed.isEmpty()) {
      notes.report(
          Diagnostic.Kind.NOTE,
          ("The NICs of %s have no names without its NIC Legend, so they could not be matched"
                  + " with the others and were not used.")
              .formatted(view.origin.label));
      return;
    }
    for (JoinedDevice nic : Iterables.concat(ordered, addressed)) {
      if (nic.viewFrom(view.origin) == null && nic.anyView(other -> same(view, other))) {
        nic.add(view);
        ordered.add(nic);
        return;
      }
    }
    ordered.add(new JoinedDevice(view));
  }

  private static boolean same(DeviceFacts view, DeviceFacts other) {
    if (view.names.isEmpty() || other.names.isEmpty()) {
      return other.pci == null
          && Objects.equals(view.index, other.index)
          && view.origin.nics.size() == other.origin.nics.size();
    }
    return !Collections.disjoint(view.names, other.names);
  }

  private static void noteUnknowns(List<JoinedDevice> nics, Notes notes) {
    List<JoinedDevice> rdma = nics.stream().filter(nic -> nic.anyView(view -> view.rdma)).toList();
    notes.assume(
        rdma.stream().filter(nic -> nic.toNic().name().isEmpty()).toList(),
        Assumption.Fact.NIC_NAMES,
        "No source names %s, as the NIC Legend below a matrix does.",
        "nvidia-smi topo -m");
    notes.assume(
        rdma.stream()
            .filter(nic -> nic.toNic().ports().stream().allMatch(port -> port.active().isEmpty()))
            .toList(),
        Assumption.Fact.NIC_STATE,
        "Whether the ports of %s are up is unknown; they are taken to be.",
        Notes.CAPTURE);
  }
}
