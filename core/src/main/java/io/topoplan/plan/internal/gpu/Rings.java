package io.topoplan.plan.internal.gpu;

import com.google.common.primitives.Ints;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds a ring through a set of GPUs whose every link reaches a given weight: a Hamiltonian cycle.
 *
 * <p>It is a depth-first search in index order, so it finds index order itself whenever that is
 * such a ring. Up to 16 GPUs it remembers dead ends, as in Held and Karp (1962), and takes O(2^k
 * k^2) steps at worst. For more it relies on the budget.
 */
final class Rings {
  static final int MAX_EXACT = 16;

  private final int[][] weight;
  private final int[] members;
  private final int level;
  private final Budget budget;
  private final boolean[] visited;
  private final int[] ring;

  /** For each set of visited members, the last members from which no ring can be finished. */
  private final char @Nullable [] deadEnds;

  private Rings(int[][] weight, int[] members, int level, Budget budget) {
    this.weight = weight;
    this.members = members;
    this.level = level;
    this.budget = budget;
    this.visited = new boolean[members.length];
    this.ring = new int[members.length];
    this.deadEnds = members.length <= MAX_EXACT ? new char[1 << (members.length - 1)] : null;
  }

  /** Returns the first ring with no link below {@code level}, or null if none was found. */
  static int @Nullable [] find(int[][] weight, int[] members, int level, Budget budget) {
    if (members.length == 1) {
      return members;
    }
    if (!isPlausible(weight, members, level)) {
      return null;
    }
    Rings search = new Rings(weight, members, level, budget);
    search.ring[0] = members[0];
    search.visited[0] = true;
    return search.extend(1, 0, 0) ? search.ring : null;
  }

  /**
   * Returns the first of the rings with the best weakest link, or the best found within the steps.
   */
  static int[] best(int[][] weight, int[] members, long steps) {
    int[] best = members;
    int[] levels = levels(weight, members);
    int low = members.length == 1 ? 0 : Arrays.binarySearch(levels, weakest(weight, members));
    int high = levels.length - 1;
    while (low < high) {
      int middle = (low + high + 1) / 2;
      int[] ring =
          find(
              weight,
              members,
              levels[middle],
              members.length <= MAX_EXACT ? Budget.unlimited() : new Budget(steps));
      if (ring == null) {
        high = middle - 1;
      } else {
        best = ring;
        low = middle;
      }
    }
    return best;
  }

  /** Returns the distinct weights among the members, ascending. */
  static int[] levels(int[][] weight, int[] members) {
    Set<Integer> levels = new HashSet<>();
    for (int i = 0; i < members.length; i++) {
      for (int j = 0; j < i; j++) {
        levels.add(weight[members[i]][members[j]]);
      }
    }
    int[] ascending = Ints.toArray(levels);
    Arrays.sort(ascending);
    return ascending;
  }

  static int weakest(int[][] weight, int[] ring) {
    int at = weakestAt(weight, ring);
    return weight[ring[at]][ring[(at + 1) % ring.length]];
  }

  /** Returns the place in the ring from which its first weakest link leaves. */
  static int weakestAt(int[][] weight, int[] ring) {
    int at = ring.length - 1;
    int least = weight[ring[at]][ring[0]];
    for (int i = ring.length - 2; i >= 0; i--) {
      if (weight[ring[i]][ring[i + 1]] <= least) {
        at = i;
        least = weight[ring[i]][ring[i + 1]];
      }
    }
    return at;
  }

  /**
   * Returns whether a ring is worth searching for. A ring needs the members connected, each with
   * two neighbours. Most sets fail here.
   */
  private static boolean isPlausible(int[][] weight, int[] members, int level) {
    int[] queue = new int[members.length];
    boolean[] reached = new boolean[members.length];
    reached[0] = true;
    int found = 1;
    for (int head = 0; head < found; head++) {
      int neighbours = 0;
      for (int other = 0; other < members.length; other++) {
        if (other != queue[head] && weight[members[queue[head]]][members[other]] >= level) {
          neighbours++;
          if (!reached[other]) {
            reached[other] = true;
            queue[found++] = other;
          }
        }
      }
      if (neighbours < Math.min(2, members.length - 1)) {
        return false;
      }
    }
    return found == members.length;
  }

  private boolean extend(int length, int last, int visitedMask) {
    int[] fromLast = weight[members[last]];
    if (length == members.length) {
      return fromLast[members[0]] >= level;
    }
    if ((deadEnds != null && (deadEnds[visitedMask] >> last & 1) != 0) || !budget.spend(1)) {
      return false;
    }
    for (int next = 1; next < members.length; next++) {
      if (!visited[next] && fromLast[members[next]] >= level) {
        visited[next] = true;
        ring[length] = members[next];
        if (extend(length + 1, next, deadEnds == null ? 0 : visitedMask | 1 << (next - 1))) {
          return true;
        }
        visited[next] = false;
      }
    }
    if (deadEnds != null) {
      deadEnds[visitedMask] |= (char) (1 << last);
    }
    return false;
  }
}
