package io.topoplan.plan;

import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/** {@link Rings} for a {@link SmallNode}: the same search in the same order, on bit masks. */
final class MaskRings {
  /** Below this many members, remembering dead ends costs more than walking into them again. */
  private static final int MIN_TO_REMEMBER = 9;

  private final int[] partners;
  private final int[] ring;
  private final @Nullable BitSet deadEnds;

  private MaskRings(int[] partners, int count) {
    this.partners = partners;
    this.ring = new int[count];
    this.deadEnds = count < MIN_TO_REMEMBER ? null : new BitSet();
  }

  /** Returns the first ring through three or more GPUs that uses only these partners, or null. */
  static int @Nullable [] find(int[] partners, int set) {
    for (int rest = set; rest != 0; rest &= rest - 1) {
      if (Integer.bitCount(partners[SmallNode.lowest(rest)] & set) < 2) {
        return null;
      }
    }
    MaskRings search = new MaskRings(partners, Integer.bitCount(set));
    search.ring[0] = SmallNode.lowest(set);
    return search.extend(1, set & (set - 1)) ? search.ring : null;
  }

  /** Returns those of the GPUs that could be on a ring: each keeps two partners among them. */
  static int core(int[] partners, int set) {
    int core = set;
    for (int before = 0; core != before; ) {
      before = core;
      for (int rest = core; rest != 0; rest &= rest - 1) {
        if (Integer.bitCount(partners[SmallNode.lowest(rest)] & core) < 2) {
          core &= ~Integer.lowestOneBit(rest);
        }
      }
    }
    return core;
  }

  /** Returns those of the GPUs that can be reached from the lowest. */
  static int component(int[] partners, int set) {
    int reached = Integer.lowestOneBit(set);
    for (int done = 0; done != reached; ) {
      int gpu = SmallNode.lowest(reached & ~done);
      done |= 1 << gpu;
      reached |= partners[gpu] & set;
    }
    return reached;
  }

  private boolean extend(int length, int unvisited) {
    int last = ring[length - 1];
    if (unvisited == 0) {
      return (partners[last] >> ring[0] & 1) != 0;
    }
    int state = unvisited << 4 | last;
    if ((partners[ring[0]] & unvisited) == 0 || (deadEnds != null && deadEnds.get(state))) {
      return false;
    }
    for (int next = partners[last] & unvisited; next != 0; next &= next - 1) {
      ring[length] = SmallNode.lowest(next);
      if (extend(length + 1, unvisited & ~Integer.lowestOneBit(next))) {
        return true;
      }
    }
    if (deadEnds != null) {
      deadEnds.set(state);
    }
    return false;
  }
}
