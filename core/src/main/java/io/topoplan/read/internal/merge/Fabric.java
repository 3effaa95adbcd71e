package io.topoplan.read.internal.merge;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.topoplan.model.Assumption;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Link;
import io.topoplan.model.PathClass;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.FabricLinks;
import io.topoplan.model.internal.LinkRates;
import io.topoplan.read.internal.facts.FabricLink;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.PairFact;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The vendor's interconnect between the GPUs: its physical links, and the paths that they give. */
final class Fabric {
  /** Parallel links from a GPU. {@code peer} is set where the far end is a GPU. */
  record Bundle(
      JoinedDevice gpu,
      FabricLink.End end,
      @Nullable JoinedDevice peer,
      Link.Kind kind,
      int count) {}

  /** The parallel links between two GPUs. A count of 0 stands for XGMI through other GPUs. */
  record Connection(Link.Kind kind, int count) {}

  final List<Bundle> bundles = new ArrayList<>();

  /** Whether no source shows the switch, and only a matrix's cells imply it. */
  boolean switchInferred;

  private final Devices devices;
  private final StatedPairs stated;
  private final Notes notes;
  private final Map<JoinedDevice, Map<JoinedDevice, Connection>> direct = new HashMap<>();
  private final Map<JoinedDevice, Integer> toSwitch = new LinkedHashMap<>();
  private final Map<JoinedDevice, Optional<Double>> linkRates = new HashMap<>();

  Fabric(List<Facts> sources, Devices devices, StatedPairs stated, Notes notes) {
    this.devices = devices;
    this.stated = stated;
    this.notes = notes;
    Facts physical =
        Trust.firstWhere(
            sources,
            facts -> facts.fabricLinks.stream().anyMatch(link -> link.kind() != Link.Kind.XGMI));
    if (physical != null) {
      physical.fabricLinks.forEach(this::addRead);
    }
    String mismatch = firstMismatch();
    if (mismatch != null) {
      if (physical != null) {
        notes.report(
            Diagnostic.Kind.DISAGREEMENT,
            "The links in %s do not give the matrix's path from %s; the matrix was used."
                .formatted(physical.label, mismatch));
      }
      useStatedPaths();
    }
    new XgmiLinks(sources, devices, stated, notes)
        .counts()
        .forEach(
            (pair, count) ->
                connect(pair.get(0), pair.get(1), new Connection(Link.Kind.XGMI, count)));
    toSwitch.forEach(
        (gpu, count) ->
            bundles.add(new Bundle(gpu, FabricLink.End.SWITCH, null, Link.Kind.NVLINK, count)));
    noteUnknowns();
  }

  /** Returns the links between two GPUs. Through a switch, the GPU with fewer sets the count. */
  @Nullable Connection between(JoinedDevice a, JoinedDevice b) {
    Connection own = direct.getOrDefault(a, Map.of()).get(b);
    int switched = Math.min(toSwitch.getOrDefault(a, 0), toSwitch.getOrDefault(b, 0));
    if (switched == 0) {
      return own;
    }
    return new Connection(Link.Kind.NVLINK, switched + (own == null ? 0 : own.count()));
  }

  /** Returns the bandwidth of one link between these GPUs, if either one's generation is known. */
  @Nullable Double perLink(Link.Kind kind, JoinedDevice a, JoinedDevice b) {
    if (kind != Link.Kind.NVLINK && kind != Link.Kind.XGMI) {
      return null;
    }
    Double ofA = linkRates.computeIfAbsent(a, Fabric::linkRate).orElse(null);
    Double ofB = linkRates.computeIfAbsent(b, Fabric::linkRate).orElse(null);
    return ofA == null || (ofB != null && ofB < ofA) ? ofB : ofA;
  }

  @Nullable Double perLink(Bundle bundle) {
    return perLink(bundle.kind, bundle.gpu, requireNonNullElse(bundle.peer, bundle.gpu));
  }

  private static Optional<Double> linkRate(JoinedDevice gpu) {
    Optional<Double> read = Optional.ofNullable(gpu.get(view -> view.fabricGigabytesPerLink));
    Optional<Double> nominal = Optional.ofNullable(gpu.generation()).map(LinkRates::perLink);
    // Older kernels give 50 GB/s for any XGMI link.
    return (gpu.vendor() == Vendor.AMD && nominal.isPresent()) || read.isEmpty() ? nominal : read;
  }

  private void addRead(FabricLink link) {
    JoinedDevice gpu = devices.of(link.gpu());
    JoinedDevice peer = devices.of(link.peer());
    if (gpu == null || link.kind() == Link.Kind.XGMI) {
      return;
    }
    switch (link.end()) {
      case SWITCH -> toSwitch.merge(gpu, link.count(), Integer::sum);
      case CPU -> bundles.add(new Bundle(gpu, link.end(), null, link.kind(), link.count()));
      case GPU -> {
        if (peer != null && peer != gpu) {
          connect(gpu, peer, new Connection(link.kind(), link.count()));
        }
      }
    }
  }

