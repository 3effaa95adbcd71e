package io.topoplan.slurm.internal.node;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Iterables;
import io.topoplan.model.Assumption;
import io.topoplan.model.CpuLayout;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Gpu;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Cpus;
import io.topoplan.model.internal.Locality;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.SocketLayout;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntUnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Works out the sockets that Slurm will see on a node, and which of them each GPU is on. */
final class SocketMap {
  /** A way in which firmware numbers CPUs: each CPU's socket, and the first CPU of its core. */
  private record Numbering(
      IntUnaryOperator socket, IntUnaryOperator firstSibling, boolean interleaves) {}

  final @Nullable SocketLayout layout;

  /** How many of the sockets one package holds: 1, unless NUMA nodes are the sockets. */
  final int socketsPerPackage;

  /** Each GPU's socket, or empty unless the sources determine all of them. */
  final List<Integer> ofGpus;

  private final Topology node;

  /** Throws {@code UsageException} for a node whose CPUs Slurm would map wrongly. */
  SocketMap(Topology node, SlurmOptions options, boolean numaAsSocket) {
    this.node = node;
    SocketLayout packages = reconciled(SocketLayout.of(node.cpus()), options.layout());
    if (numaAsSocket) {
      List<CpuSet> nodes = numaSockets(packages);
      int cores = requireNonNull(packages).cores() / nodes.size();
      layout = new SocketLayout(nodes.size(), cores, packages.threadsPerCore());
      socketsPerPackage = nodes.size() / packages.sockets();
      ofGpus = locate(cpu -> Iterables.indexOf(nodes, cpus -> cpus.contains(cpu)));
    } else {
      layout = packages;
      socketsPerPackage = 1;
      ofGpus = packages == null ? List.of() : onPackages(packages);
    }
  }

  /**
   * Returns the given layout, after checking it against the node, or else the one that was read.
   */
  private @Nullable SocketLayout reconciled(
      Optional<SocketLayout> read, Optional<SocketLayout> given) {
    if (given.isEmpty()) {
      return read.orElse(null);
    }
    CpuSet online = node.cpus().online();
    checkUsage(
        read.isEmpty() || read.equals(given),
        "the layout is %s, not the %s that was given",
        read.orElse(null),
        given.get());
    checkUsage(
        online.stream().allMatch(cpu -> cpu < given.get().cpus())
            && (!node.cpus().complete() || online.size() == given.get().cpus()),
        "the node has CPUs %s, which the layout %s with its %s CPUs does not fit",
        online,
        given.get(),
        given.get().cpus());
    return given.get();
  }

  /**
   * Returns the NUMA nodes as Slurm's sockets. A node's place among Slurm's sockets follows hwloc's
   * walk, not its number.
   */
  private List<CpuSet> numaSockets(@Nullable SocketLayout packages) {
    List<CpuSet> nodes = Cpus.ofEach(node.numaNodes());
    checkUsage(
        packages != null
            && !node.cpus().packages().isEmpty()
            && CpuSet.unionOf(nodes).size() == packages.cpus(),
        "NUMA nodes can be sockets only if they and the packages are all known; add the output of"
            + " `lscpu -p`");
    checkUsage(
        nodes.stream().map(CpuSet::size).distinct().count() == 1
            && nodes.size() % requireNonNull(packages).sockets() == 0,
        "the NUMA nodes cannot be sockets: they differ in size, or span packages");
    return nodes.stream()
        .sorted(
            comparingInt(
                    (CpuSet cpus) -> Iterables.indexOf(node.cpus().packages(), cpus::intersects))
                .thenComparingInt(CpuSet::first))
        .toList();
  }

