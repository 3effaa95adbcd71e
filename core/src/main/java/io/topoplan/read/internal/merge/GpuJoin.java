package io.topoplan.read.internal.merge;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import io.topoplan.input.InputException;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.GpuId;
import io.topoplan.model.PciAddress;
import io.topoplan.model.Vendor;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.GpuField;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Decides which GPU of one source is which GPU of another, and numbers them.
 *
 * <p>Sources with PCI addresses join by those. Sources with indexes alone, such as a matrix, join
 * each other by index, and then join the addressed GPUs as a whole or not at all.
 */
final class GpuJoin {
  private final List<Facts> sources;
  private final Localities localities;
  private final Notes notes;
  private final List<Facts> counting;
  private final List<Facts> migTables;
  private final SortedMap<PciAddress, JoinedDevice> addressed = new TreeMap<>();

  GpuJoin(List<Facts> sources, Localities localities, Notes notes) {
    this.counting = sources.stream().filter(facts -> facts.gpuCount != null).toList();
    this.migTables = sources.stream().filter(facts -> facts.format == Format.MIG_TABLE).toList();
    this.sources =
        sources.stream()
            .filter(facts -> !migTables.contains(facts))
            .filter(facts -> facts.showsWholeBus || !facts.gpus.isEmpty())
            .toList();
    this.localities = localities;
    this.notes = notes;
  }

  List<JoinedDevice> join() throws InputException {
    List<Facts> indexOnly = new ArrayList<>();
    for (Facts facts : sources) {
      if (facts.gpus.stream().allMatch(gpu -> gpu.pci != null)) {
        joinByAddress(facts);
      } else {
        indexOnly.add(facts);
      }
    }
    checkAgainstWholeBus();
    checkAgainstPastedTrees();
    markHidden();
    List<JoinedDevice> gpus = new ArrayList<>();
    for (Vendor vendor : Vendor.values()) {
      List<Facts> unjoined = new ArrayList<>();
      for (Facts facts : indexOnly) {
        if (facts.gpus.get(0).vendor == vendor && !joinByUuid(facts)) {
          unjoined.add(facts);
        }
      }
      List<JoinedDevice> onBus =
          addressed.values().stream().filter(gpu -> gpu.vendor() == vendor).toList();
      List<JoinedDevice> joined = new IndexJoin(sources, localities, notes).join(unjoined, onBus);
      if (vendor == Vendor.NVIDIA) {
        boolean whole =
            countingMore(joined) == null && joined.stream().noneMatch(gpu -> gpu.hidden);
        joined = MigTableJoin.join(migTables, joined, whole, notes);
      }
      number(joined, gpus);
    }
    for (JoinedDevice gpu : gpus) {
      gpu.reportDisagreement("device minor", view -> view.get(GpuField.MINOR), notes);
      gpu.reportDisagreement("MIG mode", view -> view.get(GpuField.MIG_ENABLED), notes);
    }
    reportUnlisted(gpus);
    reportHidden(gpus.stream().filter(gpu -> gpu.hidden).toList());
    return gpus;
  }

  /** Returns a source that counts more GPUs than these, or null. */
  private @Nullable Facts countingMore(List<JoinedDevice> gpus) {
    // With MIG, slurmd counts instances.
    boolean mig =
        !migTables.isEmpty()
            || gpus.stream()
                .anyMatch(
                    gpu ->
                        gpu.anyView(view -> Boolean.TRUE.equals(view.get(GpuField.MIG_ENABLED))));
    return Trust.firstWhere(
        counting,
        facts ->
            requireNonNull(facts.gpuCount) > gpus.size()
                && !(mig && facts.format == Format.SLURMD));
  }

  private void reportUnlisted(List<JoinedDevice> gpus) {
    Facts more = countingMore(gpus);
    if (more != null && !gpus.isEmpty()) {
      String text =
          more.gpus.isEmpty()
              ? "%s counts %s GPUs, but the other sources show %s."
              : "%s counts %s GPUs, but the sources show %s. Run nvidia-smi without -i.";
      notes.report(
          Diagnostic.Kind.PARTIAL_VIEW, text.formatted(more.label, more.gpuCount, gpus.size()));
    }
  }

  private void joinByAddress(Facts facts) throws InputException {
    for (DeviceFacts view : facts.gpus) {
      JoinedDevice gpu = addressed.get(requireNonNull(view.pci));
      if (gpu == null) {
        addressed.put(view.pci, new JoinedDevice(view));
      } else if (gpu.viewFrom(facts) != null) {
        throw facts.error(view.line, "two GPUs have the address " + view.pci);
      } else {
        addIfSame(gpu, view, "the GPU at " + view.pci);
      }
    }
  }

