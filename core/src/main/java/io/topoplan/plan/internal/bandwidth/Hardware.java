package io.topoplan.plan.internal.bandwidth;

import com.google.common.collect.Iterables;
import io.topoplan.model.CpuKind;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.Junction;
import io.topoplan.model.Link;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.Connectivity;
import io.topoplan.model.internal.LinkRates;
import io.topoplan.model.internal.Locality;
import java.util.Collections;
import java.util.List;
import java.util.Set;

/**
 * The facts that a prediction needs, with a guess for each that no source gave.
 *
 * @param gpu the generation of the GPUs whose own is unknown
 * @param peerAccess whether GPUs have peer access over PCIe, where that is unknown
 * @param fullNicRate up to which GB/s a NIC of unknown rate fills its PCIe link; it fills half of a
 *     faster one
 */
record Hardware(GpuGeneration gpu, CpuKind cpu, boolean peerAccess, double fullNicRate) {
  /** Which end of the plausible machines to guess at. */
  enum Guess {
    SLOWEST,
    LIKELIEST,
    FASTEST;

    /** Returns this guess's own of three choices, which are in the same order. */
    <T> T among(List<T> choices) {
      return choices.get(
          switch (this) {
            case SLOWEST -> 0;
            case LIKELIEST -> 1;
            case FASTEST -> 2;
          });
    }
  }

  /** Returns the hardware of a node, with guesses of one kind. */
  static Hardware of(Topology node, Guess guess) {
    GpuGeneration gpu =
        node.jobGpus().stream()
            .flatMap(id -> node.gpu(id).generation().stream())
            .findFirst()
            .orElseGet(() -> guess.among(generations(node)));
    boolean slowest = guess == Guess.SLOWEST;
    return new Hardware(
        gpu,
        node.cpus().kind().orElseGet(() -> guess.among(cpus(node, gpu))),
        !slowest || !mayBeGeForce(node),
        fullNicRate(node, guess));
  }

  /**
   * Servers without a GPU fabric are mostly sold with 100 Gb/s, or with half of what their slots
   * can carry.
   */
  private static double fullNicRate(Topology node, Guess guess) {
    boolean hasFabric = node.links().stream().anyMatch(link -> link.kind().isFabric());
    return guess == Guess.SLOWEST
        ? 0
        : guess == Guess.FASTEST || hasFabric ? Double.POSITIVE_INFINITY : 12.5;
  }

  /** Returns the GB/s of a NIC of unknown rate, in a slot that can carry so many. */
  double nicRate(double ofSlot) {
    return Math.max(Math.min(fullNicRate, ofSlot), ofSlot / 2);
  }

  GpuGeneration generationOf(Gpu device) {
    return device.generation().orElse(gpu);
  }

  /** Returns the generation of the PCIe links that were not read. */
  int pcieGeneration() {
    return Math.min(LinkRates.pcieGeneration(gpu), LinkRates.pcieGeneration(cpu));
  }

  /** Returns whether the GPUs might be of the consumer line, which lacks peer access. */
  static boolean mayBeGeForce(Topology node) {
    return node.gpus().stream()
        .anyMatch(
            gpu ->
                gpu.vendor() == Vendor.NVIDIA
                    && gpu.model().isEmpty()
                    && Connectivity.linkCount(node, gpu.id()) <= 4
                    && gpu.generation()
                        .filter(
                            Set.of(GpuGeneration.VOLTA, GpuGeneration.AMPERE, GpuGeneration.HOPPER)
                                ::contains)
                        .isEmpty());
  }

  /** Returns whether the GPUs' links leave their generation open. */
  static boolean hasSeveralGenerations(Topology node) {
    return Set.copyOf(generations(node)).size() > 1;
  }

  /** Returns the generations that the GPUs' links allow, one for each {@link Guess}. */
  private static List<GpuGeneration> generations(Topology node) {
    List<Link> fabric = node.links().stream().filter(link -> link.kind().isFabric()).toList();
    int ofGpu =
        node.gpuIds().stream().mapToInt(gpu -> Connectivity.linkCount(node, gpu)).max().orElse(0);
    int ofPair = fabric.stream().mapToInt(Link::count).max().orElse(0);
    List<GpuGeneration> byLinks =
        Locality.jobVendor(node) == Vendor.AMD
            ? byXgmi(ofGpu, ofPair)
            : isGb200(node)
                ? Collections.nCopies(3, GpuGeneration.BLACKWELL)
                : byNvlinks(ofGpu, ofPair, hasSwitch(node));
    List<GpuGeneration> fitting =
        byLinks.stream().filter(generation -> fits(generation, node, fabric)).toList();
    return fitting.isEmpty()
        ? byLinks
        : List.of(
            fitting.get(0),
            fitting.contains(byLinks.get(1)) ? byLinks.get(1) : fitting.get(0),
            Iterables.getLast(fitting));
  }

  /** A GH200 has a CPU for each GPU, and a GB200 one for two. */
  private static boolean isGb200(Topology node) {
    return sharesMemoryWithCpu(node)
        && hasSwitch(node)
        && node.gpus().stream().flatMap(gpu -> gpu.numaNode().stream()).distinct().count() * 2
            == node.gpus().size();
  }