  private List<Integer> onPackages(SocketLayout shape) {
    if (shape.sockets() == 1) {
      return Collections.nCopies(node.gpus().size(), 0);
    }
    List<CpuSet> packages = node.cpus().packages();
    if (!packages.isEmpty() && node.assumptionsAbout(Assumption.Fact.PACKAGES).isEmpty()) {
      return locate(cpu -> Iterables.indexOf(packages, cpus -> cpus.contains(cpu)));
    }
    // The socket follows only if every numbering that fits the known lists gives the same answer.
    Set<List<Integer>> answers =
        numberings(shape)
            .filter(this::fits)
            .map(numbering -> locate(numbering.socket()))
            .collect(toSet());
    return answers.size() == 1 ? answers.iterator().next() : List.of();
  }

  /**
   * Returns the three usual ways of numbering CPUs: all cores' first threads, then their second;
   * each core's threads together; and alternating between the sockets.
   */
  private static Stream<Numbering> numberings(SocketLayout shape) {
    int threads = shape.threadsPerCore();
    return Stream.of(
        new Numbering(
            cpu -> cpu % shape.cores() / shape.coresPerSocket(), cpu -> cpu % shape.cores(), false),
        new Numbering(
            cpu -> cpu / threads / shape.coresPerSocket(), cpu -> cpu / threads * threads, false),
        new Numbering(cpu -> cpu % shape.sockets(), cpu -> cpu % shape.cores(), true));
  }

  /**
   * Returns whether the GPUs' lists of CPUs fit a numbering. A list must be on one socket, and have
   * the first CPU of each of its cores, since a truncated list loses only its end. Only firmware
   * that assigns CPUs to the sockets in turn gives a list such as 0,2,4.
   */
  private boolean fits(Numbering numbering) {
    return Stream.concat(
            Cpus.ofEach(node.numaNodes()).stream(),
            node.gpus().stream().flatMap(gpu -> gpu.cpus().stream()))
        .allMatch(
            list ->
                (numbering.interleaves() || list.size() < 3 || list.contains(list.first() + 1))
                    && list.stream().map(numbering.socket()).distinct().count() == 1
                    && list.stream().map(numbering.firstSibling()).allMatch(list::contains));
  }

  /** Returns each GPU's socket, or nothing if some GPU's CPUs are not on exactly one. */
  private List<Integer> locate(IntUnaryOperator socketOfCpu) {
    List<Integer> found = new ArrayList<>();
    for (Gpu gpu : node.gpus()) {
      int[] sockets = Locality.nearCpus(node, gpu).stream().map(socketOfCpu).distinct().toArray();
      if (sockets.length != 1 || sockets[0] < 0) {
        return List.of();
      }
      found.add(sockets[0]);
    }
    return found;
  }

  /** Returns how many GPUs the fullest socket has, or 0 if the GPUs' sockets are unknown. */
  int mostGpus() {
    return ofGpus.stream()
        .mapToInt(socket -> Collections.frequency(ofGpus, socket))
        .max()
        .orElse(0);
  }

  /** Guesses the layout from the CPU lists of {@code nvidia-smi topo -m}, for a person to check. */
  Optional<SocketLayout> likelyLayout() {
    CpuLayout cpus = node.cpus();
    Optional<CpuSet> pair = cpus.cores().stream().filter(core -> core.size() == 2).findFirst();
    int count = cpus.online().stream().map(cpu -> cpu + 1).max().orElse(0);
    // The second threads start where the first ones end.
    int cores = pair.map(core -> core.stream().max().orElseThrow() - core.first()).orElse(count);
    boolean oneList = node.gpus().stream().map(Gpu::cpus).distinct().count() == 1;
    int sockets = pair.isEmpty() && oneList && cpus.online().size() == cores ? 1 : 2;
    boolean plausible =
        cores > 1
            && cores % sockets == 0
            && cores <= CpuSet.LIMIT / 2
            && cpus.online().ranges().stream().anyMatch(range -> range.size() > 1);
    return plausible
        ? Optional.of(new SocketLayout(sockets, cores / sockets, pair.isPresent() ? 2 : 1))
        : Optional.empty();
  }
}
