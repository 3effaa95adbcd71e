package io.topoplan.plan.internal.cpu;

import com.google.common.primitives.Ints;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.IntStream;

/**
 * Decides how many cores each rank gets from each zone, a zone being cores that are equally near to
 * every GPU.
 *
 * <p>Cores are assigned one at a time round the ranks. A rank whose near zones are full takes a
 * core from a rank that can move elsewhere, along an augmenting path. So as many cores are local as
 * can be, and any shortfall is spread evenly.
 */
final class CoreMatching {
  private final List<List<Core>> zones;

  /** For each rank and each of its GPUs, the zones near that GPU. */
  private final int[][][] near;

  private final int[] room;
  private final int[][] held;
  private final int[] total;

  CoreMatching(List<List<Core>> zones, int[][][] near) {
    this.zones = zones;
    this.near = near;
    this.room = zones.stream().mapToInt(List::size).toArray();
    this.held = new int[near.length][zones.size()];
    this.total = new int[near.length];
  }

  /**
   * Assigns near cores until each rank has {@code share} or can get no more. Returns the fewest
   * held.
   */
  int assignNear(int share) {
    boolean progress = true;
    for (int round = 0; round < share && progress; round++) {
      progress = false;
      for (int rank = 0; rank < near.length; rank++) {
        if (total[rank] == round && giveNear(rank, new boolean[zones.size()])) {
          total[rank]++;
          progress = true;
        }
      }
    }
    return Ints.min(total);
  }

  /**
   * Tops each rank up from the nearest zones with room, which must be enough. Of zones as near, it
   * takes one that it is in, else the smallest that suffices, so that it spans few.
   */
  void assignFar(int[] wanted, BiFunction<Integer, Core, Integer> distance) {
    for (int rank = 0; rank < near.length; rank++) {
      while (total[rank] < wanted[rank]) {
        int claimant = rank;
        int missing = wanted[rank] - total[rank];
        int zone =
            IntStream.range(0, zones.size())
                .filter(each -> room[each] > 0)
                .boxed()
                .min(
                    Comparator.<Integer>comparingInt(
                            each -> distance.apply(claimant, zones.get(each).get(0)))
                        .thenComparing(each -> held[claimant][each] == 0)
                        .thenComparing(each -> room[each] < missing)
                        .thenComparingInt(each -> Math.abs(room[each] - missing)))
                .orElseThrow();
        int taken = Math.min(missing, room[zone]);
        room[zone] -= taken;
        held[rank][zone] += taken;
        total[rank] += taken;
      }
    }
  }

  /** Returns how many cores of the zone each rank holds. */
  int[] holdings(int zone) {
    return Arrays.stream(held).mapToInt(ofRank -> ofRank[zone]).toArray();
  }

  private boolean giveNear(int rank, boolean[] tried) {
    // A rank with GPUs on several nodes takes a core for each of them in turn.
    int[][] byGpu = near[rank];
    for (int i = 0; i < byGpu.length; i++) {
      int zone = bestOpenZone(rank, byGpu[(total[rank] + i) % byGpu.length]);
      if (zone >= 0) {
        room[zone]--;
        held[rank][zone]++;
        return true;
      }
    }
    for (int zone : Ints.concat(byGpu)) {
      if (!tried[zone]) {
        tried[zone] = true;
        for (int holder = 0; holder < held.length; holder++) {
          if (holder != rank && held[holder][zone] > 0 && giveNear(holder, tried)) {
            held[holder][zone]--;
            held[rank][zone]++;
            return true;
          }
        }
      }
    }
    return false;
  }

  /** Keeps a rank in the zone that it has started on, and starts it on the emptiest. */
  private int bestOpenZone(int rank, int[] candidates) {
    int best = -1;
    for (int zone : candidates) {
      if (room[zone] > 0
          && (best < 0
              || held[rank][zone] > held[rank][best]
              || (held[rank][zone] == held[rank][best] && room[zone] > room[best]))) {
        best = zone;
      }
    }
    return best;
  }
}