  /** Adds a view to a GPU, unless its UUID or vendor shows that it is a different GPU. */
  static void addIfSame(JoinedDevice gpu, DeviceFacts view, String subject) throws InputException {
    String uuid = view.get(GpuField.UUID);
    for (DeviceFacts other : gpu.views) {
      String otherUuid = other.get(GpuField.UUID);
      if (uuid != null && otherUuid != null && !uuid.equalsIgnoreCase(otherUuid)) {
        throw view.origin.contradiction(
            view.line, subject + " is " + uuid, other.origin, "has " + otherUuid);
      }
      if (view.vendor != other.vendor) {
        throw view.origin.contradiction(
            view.line, subject + " is made by " + view.vendor, other.origin, "has " + other.vendor);
      }
    }
    gpu.add(view);
  }

  private void checkAgainstWholeBus() throws InputException {
    for (Facts bus : sources) {
      for (JoinedDevice gpu : addressed.values()) {
        // A GPU that fell off the bus stays in the driver's list.
        if (bus.showsWholeBus && gpu.viewFrom(bus) == null && !gpu.anyView(view -> view.lost)) {
          DeviceFacts view = gpu.views.get(0);
          throw view.origin.contradiction(
              view.line, "there is a GPU at " + view.pci, bus, "has none there");
        }
      }
    }
  }

  /** A pasted tree may be cut short, but one of the same node shares a GPU with each list. */
  private void checkAgainstPastedTrees() throws InputException {
    for (Facts tree : sources) {
      if (tree.showsWholeBus || (tree.format != Format.HWLOC && tree.format != Format.LSPCI_TREE)) {
        continue;
      }
      for (Facts other : sources) {
        // A virtual machine's file for NCCL has addresses of its own.
        if (other.format == Format.NCCL_XML || other.gpus.isEmpty()) {
          continue;
        }
        DeviceFacts first = other.gpus.get(0);
        if (first.pci != null
            && tree.gpus.stream().anyMatch(gpu -> gpu.pci != null && gpu.vendor == first.vendor)
            && addressed.values().stream()
                .noneMatch(gpu -> gpu.viewFrom(tree) != null && gpu.viewFrom(other) != null)) {
          throw other.contradiction(
              first.line, "there is a GPU at " + first.pci, tree, "has its GPUs elsewhere");
        }
      }
    }
  }

  /** Marks the NVIDIA GPUs that are on the bus but that the driver does not list. */
  private void markHidden() {
    for (Facts driver : sources) {
      if (driver.showsDriverView && driver.gpus.stream().allMatch(gpu -> gpu.pci != null)) {
        for (JoinedDevice gpu : addressed.values()) {
          gpu.hidden |= gpu.vendor() == Vendor.NVIDIA && gpu.viewFrom(driver) == null;
        }
      }
    }
  }

  private void reportHidden(List<JoinedDevice> hidden) {
    if (!hidden.isEmpty()) {
      notes.report(
          Diagnostic.Kind.PARTIAL_VIEW,
          "The driver does not offer "
              + Notes.names(hidden)
              + ", as inside a container or a job or after a fault, so plans leave them out. GPUs"
              + " are numbered here in the whole node's PCI order, not as nvidia-smi numbers them"
              + " there.");
    }
  }

  /** Joins a source's GPUs by UUID if all of them match, and returns whether it did. */
  private boolean joinByUuid(Facts facts) {
    List<JoinedDevice> matches = new ArrayList<>();
    for (DeviceFacts view : facts.gpus) {
      String uuid = view.get(GpuField.UUID);
      addressed.values().stream()
          .filter(gpu -> uuid != null && uuid.equalsIgnoreCase(gpu.get(GpuField.UUID)))
          .findFirst()
          .ifPresent(matches::add);
    }
    if (Set.copyOf(matches).size() != facts.gpus.size()) {
      return false;
    }
    for (int i = 0; i < matches.size(); i++) {
      matches.get(i).add(facts.gpus.get(i));
    }
    return true;
  }

  /**
   * Numbers one vendor's GPUs: by their stated indexes if each has its own, else in PCI order. A
   * second vendor's GPUs follow the first's, so that NVIDIA's keep their nvidia-smi numbers.
   */
  private static void number(List<JoinedDevice> ofVendor, List<JoinedDevice> numbered) {
    int base = numbered.isEmpty() ? 0 : numbered.get(numbered.size() - 1).id().index() + 1;
    List<Integer> stated =
        ofVendor.stream().map(gpu -> gpu.get(view -> view.index)).filter(Objects::nonNull).toList();
    boolean keep = Set.copyOf(stated).size() == ofVendor.size();
    int offset = keep && stated.stream().allMatch(index -> index >= base) ? 0 : base;
    for (int i = 0; i < ofVendor.size(); i++) {
      ofVendor.get(i).number(new GpuId(offset + (keep ? stated.get(i) : i)));
    }
    ofVendor.stream().sorted(comparing(JoinedDevice::id)).forEach(numbered::add);
  }
}
