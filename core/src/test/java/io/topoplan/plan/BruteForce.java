package io.topoplan.plan;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.groupingBy;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Sets;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DeviceId;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import io.topoplan.model.NumaId;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import io.topoplan.plan.internal.bandwidth.BandwidthModel;
import io.topoplan.plan.internal.bandwidth.JobExtent;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.LongStream;

/**
 * The objective as the manual states it, by trying every set and every ring. It shares only the
 * bandwidth of each set with the planner.
 */
final class BruteForce {
  private final Topology node;
  private final GpuRequest request;
  private final BandwidthModel model;
  private final List<GpuId> free;

  BruteForce(Topology node, GpuRequest request) {
    this.node = node;
    this.request = request;
    this.model = new BandwidthModel(node);
    this.free = request.freeGpus().orElse(node.gpuIds()).stream().sorted().toList();
  }

  Optional<List<GpuId>> best() {
    Map<List<GpuId>, long[]> scores = new HashMap<>();
    for (Set<GpuId> set : Sets.combinations(ImmutableSet.copyOf(free), request.count())) {
      List<GpuId> gpus = List.copyOf(set);
      if (set.containsAll(request.requiredGpus()) && reachesFloor(gpus)) {
        scores.put(gpus, score(gpus));
      }
    }
    return scores.keySet().stream().max(comparing(scores::get, Arrays::compare));
  }

  private boolean reachesFloor(List<GpuId> gpus) {
    return request.floor().isEmpty()
        || (request.goal() == Goal.PAIRWISE
            ? sumOfPairs(gpus, (a, b) -> allowed(a, b) ? 0 : 1) == 0
            : ring(gpus) >= 0);
  }

  private long[] score(List<GpuId> gpus) {
    boolean spread = request.goal() == Goal.HOST_BANDWIDTH;
    LongStream.Builder score = LongStream.builder();
    score.add(request.goal() == Goal.COLLECTIVE ? bandwidth(gpus) : 0);
    score.add(request.goal() == Goal.COLLECTIVE ? ring(gpus) : 0);
    score.add(
        spread
            ? -sumOfPairs(gpus, (a, b) -> shareUplink(a, b) ? 1 : 0)
            : sumOfPairs(gpus, this::weight));
    score.add(spread ? -sumOfPairs(gpus, (a, b) -> numa(a).equals(numa(b)) ? 1 : 0) : 0);
    Map<NumaId, List<GpuId>> byNode = gpus.stream().collect(groupingBy(this::numa));
    score.add(-byNode.values().stream().mapToLong(this::missingCores).sum());
    long nics =
        gpus.stream()
            .mapToLong(
                gpu -> node.nics().stream().mapToInt(nic -> weight(gpu, nic.id())).max().orElse(0))
            .sum();
    score.add(request.hosts() > 1 ? nics : 0);
    score.add(spread ? 0 : -byNode.size());
    score.add(nics);
    score.add(sumOfPairs(free.stream().filter(gpu -> !gpus.contains(gpu)).toList(), this::weight));
    gpus.forEach(gpu -> score.add(-gpu.index()));
    return score.build().toArray();
  }

  private long bandwidth(List<GpuId> gpus) {
    int[] positions = gpus.stream().mapToInt(GpuId::index).toArray();
    JobExtent job = new JobExtent(node.nics().isEmpty() ? 1 : request.hosts(), 1);
    return Math.round(1e6 * model.figure(positions, job).orElse(0));
  }

  private long missingCores(List<GpuId> onOneNode) {
    CpuSet local =
        node.gpu(onOneNode.get(0))
            .cpus()
            .orElseThrow()
            .intersection(request.freeCpus().orElse(node.cpus().online()));
    return Math.max(
        0,
        (long) request.coresPerGpu() * onOneNode.size()
            - node.cpus().cores().stream().filter(local::intersects).count());
  }

  /** Two GPUs share an uplink if a chain of devices, each on a switch with the next, joins them. */
  private boolean shareUplink(GpuId a, GpuId b) {
    Set<DeviceId> reached = new HashSet<>(Set.of(a));
    for (int before = 0; before < reached.size(); ) {
      before = reached.size();
      node.paths().stream()
          .filter(path -> path.pathClass() == PathClass.PIX || path.pathClass() == PathClass.PXB)
          .filter(path -> reached.contains(path.a()) || reached.contains(path.b()))
          .forEach(path -> Collections.addAll(reached, path.a(), path.b()));
    }
    return reached.contains(b);
  }

  /** Returns the best weakest link over all rings, or -1 if none stays above the floor. */
  int ring(List<GpuId> gpus) {
    return gpus.size() == 1
        ? 0
        : finishRing(gpus.get(0), gpus.get(0), gpus.subList(1, gpus.size()), Integer.MAX_VALUE, -1);
  }

  private int finishRing(GpuId first, GpuId last, List<GpuId> rest, int weakest, int toBeat) {
    if (rest.isEmpty()) {
      return Math.max(toBeat, Math.min(weakest, ringWeight(last, first)));
    }
    int best = toBeat;
    for (GpuId next : rest) {
      int extended = Math.min(weakest, ringWeight(last, next));
      if (extended > best) {
        best =
            finishRing(
                first,
                next,
                rest.stream().filter(gpu -> !gpu.equals(next)).toList(),
                extended,
                best);
      }
    }
    return best;
  }

  private int ringWeight(GpuId a, GpuId b) {
    return allowed(a, b) ? weight(a, b) : -1;
  }

  private boolean allowed(GpuId a, GpuId b) {
    return request.floor().map(floor -> node.path(a, b).pathClass().isAtLeast(floor)).orElse(true);
  }

  int weight(DeviceId a, DeviceId b) {
    DevicePath path = node.path(a, b);
    int sound =
        path.links() > 0
            ? (path.pathClass() == PathClass.XGMI ? 50 : 25) * path.links()
            : Map.of("PIX", 13, "PXB", 12, "PHB", 10, "NODE", 9, "SYS", 6).get(path.label());
    return (path.peerAccess().orElse(true) ? sound : Math.min(sound, 10))
        * path.healthPercent()
        / 100;
  }

  private NumaId numa(GpuId gpu) {
    return node.gpu(gpu).numaNode().orElseThrow();
  }

  static long sumOfPairs(List<GpuId> gpus, BiFunction<GpuId, GpuId, Integer> value) {
    long sum = 0;
    for (int i = 0; i < gpus.size(); i++) {
      for (int j = 0; j < i; j++) {
        sum += value.apply(gpus.get(j), gpus.get(i));
      }
    }
    return sum;
  }
}
