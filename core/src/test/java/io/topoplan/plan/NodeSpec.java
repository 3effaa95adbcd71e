package io.topoplan.plan;

import static java.util.stream.Collectors.joining;

import com.google.common.primitives.Ints;
import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import io.topoplan.model.Link;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;

/**
 * The description of a made-up node, which jqwik can shrink: a PCIe tree with a GPU fabric on top.
 *
 * @param places for each GPU and then each NIC, its NUMA node, host bridge, outer and inner switch
 * @param pairs the state of each pair of GPUs
 * @param lanes the width of each GPU's PCIe link
 */
record NodeSpec(
    Cpus cpus,
    int gpus,
    List<List<Integer>> places,
    PathClass fabric,
    List<Pair> pairs,
    List<Integer> lanes) {
  record Cpus(int numaNodes, int coresEach, int threads, boolean interleaved) {
    int numaNodeOf(int cpu) {
      int core = cpu % (numaNodes * coresEach);
      return interleaved ? core % numaNodes : core / coresEach;
    }

    IntStream all() {
      return IntStream.range(0, numaNodes * coresEach * threads);
    }
  }

  record Pair(int links, int healthPercent, boolean peerAccess) {}

  /** Returns nodes with sound links, which a matrix can describe. */
  static Arbitrary<NodeSpec> sound(int fewestGpus, int mostGpus) {
    return any(fewestGpus, mostGpus, false);
  }

  /**
   * Returns nodes that may have XGMI, narrow links, degraded paths, and pairs without peer access.
   */
  static Arbitrary<NodeSpec> any(int fewestGpus, int mostGpus) {
    return any(fewestGpus, mostGpus, true);
  }

  private static Arbitrary<NodeSpec> any(int fewestGpus, int mostGpus, boolean faults) {
    Arbitrary<Cpus> cpus =
        Combinators.combine(number(1, 4), number(1, 9), number(1, 2), Arbitraries.of(false, true))
            .as(Cpus::new);
    Arbitrary<List<Integer>> place =
        Combinators.combine(number(0, 3), number(0, 1), number(0, 1), number(0, 1)).as(List::of);
    Arbitrary<PathClass> fabric =
        faults
            ? Arbitraries.of(PathClass.NVLINK, PathClass.XGMI)
            : Arbitraries.just(PathClass.NVLINK);
    Arbitrary<List<Integer>> linkCounts =
        Arbitraries.of(
            List.of(0), List.of(0, 0, 0, 1, 2), List.of(0, 0, 1, 2), List.of(0, 1, 2), List.of(12));
    return Combinators.combine(
            number(fewestGpus, mostGpus), linkCounts, Arbitraries.of(false, faults))
        .flatAs(
            (gpus, links, faulty) ->
                Combinators.combine(
                        cpus,
                        place.list().ofMinSize(gpus).ofMaxSize(gpus + 3),
                        fabric,
                        Combinators.combine(
                                Arbitraries.of(links),
                                faulty ? Arbitraries.of(100, 100, 100, 50) : Arbitraries.just(100),
                                Arbitraries.of(true, true, true, !faulty))
                            .as(Pair::new)
                            .list()
                            .ofSize(gpus * (gpus - 1) / 2),
                        (faulty ? Arbitraries.of(16, 16, 16, 8, 4) : Arbitraries.just(16))
                            .list()
                            .ofSize(gpus))
                    .as(
                        (layout, places, kind, pairs, lanes) ->
                            new NodeSpec(layout, gpus, places, kind, pairs, lanes)));
  }

  static Arbitrary<Integer> number(int least, int most) {
    return Arbitraries.of(IntStream.rangeClosed(least, most).boxed().toList());
  }

  /** Returns the node, as read from a matrix and lscpu, with what a matrix cannot say added. */
  Topology node() {
    try {
      Topology read = Fixtures.parse(matrix(), lscpu());
      Vendor vendor = fabric == PathClass.XGMI ? Vendor.AMD : Vendor.NVIDIA;
      return read.toBuilder()
          .gpus(read.gpus().stream().map(gpu -> gpu.toBuilder().vendor(vendor).build()).toList())
          .paths(read.paths().stream().map(this::withState).toList())
          .links(
              read.links().stream()
                  .filter(link -> vendor == Vendor.NVIDIA || !link.kind().isFabric())
                  .map(this::withWidth)
                  .toList())
          .build();
    } catch (InputException e) {
      throw new AssertionError(e);
    }
  }

  private Link withWidth(Link link) {
    return link.kind() == Link.Kind.PCIE
            && link.a() instanceof GpuId gpu
            && lanes.get(gpu.index()) < 16
        ? Link.of(gpu, link.b(), link.kind(), 1, 15.75 * lanes.get(gpu.index()) / 16, false)
        : link;
  }

  private DevicePath withState(DevicePath path) {
    if (!(path.a() instanceof GpuId a && path.b() instanceof GpuId b)) {
      return path;
    }
    Pair pair = pair(a.index(), b.index());
    return pair.healthPercent() == 100 && pair.peerAccess() && fabric == PathClass.NVLINK
        ? path
        : DevicePath.builder(a, b, pair.links() > 0 ? fabric : path.pathClass())
            .links(pair.links())
            .healthPercent(pair.healthPercent())
            .peerAccess(pair.peerAccess())
            .build();
  }

  private Pair pair(int a, int b) {
    return pairs.get(Math.max(a, b) * (Math.max(a, b) - 1) / 2 + Math.min(a, b));
  }

  private String lscpu() {
    int cores = cpus.numaNodes() * cpus.coresEach();
    return cpus.all()
        .mapToObj(
            cpu -> {
              int node = cpus.numaNodeOf(cpu);
              return Ints.join(",", cpu, cpu % cores, node / 2, node, node * 100 + cpu % cores / 4);
            })
        .collect(joining("\n", "# CPU,Core,Socket,Node,L3\n", "\n"));
  }

  private String matrix() {
    List<Integer> devices = IntStream.range(0, places.size()).boxed().toList();
    StringBuilder text =
        new StringBuilder(
            devices.stream()
                .map(this::label)
                .collect(joining(" ", "", " CPU Affinity NUMA Affinity\n")));
    for (int device : devices) {
      int node = place(device)[0];
      CpuSet near = CpuSet.of(cpus.all().filter(cpu -> cpus.numaNodeOf(cpu) == node).toArray());
      text.append(
          devices.stream()
              .map(other -> cell(device, other))
              .collect(
                  joining(
                      " ",
                      label(device) + " ",
                      (device < gpus ? " " + near + " " + node : "") + "\n")));
    }
    return text.toString();
  }

  private String label(int device) {
    return device < gpus ? "GPU" + device : "NIC" + (device - gpus);
  }

  private int[] place(int device) {
    int[] place = Ints.toArray(places.get(device));
    place[0] %= cpus.numaNodes();
    return place;
  }

  private String cell(int a, int b) {
    if (a == b) {
      return "X";
    }
    return Math.max(a, b) < gpus && pair(a, b).links() > 0
        ? "NV" + pair(a, b).links()
        : List.of("PIX", "SYS", "NODE", "PHB", "PXB").get(Arrays.mismatch(place(a), place(b)) + 1);
  }

  /** Returns so many of the node's GPUs or more, in any order. */
  Arbitrary<List<GpuId>> someGpus(int fewest) {
    return Combinators.combine(
            Arbitraries.shuffle(GpuId.listOf(IntStream.range(0, gpus).toArray())),
            number(fewest, gpus))
        .as((all, count) -> all.subList(0, count));
  }

  /** Returns some of the node's CPUs, or in half the cases none, which stands for all. */
  Arbitrary<Optional<CpuSet>> someCpus() {
    return someOf(CpuSet.of(cpus.all().toArray()));
  }

  static Arbitrary<Optional<CpuSet>> someOf(CpuSet cpus) {
    List<Integer> all = cpus.stream().boxed().toList();
    return Combinators.combine(Arbitraries.shuffle(all), number(1, all.size()))
        .as((shuffled, count) -> CpuSet.of(Ints.toArray(shuffled.subList(0, count))))
        .optional(0.5);
  }
}
