package io.topoplan.plan.internal.cpu;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Comparator.comparingInt;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import com.google.common.primitives.ImmutableIntArray;
import io.topoplan.model.CpuLayout;
import io.topoplan.model.CpuSet;
import io.topoplan.model.NumaId;
import io.topoplan.model.NumaNode;
import io.topoplan.model.internal.Cpus;
import io.topoplan.model.internal.Locality;
import io.topoplan.plan.CoreShare;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.internal.gpu.GpuTable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/** The node's cores, and how near each is to each GPU. */
public final class CoreMap {
  private static final int UNKNOWN = -1;
  private static final int MAX_REMEMBERED = 1_024;

  final GpuTable gpus;
  final CpuLayout layout;
  private final List<NumaNode> nodes;

  /** The CPUs of each NUMA node in order, and then each GPU's. */
  private final List<CpuSet> domains = new ArrayList<>();

  private final List<Core> cores = new ArrayList<>();
  private final ImmutableIntArray coresByLocality;
  private final CpuSet firstThreads;
  private final Map<CpuSet, CpuSet> wholeCores = new ConcurrentHashMap<>();
  private final Map<Integer, FairShares> sharesByReservedCores = new ConcurrentHashMap<>();

  public CoreMap(GpuTable gpus) {
    this.gpus = gpus;
    this.layout = gpus.topology.cpus();
    this.nodes = gpus.topology.numaNodes();
    nodes.forEach(node -> domains.add(node.cpus().orElse(CpuSet.empty())));
    IntStream.range(0, gpus.size).forEach(gpu -> domains.add(near(gpu)));
    Cpus.coresOf(layout, layout.online()).forEach(core -> cores.add(locate(core)));
    cores.sort(comparingInt(core -> core.cpus().first()));
    firstThreads =
        CpuSet.of(
            within(free(Optional.empty())).stream()
                .mapToInt(core -> core.cpus().first())
                .toArray());
    coresByLocality = countByLocality(free(Optional.empty()));
  }

  private Core locate(CpuSet core) {
    return new Core(
        core,
        true,
        Iterables.indexOf(domains, core::intersects),
        Iterables.indexOf(layout.l3Caches(), core::intersects));
  }

  /** Returns the CPUs known to be near the GPU; there may be none. */
  CpuSet near(int gpu) {
    return Locality.nearCpus(gpus.topology, gpus.gpu(gpu));
  }

  /**
   * Returns the CPUs that a request may use, which are never more than the cgroup allowed. Where
   * the node's are only partly known, the request is taken at its word.
   */
  public CpuSet free(Optional<CpuSet> given) {
    if (given.isEmpty()) {
      return unmixed(Cpus.usable(layout));
    }
    CpuSet free = given.get().minus(layout.offline());
    checkUsage(
        !layout.complete() || layout.online().containsAll(free),
        "the node has no CPUs %s; its CPUs are %s",
        free.minus(layout.online()),
        layout.online());
    return unmixed(layout.allowed().map(free::intersection).orElse(free));
  }

  /**
   * Drops the isolated CPUs unless there are no others. A thread that starts on one never leaves
   * it.
   */
  private CpuSet unmixed(CpuSet cpus) {
    return layout.isolated().containsAll(cpus) ? cpus : cpus.minus(layout.isolated());
  }

  /** Returns the same for a request, less the cores that it reserves. */
  public CpuSet free(PlanRequest request) {
    CpuSet free = free(request.freeCpus());
    return request.reservedCores() == 0 ? free : free.minus(reserved(request.reservedCores()));
  }

  /**
   * Returns what so many ranks get their cores from. {@code gpusOfRank} is a fraction where ranks
   * share a GPU.
   */
  public CoreOffer offer(
      PlanRequest request, CpuSet free, List<int[]> gpusByRank, double gpusOfRank, int freeGpus) {
    if (request.gpusPerRank() == 0) {
      return new CoreOffer(
          free, request.cores().orElse(null) == CoreShare.FAIR ? 1 : Integer.MAX_VALUE, 0, false);
    }
    return request.cores().orElse(null) == CoreShare.FAIR
        ? sharesByReservedCores
            .computeIfAbsent(
                Math.min(request.reservedCores(), cores.size()),
                reserved -> new FairShares(this, gpus, reserved))
            .offer(request, free, gpusByRank, gpusOfRank, freeGpus)
        : new CoreOffer(free, Integer.MAX_VALUE, 0, false);
  }

  /**
   * Drops the cores whose first thread another job has: one without SMT gets only that, and the
   * core with it.
   */
  public CpuSet withoutTakenCores(CpuSet vacant) {
    CpuSet withheld = Cpus.usable(layout).minus(free(Optional.empty()));
    return vacant.minus(wholeCores(firstThreads.minus(vacant))).minus(withheld);
  }

