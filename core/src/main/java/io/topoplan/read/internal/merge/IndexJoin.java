package io.topoplan.read.internal.merge;

import static java.util.Objects.requireNonNull;

import io.topoplan.input.InputException;
import io.topoplan.internal.Limits;
import io.topoplan.internal.Spelling;
import io.topoplan.model.Assumption;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.internal.RangeList;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.PciIds;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;

/** Joins the sources that know one vendor's GPUs by index alone to those that know addresses. */
final class IndexJoin {
  private static final Set<GpuGeneration> AMPERE =
      Set.of(GpuGeneration.AMPERE, GpuGeneration.AMPERE_GA10X);

  private final List<Facts> sources;
  private final Localities localities;
  private final Notes notes;
  private final SortedMap<Integer, JoinedDevice> indexed = new TreeMap<>();

  IndexJoin(List<Facts> sources, Localities localities, Notes notes) {
    this.sources = sources;
    this.localities = localities;
    this.notes = notes;
  }

  /** Returns all of the vendor's GPUs. {@code onBus} is in PCI order. */
  List<JoinedDevice> join(List<Facts> indexOnly, List<JoinedDevice> onBus) throws InputException {
    if (indexOnly.isEmpty()) {
      return onBus;
    }
    Facts first = indexOnly.get(0);
    for (Facts facts : indexOnly) {
      joinByIndex(facts, first);
    }
    Map<Integer, JoinedDevice> byDriverIndex = byDriverIndex(onBus);
    if (byDriverIndex.keySet().equals(indexed.keySet())) {
      absorb(List.copyOf(byDriverIndex.values()));
    } else if (onBus.size() == indexed.size()) {
      absorb(onBus);
      assumePciOrder(first, onBus, notes);
    } else if (onBus.size() > indexed.size()) {
      indexOnly.forEach(facts -> reportPartial(facts.label, facts.gpus.size(), onBus.size()));
    } else {
      return withSomeAddresses(onBus, byDriverIndex, first);
    }
    return onBus;
  }

  private void joinByIndex(Facts facts, Facts first) throws InputException {
    Set<Integer> own = new TreeSet<>();
    for (DeviceFacts view : facts.gpus) {
      if (view.index == null || view.index >= Limits.GPU_INDEX || !own.add(view.index)) {
        throw facts.error(
            view.line, "this GPU has neither a PCI address nor a usable index of its own");
      }
    }
    // A pasted `nvlink --status` is often truncated; any other source must have every GPU.
    boolean fits =
        facts.format == Format.NVLINK_STATUS
            ? indexed.keySet().containsAll(own)
            : indexed.keySet().equals(own);
    if (facts != first && !fits) {
      throw facts.contradiction(
          facts.line, "the GPUs are " + list(own), first, "has GPUs " + list(indexed.keySet()));
    }
    for (DeviceFacts view : facts.gpus) {
      JoinedDevice gpu = indexed.putIfAbsent(requireNonNull(view.index), new JoinedDevice(view));
      if (gpu != null) {
        addIfNear(gpu, view, "");
      }
    }
  }

  private static String list(Set<Integer> indexes) {
    return RangeList.of(indexes.stream().mapToInt(Integer::intValue));
  }

  static Map<Integer, JoinedDevice> byDriverIndex(List<JoinedDevice> onBus) {
    Map<Integer, JoinedDevice> gpus = new TreeMap<>();
    for (JoinedDevice gpu : onBus) {
      Integer index = gpu.get(view -> view.index);
      if (index != null) {
        gpus.put(index, gpu);
      }
    }
    return gpus;
  }

  static void assumePciOrder(Facts first, List<JoinedDevice> onBus, Notes notes) {
    if (onBus.size() > 1) {
      notes.assume(
          Assumption.Fact.GPU_ORDER,
          "The GPUs of " + first.label + " have no addresses, and are taken to be in PCI order.",
          Notes.GPU_ADDRESSES);
    }
  }

