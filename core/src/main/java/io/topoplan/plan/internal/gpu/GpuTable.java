package io.topoplan.plan.internal.gpu;

import static com.google.common.base.Preconditions.checkArgument;

import io.topoplan.input.UsageException;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.model.internal.Locality;
import io.topoplan.model.internal.Routes;
import io.topoplan.plan.GpuChoice;
import io.topoplan.plan.PathWeights;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** What the searches need to know about the GPUs, in arrays indexed by position in index order. */
public final class GpuTable {
  public final Topology topology;

  public final int size;
  public final int[][] weight;

  /** The first GPU on the same NUMA node or, where that is unknown, with the same CPUs. */
  public final int[] locality;

  /** The first GPU of the same locality that shares a PCIe uplink to the CPU. */
  public final int[] uplink;

  /** The NICs that a rank may be given. */
  public final List<Nic> nics;

  /** Those of them that are nearest to each GPU, and the weight of the path to those. */
  public final List<List<Nic>> nearestNics;

  final int[] bestNicWeight;

  /** The last earlier GPU that scores the same as this one in every set, or -1. */
  final int[] earlierTwin;

  private final BitSet none = new BitSet();
  private final BitSet idle;
  private final BitSet usable = new BitSet();
  private final GpuId[] ids;
  private final DevicePath[][] paths;
  private final int[] positionByIndex;

  public GpuTable(Topology topology, PathWeights weights) {
    this.topology = topology;

    size = topology.gpus().size();

    ids = topology.gpus().stream().map(Gpu::id).toArray(GpuId[]::new);
    positionByIndex = new int[size == 0 ? 0 : id(size - 1).index() + 1];
    Arrays.fill(positionByIndex, -1);
    paths = new DevicePath[size][size];
    weight = new int[size][size];
    nics = topology.jobNics();
    nearestNics =
        Arrays.stream(ids)
            .map(gpu -> Locality.nearestNics(topology, gpu, nics, path -> weigh(weights, path)))
            .toList();
    bestNicWeight = new int[size];
    locality = new int[size];
    for (int a = 0; a < size; a++) {
      positionByIndex[id(a).index()] = a;
      usable.set(a, gpu(a).usable());
      locality[a] = a;
      for (int b = a - 1; b >= 0; b--) {
        paths[a][b] = paths[b][a] = topology.path(id(a), id(b));
        weight[a][b] = weight[b][a] = weigh(weights, paths[a][b]);
        locality[a] = sameLocality(gpu(a), gpu(b)) ? b : locality[a];
      }
      if (!nics.isEmpty()) {
        bestNicWeight[a] = weigh(weights, topology.path(id(a), nearestNics.get(a).get(0).id()));
      }
    }
    idle = positions(topology.jobGpus());
    uplink = uplinks();
    earlierTwin = twins();
  }

  private static int weigh(PathWeights weights, DevicePath path) {
    int weight = weights.weight(path);
    checkArgument(
        weight >= 0, "the weight of %s-%s must not be negative: %s", path.a(), path.b(), weight);
    return weight;
  }

  public Gpu gpu(int position) {
    return topology.gpus().get(position);
  }

  public GpuId id(int position) {
    return ids[position];
  }

  public DevicePath path(int a, int b) {
    return paths[a][b];
  }

  public int position(GpuId id) {
    int position = id.index() < positionByIndex.length ? positionByIndex[id.index()] : -1;
    if (position < 0) {
      throw new UsageException(
          "the node has no "
              + id
              + (size == 0 ? "" : "; its GPUs are " + DeviceNumbers.ranges(topology.gpuIds())));
    }
    return position;
  }

  /** Returns the positions of these GPUs, as a set that must not be changed. */
  public BitSet positions(List<GpuId> ids) {
    if (ids.isEmpty()) {
      return none;
    }
    BitSet positions = new BitSet(size);
    for (int i = 0; i < ids.size(); i++) {
      positions.set(position(ids.get(i)));
    }
    return positions;
  }

  /** Returns the positions of these GPUs, ascending. */
  public int[] members(List<GpuId> ids) {
    return positions(ids).stream().toArray();
  }

  /**
   * Returns the positions of the GPUs given as free or, if none are, of those of an idle node. One
   * that is lost, or outside the job's container, is never free.
   */
  public BitSet free(Optional<List<GpuId>> given) {
    if (given.isEmpty()) {
      return idle;
    }
    BitSet free = positions(given.get());
    free.and(usable);
    return free;
  }

  /** Returns how many GPUs an idle node offers. */
  public int idleCount() {
    return idle.cardinality();
  }

  public List<GpuId> ids(int[] positions) {
    return Arrays.stream(positions).mapToObj(this::id).toList();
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
  public int weakestWeight(GpuChoice choice) {
    return choice.weakestLink().map(this::weight).orElse(Integer.MAX_VALUE);
  }

  /** Returns whether the paths between these GPUs all weigh the same. */
  public boolean areEquallyJoined(int[] members) {
    return Rings.levels(weight, members).length <= 1;
  }

  /** Returns whether GPUs differ in which NICs are nearest, as they do in a rail-wired cluster. */
  public boolean hasRails() {
    return nearestNics.stream().distinct().count() > 1;
  }

  public long weightSum(int[] members) {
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