  /** Returns all threads of the cores that have any of these CPUs. */
  public CpuSet wholeCores(CpuSet cpus) {
    if (wholeCores.size() >= MAX_REMEMBERED) {
      wholeCores.clear();
    }
    return wholeCores.computeIfAbsent(cpus, this::findWholeCores);
  }

  private CpuSet findWholeCores(CpuSet cpus) {
    List<CpuSet> touched = Lists.newArrayList(cpus);
    for (Core core : cores) {
      if (core.cpus().intersects(cpus)) {
        touched.add(core.cpus());
      }
    }
    return CpuSet.unionOf(touched);
  }

  /** Returns how many cores limit a request's ranks; where it says nothing of cores, none do. */
  public int coreLimit(PlanRequest request) {
    boolean limited =
        request.freeCpus().isPresent()
            || ((request.coresPerRank().isPresent() || request.reservedCores() > 0)
                && !cores.isEmpty());
    return limited ? count(free(request)) : Integer.MAX_VALUE;
  }

  /** Returns how many cores have any of these CPUs. A CPU of no known core counts as one. */
  public int count(CpuSet cpus) {
    int count = cpus.minus(layout.online()).size();
    for (Core core : cores) {
      count += core.cpus().intersects(cpus) ? 1 : 0;
    }
    return count;
  }

  /** Returns the lowest cores of each NUMA node, whether or not they are free. */
  private CpuSet reserved(int coresEach) {
    Multiset<Integer> taken = HashMultiset.create();
    return CpuSet.unionOf(
        cores.stream()
            .filter(core -> taken.add(core.domain(), 1) < coresEach)
            .map(Core::cpus)
            .toList());
  }

  /** Returns the cores that have a thread in {@code free}, cut down to those threads. */
  List<Core> within(CpuSet free) {
    List<Core> found = new ArrayList<>();
    for (Core core : cores) {
      if (core.cpus().intersects(free)) {
        found.add(core.with(core.cpus().intersection(free), free.containsAll(core.cpus())));
      }
    }
    free.minus(layout.online()).stream()
        .forEach(cpu -> found.add(new Core(CpuSet.of(cpu), true, UNKNOWN, UNKNOWN)));
    return found;
  }

  /** Returns how many of these CPUs' cores, or else of all, are near the GPUs of each locality. */
  public ImmutableIntArray freeCoresByLocality(Optional<CpuSet> given) {
    return given.isEmpty() ? coresByLocality : countByLocality(free(given));
  }

  private ImmutableIntArray countByLocality(CpuSet free) {
    Map<Integer, CpuSet> localCpus = new TreeMap<>();
    for (int gpu = 0; gpu < gpus.size; gpu++) {
      localCpus.merge(gpus.locality[gpu], near(gpu), CpuSet::union);
    }
    int[] counts = new int[gpus.size];
    localCpus.forEach(
        (locality, cpus) -> {
          CpuSet local = cpus.intersection(free);
          // A GPU of unknown locality does not count as short of cores.
          counts[locality] =
              cpus.isEmpty()
                  ? Integer.MAX_VALUE
                  : (int) cores.stream().filter(core -> core.cpus().intersects(local)).count();
        });
    return ImmutableIntArray.copyOf(counts);
  }

  /** Returns how far a core is from a GPU, on the firmware's scale, where 10 is the same node. */
  int distance(int gpu, Core core) {
    Optional<NumaNode> from = Locality.numaNode(gpus.topology, gpus.gpu(gpu).numaNode());
    NumaId to =
        core.domain() >= 0 && core.domain() < nodes.size() ? nodes.get(core.domain()).id() : null;
    if (from.isPresent() && to != null) {
      Integer stated =
          from.get().id().equals(to) ? Integer.valueOf(10) : from.get().distances().get(to);
      if (stated != null) {
        return stated;
      }
    }
    CpuSet near = near(gpu);
    return layout.packages().stream()
            .anyMatch(socket -> socket.intersects(near) && socket.intersects(core.cpus()))
        ? 12
        : 21;
  }

  /**
   * Returns the nodes of these CPUs; for a node without memory that the job may use, the nearest
   * that has some.
   */
  public List<NumaId> memoryNodes(CpuSet cpus) {
    return nodes.stream()
        .filter(node -> node.cpus().filter(cpus::intersects).isPresent())
        .map(this::nearestMemory)
        .distinct()
        .sorted()
        .toList();
  }

  private NumaId nearestMemory(NumaNode from) {
    return nodes.stream()
        .filter(node -> node.memoryBytes().orElse(1L) > 0 && !node.lacksCpus())
        .filter(
            node ->
                layout
                    .allowedMemoryNodes()
                    .map(allowed -> allowed.contains(node.id()))
                    .orElse(true))
        .min(
            comparingInt(
                node ->
                    node.id().equals(from.id())
                        ? 0
                        : from.distances().getOrDefault(node.id(), 255)))
        .orElse(from)
        .id();
  }
}