  private void connect(JoinedDevice a, JoinedDevice b, Connection connection) {
    // Both ends report the same links.
    if (direct.computeIfAbsent(a, unused -> new HashMap<>()).putIfAbsent(b, connection) == null) {
      direct.computeIfAbsent(b, unused -> new HashMap<>()).put(a, connection);
      if (connection.count() > 0) {
        bundles.add(new Bundle(a, FabricLink.End.GPU, b, connection.kind(), connection.count()));
      }
    }
  }

  private @Nullable Connection statedBetween(JoinedDevice a, JoinedDevice b) {
    PairFact pair = isDown(a) || isDown(b) ? null : stated.of(a, b).fabric;
    return pair == null || pair.pathClass() == PathClass.XGMI
        ? null
        : new Connection(Link.Kind.valueOf(requireNonNull(pair.pathClass()).name()), pair.links());
  }

  private static boolean isDown(JoinedDevice gpu) {
    return gpu.anyView(view -> view.fabricDown);
  }

  /** Names the first pair of GPUs whose links differ from what a source states, or returns null. */
  private @Nullable String firstMismatch() {
    for (JoinedDevice a : devices.gpus) {
      for (JoinedDevice b : devices.gpus) {
        StatedPairs.Statement statement = stated.of(a, b);
        if ((statement.fabric != null || statement.deniesFabric())
            && !same(statedBetween(a, b), between(a, b))) {
          return a.id() + " to " + b.id();
        }
      }
    }
    return null;
  }

  /** Compares field by field, since linking a record's {@code equals} would slow start-up. */
  private static boolean same(@Nullable Connection a, @Nullable Connection b) {
    return a == null ? b == null : b != null && a.kind == b.kind && a.count == b.count;
  }

  /** Replaces the links between GPUs by those that a matrix's cells stand for. */
  private void useStatedPaths() {
    bundles.removeIf(bundle -> bundle.end() == FabricLink.End.GPU);
    direct.clear();
    toSwitch.clear();
    switchInferred = inferSwitch();
    if (switchInferred) {
      notes.assume(
          Assumption.Fact.FABRIC_SWITCH,
          "The GPUs are taken to meet at an NVSwitch: their NV# cells add up to more links than a"
              + " GPU has.",
          Notes.CAPTURE);
      return;
    }
    for (JoinedDevice a : devices.gpus) {
      for (JoinedDevice b : devices.gpus) {
        Connection connection = statedBetween(a, b);
        if (connection != null) {
          connect(a, b, connection);
        }
      }
    }
  }

  /** Adds a fabric switch if the cells need one, and it gives them all. */
  private boolean inferSwitch() {
    boolean tooMany = false;
    for (JoinedDevice a : devices.gpus) {
      int total = 0;
      for (JoinedDevice b : devices.gpus) {
        Connection connection = statedBetween(a, b);
        if (connection != null && connection.kind() == Link.Kind.NVLINK) {
          toSwitch.merge(a, connection.count(), Math::max);
          total += connection.count();
        }
      }
      tooMany |= FabricLinks.needSwitch(total, toSwitch.getOrDefault(a, 0));
    }
    if (!tooMany || firstMismatch() != null) {
      toSwitch.clear();
    }
    return !toSwitch.isEmpty();
  }

  private void noteUnknowns() {
    for (JoinedDevice gpu : devices.gpus) {
      if (isDown(gpu)
          && devices.gpus.stream().anyMatch(other -> stated.of(gpu, other).fabric != null)) {
        notes.report(
            Diagnostic.Kind.NVLINKS_DOWN,
            "Every NVLink of " + gpu.id() + " is inactive, so its NV# cells are not counted.");
      }
    }
    List<JoinedDevice> unseen =
        devices.gpus.stream()
            .filter(gpu -> !gpu.hidden)
            .filter(gpu -> !gpu.anyView(view -> view.origin.showsFabric && !view.fabricUnseen))
            .toList();
    boolean seenInPart =
        unseen.stream().anyMatch(gpu -> gpu.anyView(view -> view.origin.showsFabric));
    if (devices.gpus.size() > 1 && !unseen.isEmpty() && (bundles.isEmpty() || seenInPart)) {
      boolean amd = unseen.get(0).vendor() == Vendor.AMD;
      String gpus = seenInPart ? Notes.names(unseen) : "the GPUs";
      String question = "Whether " + (amd ? "XGMI" : "NVLink") + " joins " + gpus;
      notes.assume(
          Assumption.Fact.FABRIC,
          question + " is unknown; only PCIe is counted, unless a rate was measured.",
          amd ? "rocm-smi --showtopo" : "nvidia-smi topo -m");
    }
    for (Bundle bundle : bundles) {
      if (perLink(bundle) == null) {
        boolean nvlink = bundle.kind() == Link.Kind.NVLINK;
        String link =
            nvlink
                ? "NVLink"
                : bundle.kind() == Link.Kind.VENDOR_LINK
                    ? "link between GPUs"
                    : bundle.kind() + " link";
        int rate = (int) LinkRates.assumedPerLink(bundle.kind());
        notes.assume(
            Assumption.Fact.FABRIC_BANDWIDTH,
            "One " + link + " is taken to carry " + rate + " GB/s.",
            nvlink
                ? "nvidia-smi nvlink --status"
                : bundle.kind() == Link.Kind.XGMI ? XgmiLinks.SHOWS_WIDTHS : "");
      }
    }
  }
}
