package io.topoplan.plan.internal.gpu;

import io.topoplan.model.PathClass;
import io.topoplan.plan.Goal;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Scores sets of GPUs for one query: the one statement of the criteria that are quick to find. They
 * come after those of {@link Criterion}.
 */
final class Objective {
  /** The ring weight of a pair below the floor. */
  static final int FORBIDDEN = -1;

  /** More than there can be pairs, so that one shared uplink outweighs all shared NUMA nodes. */
  private static final long UPLINK_PENALTY = 1 << 20;

  /**
   * The criteria in their order. Each is better when higher, and adds up over localities. NICs come
   * before compactness for a job that spans hosts, and after it for any other.
   */
  record Score(
      long affinity,
      long coreSupply,
      long nicsFirst,
      long compactness,
      long nicsLater,
      long leftover)
      implements Comparable<Score> {
    static final Score ZERO = new Score(0, 0, 0, 0, 0, 0);

    Score plus(Score other) {
      return new Score(
          affinity + other.affinity,
          coreSupply + other.coreSupply,
          nicsFirst + other.nicsFirst,
          compactness + other.compactness,
          nicsLater + other.nicsLater,
          leftover + other.leftover);
    }

    @Override
    public int compareTo(Score other) {
      return Arrays.compare(criteria(), other.criteria());
    }

    private long[] criteria() {
      return new long[] {affinity, coreSupply, nicsFirst, compactness, nicsLater, leftover};
    }
  }

  /** A set of GPUs, as ascending positions, with its score. The better one compares higher. */
  static final class Candidate implements Comparable<Candidate> {
    final int[] members;
    final Score score;

    Candidate(int[] members, Score score) {
      this.members = members;
      this.score = score;
    }

    @Override
    public int compareTo(Candidate other) {
      int byScore = score.compareTo(other.score);
      return byScore != 0 ? byScore : Arrays.compare(other.members, members);
    }

    Candidate orBetter(@Nullable Candidate other) {
      return other != null && other.compareTo(this) > 0 ? other : this;
    }
  }

  final GpuTable gpus;
  final Goal goal;
  final int count;
  final int[] free;
  final int[] required;
  final boolean hasFloor;

  /** The pair weights, or {@link #FORBIDDEN}. */
  final int[][] ringWeight;

  private final GpuQuery query;
  private final long[] weightToFree;

  Objective(GpuTable gpus, GpuQuery query) {
    this.gpus = gpus;
    this.query = query;
    this.goal = query.goal();
    this.count = query.count();
    this.free = query.free().stream().toArray();
    this.required = query.required().stream().toArray();
    // With traffic, the floor is for the groups that talk, and not for a ring through all.
    this.hasFloor = query.floor().isPresent() && query.traffic().isEmpty();
    this.ringWeight = aboveFloor(gpus, hasFloor ? query.floor().get() : null);
    this.weightToFree = new long[gpus.size];
    for (int a : free) {
      for (int b : free) {
        weightToFree[a] += gpus.weight[a][b];
      }
    }
  }

  /** Returns the pair weights, with {@link #FORBIDDEN} for the pairs below a floor. */
  static int[][] aboveFloor(GpuTable gpus, @Nullable PathClass floor) {
    if (floor == null) {
      return gpus.weight;
    }
    int[][] weights = new int[gpus.size][gpus.size];
    for (int a = 0; a < gpus.size; a++) {
      for (int b = 0; b < gpus.size; b++) {
        weights[a][b] =
            a == b || gpus.path(a, b).pathClass().isAtLeast(floor) ? gpus.weight[a][b] : FORBIDDEN;
      }
    }
    return weights;
  }

  /** Returns what a pair adds to the first criterion after the ring. */
  long affinity(int a, int b) {
    if (goal != Goal.HOST_BANDWIDTH) {
      return gpus.weight[a][b];
    }
    return -(gpus.uplink[a] == gpus.uplink[b] ? UPLINK_PENALTY : 0)
        - (gpus.locality[a] == gpus.locality[b] ? 1 : 0);
  }

  /** Returns whether the floor lets the two be in one set. */
  boolean compatible(int a, int b) {
    return goal != Goal.PAIRWISE || ringWeight[a][b] != FORBIDDEN;
  }

  /** Returns whether a set must have a ring of some weight to count at all. */
  boolean needsRing() {
    return count > 1 && (goal == Goal.COLLECTIVE || (goal == Goal.HOST_BANDWIDTH && hasFloor));
  }

  /** Returns the free GPUs that are not required. */
  int[] optional() {
    return Arrays.stream(free).filter(gpu -> !isRequired(gpu)).toArray();
  }

  boolean isRequired(int gpu) {
    return query.required().get(gpu);
  }

  /** Scores a set, given in any order. */
  Candidate candidate(int[] set) {
    int[] members = set.clone();
    Arrays.sort(members);
    long affinity = 0;
    long shortage = query.coreShortage(gpus, members);
    long nicWeight = 0;
    long localities = 0;
    // What is left over is the free GPUs' sum, a constant, less every pair that touches the set.
    long leftover = gpus.weightSum(members);
    for (int i = 0; i < members.length; i++) {
      int gpu = members[i];
      long neighbours = 0;
      for (int j = 0; j < i; j++) {
        affinity += affinity(gpu, members[j]);
        neighbours += gpus.locality[gpu] == gpus.locality[members[j]] ? 1 : 0;
      }

      nicWeight += gpus.bestNicWeight[gpu];
      localities += neighbours == 0 && goal != Goal.HOST_BANDWIDTH ? 1 : 0;
      leftover -= weightToFree[gpu];
    }
    long nicsFirst = query.acrossHosts() ? nicWeight : 0;
    return new Candidate(
        members, new Score(affinity, -shortage, nicsFirst, -localities, nicWeight, leftover));
  }
}