  /** Adds each indexed GPU's views to the addressed GPU in the same position. */
  private void absorb(List<JoinedDevice> onBus) throws InputException {
    Iterator<JoinedDevice> targets = onBus.iterator();
    for (JoinedDevice gpu : indexed.values()) {
      JoinedDevice target = targets.next();
      String place =
          " at " + target.pci() + " (`" + Notes.GPU_ADDRESSES + "` tells which GPU is where)";
      for (DeviceFacts view : gpu.views) {
        addIfNear(target, view, place);
      }
    }
  }

  /**
   * Adds a view to a GPU, unless another source has another kind there, or puts it on other CPUs.
   */
  private void addIfNear(JoinedDevice gpu, DeviceFacts view, String place) throws InputException {
    for (DeviceFacts other : gpu.views) {
      if (!localities.agree(view, other)) {
        String here = "GPU" + view.index + " is " + Localities.describe(view);
        String there = "has it " + Localities.describe(other) + place;
        throw view.origin.contradiction(view.line, here, other.origin, there);
      }
    }
    GpuGeneration generation = new JoinedDevice(view).generation();
    GpuGeneration known = gpu.generation();
    // A source that says only "Ampere" may mean either kind.
    if (generation != null
        && known != null
        && generation != known
        && !AMPERE.containsAll(List.of(generation, known))) {
      throw view.origin.contradiction(
          view.line,
          "GPU" + view.index + " is of the generation " + Spelling.of(generation),
          gpu.views.get(0).origin,
          "has one of " + Spelling.of(known) + place);
    }
    GpuJoin.addIfSame(gpu, view, "GPU" + view.index);
  }

  /**
   * Joins by index when only some GPUs have addresses. Here it is the addressed source that is
   * partial, as NCCL's dump of one job is.
   */
  private List<JoinedDevice> withSomeAddresses(
      List<JoinedDevice> onBus, Map<Integer, JoinedDevice> byDriverIndex, Facts first)
      throws InputException {
    for (Facts bus : sources) {
      if (bus.showsWholeBus && PciIds.isKnownOnBus(first.gpus.get(0).vendor)) {
        String there = "has " + onBus.size() + " of that vendor";
        throw first.contradiction(first.line, "there are " + indexed.size() + " GPUs", bus, there);
      }
    }
    boolean fromDriver =
        onBus.stream().anyMatch(gpu -> gpu.anyView(view -> view.origin.showsDriverView));
    boolean sameNumbering =
        byDriverIndex.size() == onBus.size()
            && indexed.keySet().containsAll(byDriverIndex.keySet())
            && (hasGaps(byDriverIndex.keySet()) || !fromDriver);
    if (!sameNumbering) {
      reportPartial(onBus.get(0).views.get(0).origin.label, onBus.size(), indexed.size());
      return List.copyOf(indexed.values());
    }
    for (Map.Entry<Integer, JoinedDevice> gpu : byDriverIndex.entrySet()) {
      for (DeviceFacts view : gpu.getValue().views) {
        addIfNear(requireNonNull(indexed.get(gpu.getKey())), view, "");
      }
      notes.assume(
          Assumption.Fact.GPU_ORDER,
          "All sources are taken to number the GPUs as " + first.label + " does.",
          Notes.GPU_ADDRESSES);
    }
    boolean fault =
        onBus.stream()
            .flatMap(gpu -> gpu.views.stream())
            .flatMap(view -> view.origin.diagnostics.stream())
            .anyMatch(each -> each.kind().isFault());
    indexed.forEach((index, gpu) -> gpu.hidden = fault && !byDriverIndex.containsKey(index));
    return List.copyOf(indexed.values());
  }

  /**
   * Returns whether the indexes skip a number. A container numbers its GPUs from 0, so indexes with
   * a gap are the whole node's.
   */
  private static boolean hasGaps(Set<Integer> indexes) {
    return indexes.stream().anyMatch(index -> index >= indexes.size());
  }

  private void reportPartial(String source, int shown, int total) {
    notes.report(
        Diagnostic.Kind.PARTIAL_VIEW,
        ("%s shows %s of the %s GPUs, as from inside a container, and nothing says which. What it"
                + " says of them was not used. Add the output of `%s` from the same place.")
            .formatted(source, shown, total, Notes.GPU_ADDRESSES));
  }
}