  /** Only beside Grace and POWER9 is a GPU's memory a NUMA node. */
  private static boolean sharesMemoryWithCpu(Topology node) {
    return node.gpus().stream()
        .anyMatch(gpu -> gpu.vendor() == Vendor.NVIDIA && gpu.memoryNode().isPresent());
  }

  /** Returns whether the node's GPUs meet at an NVSwitch. */
  static boolean hasSwitch(Topology node) {
    return node.links().stream()
        .anyMatch(
            link ->
                link.kind() == Link.Kind.NVLINK
                    && Junction.is(Junction.Kind.FABRIC_SWITCH, link.b()));
  }

  /**
   * Only an MI250's dies have four links between them, and only from MI300 on are eight GPUs all
   * linked.
   */
  private static List<GpuGeneration> byXgmi(int ofGpu, int ofPair) {
    if (ofPair == 4) {
      return Collections.nCopies(3, GpuGeneration.CDNA2);
    }
    return ofGpu == 7
        ? List.of(GpuGeneration.CDNA3, GpuGeneration.CDNA3, GpuGeneration.CDNA4)
        : List.of(GpuGeneration.CDNA1, GpuGeneration.CDNA2, GpuGeneration.CDNA3);
  }

  /** Goes by the most links that a GPU has, the most that join one pair, and any NVSwitch. */
  private static List<GpuGeneration> byNvlinks(int ofGpu, int ofPair, boolean switched) {
    if (ofGpu == 12 && switched) {
      return Collections.nCopies(3, GpuGeneration.AMPERE);
    }
    if (ofGpu == 0) {
      return List.of(GpuGeneration.TURING, GpuGeneration.ADA, GpuGeneration.HOPPER);
    }
    if (ofGpu > 6) {
      return ofGpu > 12
          ? List.of(GpuGeneration.HOPPER, GpuGeneration.HOPPER, GpuGeneration.BLACKWELL)
          : List.of(GpuGeneration.AMPERE, GpuGeneration.AMPERE, GpuGeneration.HOPPER);
    }
    if (ofGpu == 4) {
      return ofPair == 4
          ? List.of(GpuGeneration.AMPERE_GA10X, GpuGeneration.AMPERE_GA10X, GpuGeneration.AMPERE)
          : List.of(GpuGeneration.PASCAL, GpuGeneration.PASCAL, GpuGeneration.VOLTA);
    }
    return Collections.nCopies(3, GpuGeneration.VOLTA);
  }

  /** Returns whether the rates that were read are possible in a generation. */
  private static boolean fits(GpuGeneration generation, Topology node, List<Link> fabric) {
    return fabric.stream().allMatch(link -> fits(generation, link))
        && node.gpus().stream()
            .flatMap(gpu -> gpu.pcieLink().stream())
            .allMatch(link -> link.generation() <= LinkRates.pcieGeneration(generation));
  }

  /**
   * Returns whether a fabric link's rate is possible in a generation. Older kernels give 50 GB/s
   * for any XGMI link.
   */
  static boolean fits(GpuGeneration generation, Link link) {
    double excess = link.gigabytesPerSecond() / link.count() / LinkRates.perLink(generation) - 1;
    return link.bandwidthAssumed()
        || link.bandwidthMeasured()
        || (link.kind() == Link.Kind.XGMI ? excess : Math.abs(excess)) < 0.15;
  }

  /** Returns the CPUs that such GPUs are sold with, one for each {@link Guess}. */
  private static List<CpuKind> cpus(Topology node, GpuGeneration gpu) {
    if (sharesMemoryWithCpu(node)) {
      return Collections.nCopies(3, gpu == GpuGeneration.VOLTA ? CpuKind.POWER : CpuKind.ARM);
    }
    // More than two NUMA nodes are most often an EPYC's, with NPS2 or NPS4.
    boolean epyc =
        Locality.jobVendor(node) == Vendor.AMD
            || node.gpus().stream()
                .anyMatch(each -> each.numaNode().filter(numa -> numa.index() > 1).isPresent());
    // A card may sit in an older server, but a board with NVSwitch does not.
    boolean matched = hasSwitch(node);
    return switch (LinkRates.pcieGeneration(gpu)) {
      case 3 -> List.of(CpuKind.INTEL_BROADWELL, CpuKind.INTEL_SKYLAKE, CpuKind.AMD_MILAN);
      case 4 ->
          List.of(
              matched ? CpuKind.INTEL_ICE_LAKE : CpuKind.INTEL_SKYLAKE,
              epyc ? CpuKind.AMD_MILAN : CpuKind.INTEL_ICE_LAKE,
              CpuKind.AMD_MILAN);
      default ->
          List.of(
              matched ? CpuKind.AMD_GENOA : CpuKind.INTEL_ICE_LAKE,
              epyc ? CpuKind.AMD_GENOA : CpuKind.INTEL_SAPPHIRE_RAPIDS,
              CpuKind.INTEL_EMERALD_RAPIDS);
    };
  }
}
