package io.topoplan.plan.internal.hosts;

import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import com.google.common.math.IntMath;
import com.google.common.primitives.Longs;
import io.topoplan.model.internal.NetworkTree;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the tightest set of hosts that has room for a job, with at least a given {@linkplain
 * HostCapacity#quality quality} on each. It takes time linear in the number of hosts, but for
 * sorting.
 */
public final class TightestHosts {
  /**
   * Some hosts with the ranks of each.
   *
   * @param top the lowest branch above them all; null for one host
   * @param leaves how many branches they hang from
   */
  public record Pick(
      NetworkTree.@Nullable Branch top, long leaves, SortedMap<Integer, Integer> ranksByHost) {
    static final Comparator<Pick> TIGHTEST =
        comparingInt(Pick::level)
            .thenComparingLong(Pick::leaves)
            .thenComparingInt(pick -> pick.ranksByHost.size());

    int level() {
      return top == null ? -1 : top.level();
    }
  }

  private final NetworkTree tree;
  private final List<HostCapacity> capacities;
  private final int quality;
  private final int groupSize;
  private final int[] room;
  private final long[] roomBelow;

  TightestHosts(NetworkTree tree, List<HostCapacity> capacities, int quality, int groupSize) {
    this.tree = tree;
    this.capacities = capacities;
    this.quality = quality;
    this.groupSize = groupSize;
    Map<HostCapacity, Integer> known = new HashMap<>();
    this.room =
        capacities.stream()
            .mapToInt(
                capacity ->
                    known.computeIfAbsent(capacity, unused -> capacity.room(quality, groupSize)))
            .toArray();
    this.roomBelow = tree.sums(room);
  }

  long totalRoom() {
    return Arrays.stream(room).asLongStream().sum();
  }

  /** Returns the most ranks that any one tree has room for. */
  long mostRoom() {
    return Longs.max(roomBelow);
  }

  Optional<Pick> best(int ranks) {
    Optional<Integer> alone = bestFor(ranks, IntStream.range(0, room.length).boxed());
    if (alone.isPresent()) {
      return Optional.of(new Pick(null, 1, new TreeMap<>(Map.of(alone.get(), ranks))));
    }
    return tree.branches().stream()
        .filter(branch -> roomBelow[branch.id()] >= ranks)
        .collect(groupingBy(branch -> branch.level(), TreeMap::new, Collectors.toList()))
        .values()
        .stream()
        .flatMap(level -> tightest(level, ranks).stream())
        .findFirst();
  }

  /**
   * Puts the remaining ranks on one of the other hosts. If they are too few for the floor or the
   * required GPUs, the fullest hosts give up some of theirs.
   */
  private boolean placeRest(
      int rest, List<Integer> others, SortedMap<Integer, Integer> ranksByHost) {
    int most = others.stream().mapToInt(host -> room[host]).max().orElse(0);
    int ranks = rest;
    while (ranks <= most) {
      Optional<Integer> last = bestFor(ranks, others.stream());
      if (last.isPresent()) {
        ranksByHost.put(last.get(), ranks);
        return true;
      }
      Optional<Map.Entry<Integer, Integer>> donor =
          ranksByHost.entrySet().stream()
              .filter(host -> nextFewer(host.getKey(), host.getValue()) > 0)
              .max(Map.Entry.comparingByValue());
      if (donor.isEmpty()) {
        return false;
      }
      int kept = nextFewer(donor.get().getKey(), donor.get().getValue());
      ranks += donor.get().setValue(kept) - kept;
    }
    return false;
  }

  /**
   * Returns the next lower number of ranks that a host can take in whole groups and whole GPUs; 0
   * or less if none.
   */
  private int nextFewer(int host, int ranks) {
    int perGpu = capacities.get(host).job.request().ranksPerGpu();
    int step = groupSize / IntMath.gcd(groupSize, perGpu) * perGpu;
    int fewer = ranks - step;
    while (fewer > 0 && !capacities.get(host).reaches(fewer, quality)) {
      fewer -= step;
    }
    return fewer;
  }

  private Optional<Pick> tightest(List<NetworkTree.Branch> branches, int ranks) {
    return branches.stream()
        .flatMap(branch -> below(branch, ranks).stream())
        .min(
            Pick.TIGHTEST
                .thenComparingLong(this::freeGpusOn)
                .thenComparingLong(pick -> roomBelow[requireNonNull(pick.top()).id()]));
  }

  private long freeGpusOn(Pick pick) {
    return pick.ranksByHost().keySet().stream()
        .mapToLong(host -> capacities.get(host).freeGpus.cardinality())
        .sum();
  }

  /** Returns the host on which these ranks get the best GPUs, and leave the least behind. */
  private Optional<Integer> bestFor(int ranks, Stream<Integer> hosts) {
    return hosts
        .filter(host -> room[host] >= ranks && capacities.get(host).reaches(ranks, quality))
        .min(
            Comparator.<Integer>comparingLong(host -> capacities.get(host).trafficCost(ranks))
                .thenComparingInt(host -> -capacities.get(host).quality(ranks))
                .thenComparingLong(host -> -capacities.get(host).choice(ranks).weightSum())
                .thenComparingInt(host -> capacities.get(host).freeGpus.cardinality())
                .thenComparingLong(host -> roomBelow[tree.parentOf(host).id()])
                .thenComparingInt(host -> host));
  }

  /** Fills the fewest hosts below a branch, and puts the remaining ranks where they fit best. */
  private Optional<Pick> below(NetworkTree.Branch top, int ranks) {
    List<Integer> pool = new ArrayList<>();
    gather(top, ranks, pool);
    List<Integer> chosen = fewestHosts(pool, ranks);
    SortedMap<Integer, Integer> ranksByHost = new TreeMap<>();
    int left = ranks;
    for (int host : chosen.subList(0, chosen.size() - 1)) {
      ranksByHost.put(host, room[host]);
      left -= room[host];
    }
    List<Integer> others = pool.stream().filter(host -> !ranksByHost.containsKey(host)).toList();
    if (!placeRest(left, others, ranksByHost)) {
      return Optional.empty();
    }
    long leaves =
        ranksByHost.keySet().stream().map(host -> tree.parentOf(host).id()).distinct().count();
    return Optional.of(new Pick(top, leaves, ranksByHost));
  }

  /**
   * Adds the hosts of as few branches as have room: the roomiest, and the best fit for the rest.
   */
  private void gather(NetworkTree.Branch top, long ranks, List<Integer> pool) {
    long left = ranks;
    for (int host : top.hosts()) {
      if (room[host] > 0) {
        pool.add(host);
        left -= room[host];
      }
    }
    List<NetworkTree.Branch> roomiest = new ArrayList<>(top.branches());
    roomiest.sort(Comparator.comparingLong(branch -> -roomBelow[branch.id()]));
    int next = 0;
    for (; left > 0 && roomBelow[roomiest.get(next).id()] < left; next++) {
      gather(roomiest.get(next), roomBelow[roomiest.get(next).id()], pool);
      left -= roomBelow[roomiest.get(next).id()];
    }
    if (left > 0) {
      int rest = (int) left;
      List<NetworkTree.Branch> fitting =
          roomiest.stream().skip(next).filter(branch -> roomBelow[branch.id()] >= rest).toList();
      gather(
          fitting.size() == 1
              ? fitting.get(0)
              : tightest(fitting, rest).map(Pick::top).orElse(fitting.get(0)),
          rest,
          pool);
    }
  }

  /**
   * Takes the roomiest hosts, then swaps in fuller ones while the job still fits. Roomiest first.
   */
  private List<Integer> fewestHosts(List<Integer> pool, int ranks) {
    NavigableMap<Integer, Deque<Integer>> byRoom = new TreeMap<>();
    pool.stream()
        .sorted(comparingInt(host -> capacities.get(host).freeGpus.cardinality()))
        .forEach(
            host -> byRoom.computeIfAbsent(room[host], unused -> new ArrayDeque<>()).add(host));
    List<Integer> chosen = new ArrayList<>();
    int slack = -ranks;
    while (slack < 0) {
      int host = take(byRoom, byRoom.lastKey());
      chosen.add(host);
      slack += room[host];
    }
    for (int i = chosen.size() - 1; i >= 0; i--) {
      Integer less = byRoom.ceilingKey(room[chosen.get(i)] - slack);
      if (less != null && less < room[chosen.get(i)]) {
        slack -= room[chosen.get(i)] - less;
        chosen.set(i, take(byRoom, less));
      }
    }
    chosen.sort(comparingInt(host -> -room[host]));
    return chosen;
  }

  private static int take(Map<Integer, Deque<Integer>> byRoom, int room) {
    Deque<Integer> hosts = requireNonNull(byRoom.get(room));
    if (hosts.size() == 1) {
      byRoom.remove(room);
    }
    return hosts.remove();
  }
}
