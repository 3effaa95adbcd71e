package io.topoplan.plan.internal.hosts;

import com.google.common.collect.Lists;
import io.topoplan.model.internal.network.NetworkTree;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * Finds the fewest leaf switches, and under those the fewest hosts, that have room for a job. The
 * roomiest leaves need not have the roomiest hosts, so this is a knapsack problem.
 */
final class FewestLeaves {
  private static final long MAX_STEPS = 1_000_000;

  /** A switch or block, with the room on its roomiest 0, 1, 2 and more hosts. */
  private static final class Leaf {
    final NetworkTree.Branch branch;
    final int[] roomOn;

    Leaf(NetworkTree.Branch branch, int[] roomOn) {
      this.branch = branch;
      this.roomOn = roomOn;
    }

    int room() {
      return roomOn[roomOn.length - 1];
    }
  }

  private final List<Leaf> leaves;
  private final int[] room;
  private final int ranks;

  FewestLeaves(Collection<NetworkTree.Branch> candidates, int[] room, int ranks) {
    this.room = room;
    this.ranks = ranks;
    this.leaves =
        candidates.stream()
            .map(branch -> new Leaf(branch, roomOn(List.of(branch))))
            .filter(leaf -> leaf.room() > 0)
            .sorted(Comparator.comparingInt(leaf -> -leaf.room()))
            .toList();
  }

  private int[] roomOn(Collection<NetworkTree.Branch> branches) {
    int[] ascending =
        branches.stream()
            .flatMap(branch -> branch.hosts().stream())
            .mapToInt(host -> room[host])
            .filter(own -> own > 0)
            .sorted()
            .toArray();
    int[] sums = new int[ascending.length + 1];
    for (int i = 1; i < sums.length; i++) {
      sums[i] = sums[i - 1] + ascending[ascending.length - i];
    }
    return sums;
  }

  private int hostsNeeded(Collection<NetworkTree.Branch> branches) {
    int found = Arrays.binarySearch(roomOn(branches), ranks);
    return found >= 0 ? found : -found - 1;
  }

  /**
   * Returns better leaves than these, or else these. Where the search would take long, it only
   * tries the roomiest.
   */
  Collection<NetworkTree.Branch> improve(Collection<NetworkTree.Branch> given) {
    List<NetworkTree.Branch> all = Lists.transform(leaves, leaf -> leaf.branch);
    int fewest = 0;
    for (int missing = ranks; missing > 0; fewest++) {
      missing -= leaves.get(fewest).room();
    }
    Collection<NetworkTree.Branch> best =
        given.size() > fewest || hostsNeeded(all.subList(0, fewest)) < hostsNeeded(given)
            ? all.subList(0, fewest)
            : given;
    int hosts = hostsNeeded(best);
    long steps =
        (long) fewest * hosts * leaves.stream().mapToLong(leaf -> leaf.roomOn.length).sum();
    return steps > MAX_STEPS || hosts == hostsNeeded(all)
        ? best
        : search(fewest, hosts - 1).orElse(best);
  }

  private Optional<Collection<NetworkTree.Branch>> search(int mostLeaves, int mostHosts) {
    // For the first so many leaves: the most room on so many of them, with so many hosts.
    int[][][] most = new int[leaves.size() + 1][mostLeaves + 1][mostHosts + 1];
    for (int seen = 1; seen <= leaves.size(); seen++) {
      int[] roomOn = leaves.get(seen - 1).roomOn;
      for (int used = 1; used <= mostLeaves; used++) {
        for (int hosts = 1; hosts <= mostHosts; hosts++) {
          int best = most[seen - 1][used][hosts];
          for (int own = 1; own < roomOn.length && own <= hosts; own++) {
            best = Math.max(best, roomOn[own] + most[seen - 1][used - 1][hosts - own]);
          }
          most[seen][used][hosts] = best;
        }
      }
    }
    int hosts =
        (int) Arrays.stream(most[leaves.size()][mostLeaves]).filter(sum -> sum < ranks).count();
    return hosts > mostHosts ? Optional.empty() : Optional.of(traceBack(most, mostLeaves, hosts));
  }

  private List<NetworkTree.Branch> traceBack(int[][][] most, int mostLeaves, int mostHosts) {
    List<NetworkTree.Branch> chosen = new ArrayList<>();
    for (int seen = leaves.size(), hosts = mostHosts; seen > 0; seen--) {
      int used = mostLeaves - chosen.size();
      Leaf leaf = leaves.get(seen - 1);
      if (most[seen][used][hosts] > most[seen - 1][used][hosts]) {
        int own = 1;
        while (leaf.roomOn[own] + most[seen - 1][used - 1][hosts - own] < most[seen][used][hosts]) {
          own++;
        }
        hosts -= own;
        chosen.add(leaf.branch);
      }
    }
    return chosen;
  }
}
