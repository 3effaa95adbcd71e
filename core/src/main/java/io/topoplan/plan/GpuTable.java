package io.topoplan.plan;

import static com.google.common.base.Preconditions.checkArgument;

import io.topoplan.input.UsageException;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.model.internal.GpuUuids;
import io.topoplan.model.internal.Routes;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** What the searches need to know about the GPUs, in arrays indexed by position in index order. */
final class GpuTable {
  final Topology topology;
  final Map<GpuId, String> uuids;
  final int size;
  final int[][] weight;

  /** The first GPU on the same NUMA node or, where that is unknown, with the same CPUs. */
  final int[] locality;

  /** The first GPU of the same locality that shares a PCIe uplink to the CPU. */
  final int[] uplink;

  /** The NICs that a rank may be given, and each GPU's weight to each. */
  final List<Nic> nics;

  final int[][] nicWeight;
  final int[] bestNicWeight;

  /** The nearest earlier GPU that no criterion but its index tells from this one, or -1. */
  final int[] earlierTwin;

  private final List<GpuId> jobGpus;
  private final GpuId[] ids;
  private final DevicePath[][] paths;
  private final int[] positionByIndex;

  GpuTable(Topology topology, PathWeights weights) {
    this.topology = topology;
    uuids = GpuUuids.of(topology);
    size = topology.gpus().size();
    jobGpus = topology.jobGpus();
    ids = topology.gpus().stream().map(Gpu::id).toArray(GpuId[]::new);
    positionByIndex = new int[size == 0 ? 0 : id(size - 1).index() + 1];
    Arrays.fill(positionByIndex, -1);
    paths = new DevicePath[size][size];
    weight = new int[size][size];
    nics = topology.jobNics();
    nicWeight = new int[size][nics.size()];
    bestNicWeight = new int[size];
    locality = new int[size];
    for (int a = 0; a < size; a++) {
      positionByIndex[id(a).index()] = a;
      locality[a] = a;
      for (int b = a - 1; b >= 0; b--) {
        paths[a][b] = paths[b][a] = topology.path(id(a), id(b));
        weight[a][b] = weight[b][a] = weigh(weights, paths[a][b]);
        locality[a] = sameLocality(gpu(a), gpu(b)) ? b : locality[a];
      }
      for (int nic = 0; nic < nics.size(); nic++) {
        nicWeight[a][nic] = weigh(weights, topology.path(id(a), nics.get(nic).id()));
        bestNicWeight[a] = Math.max(bestNicWeight[a], nicWeight[a][nic]);
      }
    }
    uplink = uplinks();
    earlierTwin = twins();
  }

  private static int weigh(PathWeights weights, DevicePath path) {
    int weight = weights.weight(path);
    checkArgument(
        weight >= 0, "the weight of %s-%s must not be negative: %s", path.a(), path.b(), weight);
    return weight;
  }

  Gpu gpu(int position) {
    return topology.gpus().get(position);
  }

  GpuId id(int position) {
    return ids[position];
  }

  DevicePath path(int a, int b) {
    return paths[a][b];
  }

  int position(GpuId id) {
    int position = id.index() < positionByIndex.length ? positionByIndex[id.index()] : -1;
    if (position < 0) {
      throw new UsageException(
          "the node has no "
              + id
              + (size == 0 ? "" : "; its GPUs are " + DeviceNumbers.ranges(topology.gpuIds())));
    }
    return position;
  }

  /** Returns the positions of these GPUs, ascending and each once. */
  int[] positions(List<GpuId> ids) {
    BitSet positions = new BitSet(size);
    ids.forEach(id -> positions.set(position(id)));
    return positions.stream().toArray();
  }

  /**
   * Returns the positions of the GPUs given as free or, if none are, of those of an idle node. One
   * that is lost, or outside the job's container, is never free.
   */
  int[] free(Optional<List<GpuId>> given) {
    return Arrays.stream(positions(given.orElse(jobGpus)))
        .filter(position -> gpu(position).usable())
        .toArray();
  }

  List<GpuId> ids(int[] positions) {
    GpuId[] found = new GpuId[positions.length];
    for (int i = 0; i < found.length; i++) {
      found[i] = ids[positions[i]];
    }
    return Collections.unmodifiableList(Arrays.asList(found));
  }

  /** Returns the choice of these GPUs, given in ascending order and along their ring. */
  GpuChoice choice(int[] members, int[] ring, long weightSum, boolean optimal) {
    int at = Rings.weakestAt(weight, ring);
    List<GpuId> gpus = ids(members);
    return GpuChoice.of(
        gpus,
        Arrays.equals(members, ring) ? gpus : ids(ring),
        Optional.ofNullable(paths[ring[at]][ring[(at + 1) % ring.length]]),
        weightSum,
        optimal);
  }

  /** Returns the weight of a path between two GPUs. */
  int weight(DevicePath path) {
    return weight[positionByIndex[path.a().index()]][positionByIndex[path.b().index()]];
  }

  /** Returns the weight of the weakest link, which for one GPU is as good as can be. */
  int weakestWeight(GpuChoice choice) {
    return choice.weakestLink().map(this::weight).orElse(Integer.MAX_VALUE);
  }

  /** Returns whether GPUs differ in which NICs are nearest, as they do in a rail-wired cluster. */
  boolean hasRails() {
    return IntStream.range(0, size).mapToObj(this::nearestNics).distinct().count() > 1;
  }

  List<Integer> nearestNics(int gpu) {
    return IntStream.range(0, nics.size())
        .filter(nic -> nicWeight[gpu][nic] == bestNicWeight[gpu])
        .boxed()
        .toList();
  }

  long weightSum(int[] members) {
    long sum = 0;
    for (int i = 0; i < members.length; i++) {
      for (int j = 0; j < i; j++) {
        sum += weight[members[i]][members[j]];
      }
    }
    return sum;
  }

  private static boolean sameLocality(Gpu a, Gpu b) {
    return a.numaNode().equals(b.numaNode())
        && (a.numaNode().isPresent() || a.cpus().equals(b.cpus()));
  }

  private int[] uplinks() {
    Routes routes = Routes.of(topology);
    Map<List<Object>, Integer> first = new HashMap<>();
    return IntStream.range(0, size)
        .map(
            gpu ->
                first.computeIfAbsent(
                    List.of(locality[gpu], routes.outermost(id(gpu))), unused -> gpu))
        .toArray();
  }

  private int[] twins() {
    int[] twins = new int[size];
    for (int a = 0; a < size; a++) {
      int b = a - 1;
      while (b >= 0 && !areTwins(a, b)) {
        b--;
      }
      twins[a] = b;
    }
    return twins;
  }

  private boolean areTwins(int a, int b) {
    boolean alike = uplink[a] == uplink[b] && bestNicWeight[a] == bestNicWeight[b];
    for (int other = 0; alike && other < size; other++) {
      alike =
          other == a
              || other == b
              || (weight[a][other] == weight[b][other]
                  && paths[a][other].pathClass() == paths[b][other].pathClass());
    }
    return alike;
  }
}
