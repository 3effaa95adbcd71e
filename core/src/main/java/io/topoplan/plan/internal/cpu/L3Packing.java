package io.topoplan.plan.internal.cpu;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Cuts one zone's cores into runs of given lengths, at L3 boundaries as far as spare cores allow.
 */
final class L3Packing {
  private final List<Core> cores;
  private final int[] lengths;

  private L3Packing(List<Core> cores, int[] lengths) {
    this.cores = cores;
    this.lengths = lengths;
  }

  /** Returns the run of each rank, in rank order. The zone's cores must be in cache order. */
  static List<List<Core>> pack(List<Core> zone, int[] lengths) {
    List<Core> cores = new ArrayList<>(zone);
    // Another job may be on the other thread of a core that is only partly free.
    int spare = cores.size() - Arrays.stream(lengths).sum();
    boolean someWhole = cores.stream().anyMatch(Core::whole);
    for (int i = cores.size() - 1; someWhole && i >= 0 && spare > 0; i--) {
      if (!cores.get(i).whole()) {
        cores.remove(i);
        spare--;
      }
    }
    L3Packing packing = new L3Packing(cores, lengths);
    List<List<Core>> apart = packing.cachesOfTheirOwn();
    return apart != null ? apart : packing.fewestCachesEach(spare);
  }

  private @Nullable List<List<Core>> cachesOfTheirOwn() {
    List<List<Core>> runs = new ArrayList<>();
    int start = 0;
    for (int length : lengths) {
      start = length == 0 ? start : bestStart(boundaryFrom(start), length, cores.size());
      if (start + length > cores.size()) {
        return null;
      }
      runs.add(cores.subList(start, start + length));
      start += length;
    }
    return runs;
  }

  private List<List<Core>> fewestCachesEach(int spare) {
    List<List<Core>> runs = new ArrayList<>();
    int start = 0;
    int left = spare;
    for (int length : lengths) {
      int moved = bestStart(start, length, left);
      left -= moved - start;
      runs.add(cores.subList(moved, moved + length));
      start = moved + length;
    }
    return runs;
  }

  /** Moves a run up to the next cache if it then spans fewer, and skips no more than it may. */
  private int bestStart(int start, int length, int maySkip) {
    int next = boundaryFrom(start + 1);
    boolean possible = length > 0 && next - start <= maySkip && next + length <= cores.size();
    return possible && caches(next, length) < caches(start, length) ? next : start;
  }

  private int boundaryFrom(int start) {
    int at = start;
    while (at > 0 && at < cores.size() && cores.get(at).cache() == cores.get(at - 1).cache()) {
      at++;
    }
    return at;
  }

  private long caches(int start, int length) {
    return cores.subList(start, start + length).stream().mapToInt(Core::cache).distinct().count();
  }
}
