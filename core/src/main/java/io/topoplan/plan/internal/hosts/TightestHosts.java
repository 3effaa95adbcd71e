package io.topoplan.plan.internal.hosts;

import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import com.google.common.math.IntMath;
import com.google.common.primitives.Longs;
import io.topoplan.model.internal.network.NetworkTree;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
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
   * @param breaksBlock whether they are a small part of an idle block
   */
  public record Pick(
      NetworkTree.@Nullable Branch top,
      long leaves,
      boolean breaksBlock,
      SortedMap<Integer, Integer> ranksByHost) {
    static final Comparator<Pick> TIGHTEST =
        comparingInt(Pick::level)
            .thenComparingLong(Pick::leaves)
            .thenComparing(Pick::breaksBlock)
            .thenComparingInt(pick -> pick.ranksByHost.size());

    int level() {
      return top == null ? -1 : top.level();
    }
  }

  /**
   * The groups of ranks that must stay whole.
   *
   * @param inBlocks whether a group may span the hosts of a block; otherwise it is on one host
   */
  record Groups(int size, boolean inBlocks) {
    static final Groups NONE = new Groups(1, false);
  }

  private final FreeHosts free;
  private final NetworkTree tree;
  private final List<HostCapacity> capacities;
  private final int quality;
  private final Groups groups;
  private final int[] room;
  private final long[] roomBelow;

  TightestHosts(FreeHosts free, List<HostCapacity> capacities, int quality, Groups groups) {
    this.free = free;
    this.tree = free.tree;
    this.capacities = capacities;
    this.quality = quality;
    this.groups = groups;
    this.room = new int[capacities.size()];
    this.roomBelow = new long[tree.branches().size()];
    Map<Map.Entry<HostCapacity, Integer>, Integer> known = new HashMap<>();
    for (NetworkTree.Branch branch : tree.branches()) {
      long sum = branch.branches().stream().mapToLong(below -> roomBelow[below.id()]).sum();
      for (int host : branch.hosts()) {
        HostCapacity capacity = capacities.get(host);
        room[host] =
            known.computeIfAbsent(
                Map.entry(capacity, groupOn(host)), key -> capacity.room(quality, key.getValue()));
        sum += room[host];
      }
      roomBelow[branch.id()] = sum - sum % groups.size();
    }
  }

  /** Returns the number of which a host's ranks must be a multiple. */
  private int groupOn(int host) {
    return groups.inBlocks() && tree.parentOf(host).device().block() ? 1 : groups.size();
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
      return Optional.of(new Pick(null, 1, false, new TreeMap<>(Map.of(alone.get(), ranks))));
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
    int step = groupOn(host) / IntMath.gcd(groupOn(host), perGpu) * perGpu;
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
                .thenComparingLong(this::hostsLackingCores)
                .thenComparingLong(this::freeGpusOn)
                .thenComparingLong(pick -> roomBelow[requireNonNull(pick.top()).id()]));
  }

  private long hostsLackingCores(Pick pick) {
    return pick.ranksByHost().keySet().stream()
        .filter(host -> capacities.get(host).lacksNearCores())
        .count();
  }

  private long freeGpusOn(Pick pick) {
    return pick.ranksByHost().keySet().stream()
        .mapToLong(host -> capacities.get(host).freeGpus.cardinality())
        .sum();
  }

  private Optional<Integer> bestFor(int ranks, Stream<Integer> hosts) {
    return hosts
        .filter(host -> room[host] >= ranks && capacities.get(host).reaches(ranks, quality))
        .map(host -> score(host, ranks))
        .min(Comparator.naturalOrder())
        .map(HostScore::host);
  }

  private HostScore score(int host, int ranks) {
    HostCapacity capacity = capacities.get(host);
    int branch = tree.parentOf(host).id();
    return new HostScore(
        requireNonNull(capacity.score(ranks)),
        capacity.coreShortage(ranks),
        breaksBlock(branch, ranks),
        free.freeGpusUnder(branch),
        host);
  }

  private boolean breaksBlock(int branch, int ranks) {
    return free.wouldBreakBlock(branch, capacities.get(0).job.gpusFor(ranks));
  }

  /** Fills the fewest hosts below the fewest switches below a branch. */
  private Optional<Pick> below(NetworkTree.Branch top, int ranks) {
    Map<Integer, Integer> ranksByLeaf = new LinkedHashMap<>();
    Map<Integer, NetworkTree.Branch> siblings = new TreeMap<>();
    gather(top, ranks, ranksByLeaf, siblings);
    List<NetworkTree.Branch> gathered =
        ranksByLeaf.keySet().stream().map(tree.branches()::get).toList();
    SortedMap<Integer, Integer> ranksByHost = new TreeMap<>();
    boolean placed;
    if (groups.inBlocks()) {
      placed =
          gathered.stream()
              .allMatch(
                  leaf ->
                      fill(List.of(leaf), requireNonNull(ranksByLeaf.get(leaf.id())), ranksByHost));
    } else {
      placed =
          (gathered.size() > 1
                  && fill(
                      new FewestLeaves(siblings.values(), room, ranks).improve(gathered),
                      ranks,
                      ranksByHost))
              || fill(gathered, ranks, ranksByHost);
    }
    long leaves =
        ranksByHost.keySet().stream().map(host -> tree.parentOf(host).id()).distinct().count();
    return placed
        ? Optional.of(new Pick(top, leaves, breaksBlock(top.id(), ranks), ranksByHost))
        : Optional.empty();
  }

  /** Fills the fewest hosts of some branches, and puts the remaining ranks where they fit best. */
  private boolean fill(
      Collection<NetworkTree.Branch> leaves, int ranks, Map<Integer, Integer> filled) {
    List<Integer> pool =
        leaves.stream()
            .flatMap(leaf -> leaf.hosts().stream())
            .filter(host -> room[host] > 0)
            .toList();
    List<Integer> chosen = fewestHosts(pool, ranks);
    SortedMap<Integer, Integer> ranksByHost = new TreeMap<>();
    int left = ranks;
    for (int host : chosen.subList(0, chosen.size() - 1)) {
      ranksByHost.put(host, room[host]);
      left -= room[host];
    }
    List<Integer> others = pool.stream().filter(host -> !ranksByHost.containsKey(host)).toList();
    boolean placed = placeRest(left, others, ranksByHost);
    if (placed) {
      filled.putAll(ranksByHost);
    }
    return placed;
  }

  /**
   * Shares ranks among as few branches as have room: the roomiest, and the best fit for the rest.
   * It also collects the branches that could take the place of those without a further switch
   * above.
   */
  private void gather(
      NetworkTree.Branch top,
      int ranks,
      Map<Integer, Integer> ranksByLeaf,
      Map<Integer, NetworkTree.Branch> siblings) {
    siblings.put(top.id(), top);
    top.branches().forEach(below -> siblings.put(below.id(), below));
    int left = (int) Math.max(0, ranks - top.hosts().stream().mapToLong(host -> room[host]).sum());
    if (left < ranks) {
      ranksByLeaf.put(top.id(), ranks - left);
    }
    List<NetworkTree.Branch> roomiest = new ArrayList<>(top.branches());
    roomiest.sort(Comparator.comparingLong(branch -> -roomBelow[branch.id()]));
    int next = 0;
    for (; left > 0 && roomBelow[roomiest.get(next).id()] < left; next++) {
      int all = (int) roomBelow[roomiest.get(next).id()];
      gather(roomiest.get(next), all, ranksByLeaf, siblings);
      left -= all;
    }
    if (left > 0) {
      int rest = left;
      List<NetworkTree.Branch> fitting =
          roomiest.stream().skip(next).filter(branch -> roomBelow[branch.id()] >= rest).toList();
      gather(
          fitting.size() == 1
              ? fitting.get(0)
              : tightest(fitting, rest).map(Pick::top).orElse(fitting.get(0)),
          rest,
          ranksByLeaf,
          siblings);
    }
  }

  /**
   * Takes the roomiest hosts, then swaps in fuller ones while the job still fits. Roomiest first.
   */
  private List<Integer> fewestHosts(List<Integer> pool, int ranks) {
    NavigableMap<Integer, Deque<Integer>> byRoom = new TreeMap<>();
    pool.stream()
        .sorted(
            Comparator.<Integer, Boolean>comparing(host -> capacities.get(host).lacksNearCores())
                .thenComparingInt(host -> capacities.get(host).freeGpus.cardinality()))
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
