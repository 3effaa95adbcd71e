package io.topoplan.plan;

import io.topoplan.model.GpuId;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A node of up to 16 GPUs as bit masks and tables, so that {@link MaskSearch} can judge a set of
 * GPUs in a few instructions. Bit i of a mask is the GPU at position i.
 */
final class SmallNode {
  static final int MAX_GPUS = 16;

  final GpuTable gpus;

  /** For each distinct pair weight, descending, each GPU's partners of that weight or more. */
  final int[][] partners;

  /** The GPUs of each locality. */
  final int[] localities;

  /** For each GPU, its weight to each subset of the low eight GPUs, and then of the high eight. */
  private final long[] weightToByte;

  SmallNode(GpuTable gpus) {
    this.gpus = gpus;
    int[] levels = Rings.levels(gpus.weight, IntStream.range(0, gpus.size).toArray());
    partners = new int[levels.length][gpus.size];
    weightToByte = new long[gpus.size << 9];
    int[] byLocality = new int[gpus.size];
    for (int a = 0; a < gpus.size; a++) {
      byLocality[gpus.locality[a]] |= 1 << a;
      for (int b = 0; b < gpus.size; b++) {
        for (int level = 0; a != b && level < levels.length; level++) {
          partners[level][a] |= gpus.weight[a][b] >= levels[levels.length - 1 - level] ? 1 << b : 0;
        }
        int table = a << 9 | (b & 8) << 5;
        int bit = 1 << (b & 7);
        for (int lower = 0; lower < bit; lower++) {
          weightToByte[table + bit + lower] = weightToByte[table + lower] + gpus.weight[a][b];
        }
      }
    }
    localities = Arrays.stream(byLocality).filter(mask -> mask != 0).toArray();
  }

  long weightTo(int gpu, int set) {
    return weightToByte[gpu << 9 | (set & 255)] + weightToByte[gpu << 9 | 256 | set >>> 8];
  }

  int mask(List<GpuId> ids) {
    int mask = 0;
    for (int i = 0; i < ids.size(); i++) {
      mask |= 1 << gpus.position(ids.get(i));
    }
    return mask;
  }

  static int lowest(int mask) {
    return Integer.numberOfTrailingZeros(mask);
  }

  static int[] members(int mask) {
    int[] members = new int[Integer.bitCount(mask)];
    for (int i = 0, rest = mask; rest != 0; rest &= rest - 1) {
      members[i++] = lowest(rest);
    }
    return members;
  }
}
