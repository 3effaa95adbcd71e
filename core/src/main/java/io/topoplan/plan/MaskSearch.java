package io.topoplan.plan;

import org.jspecify.annotations.Nullable;

/**
 * The exact search for what a scheduler asks in its inner loop: the collective or pairwise goal on
 * a {@link SmallNode}, with no floor and no required GPU. It ranks sets as {@link Objective} does.
 *
 * <p>It tries the pair weights from the top. At each, only a connected group whose members all have
 * two partners can hold a ring, and a ring is sought only through a set that would be the best.
 */
final class MaskSearch {
  private final SmallNode node;
  private final int free;
  private final int count;
  private final int[] freeCoresByLocality;
  private final int coresPerGpu;

  /** Who may be neighbours on the ring; null while no ring is needed. */
  private int @Nullable [] partners;

  private int @Nullable [] bestRing;
  private int best;
  private long bestSum = -1;
  private long bestShortage;
  private long bestNics;
  private int bestLocalities;
  private long bestTouched;

  MaskSearch(SmallNode node, int free, int count, int[] freeCoresByLocality, int coresPerGpu) {
    this.node = node;
    this.free = free;
    this.count = count;
    this.freeCoresByLocality = freeCoresByLocality;
    this.coresPerGpu = coresPerGpu;
  }

  GpuChoice choose(Goal goal) {
    // The ring of two is their pair, so its weakest link is their sum.
    if (goal == Goal.COLLECTIVE && count > 2) {
      searchRings();
    }
    if (best == 0) {
      partners = null;
      extend(0, count, free, 0);
    }
    int[] members = SmallNode.members(best);
    int[] ring = bestRing;
    // Where the collective goal found no ring above the lowest weight, index order is as good.
    for (int level = 0; ring == null && goal == Goal.PAIRWISE && count > 3; level++) {
      ring = MaskRings.find(node.partners[level], best);
    }
    return node.gpus.choice(members, ring == null ? members : ring, bestSum, true);
  }

  private void searchRings() {
    for (int level = 0; best == 0 && level < node.partners.length - 1; level++) {
      int[] atLevel = node.partners[level];
      partners = atLevel;
      for (int rest = MaskRings.core(atLevel, free); Integer.bitCount(rest) >= count; ) {
        int component = MaskRings.component(atLevel, rest);
        extend(0, count, component, 0);
        rest &= ~component;
      }
    }
  }

  private void extend(int chosen, int missing, int candidates, long sum) {
    for (int rest = candidates; Integer.bitCount(rest) >= missing; rest &= rest - 1) {
      int gpu = SmallNode.lowest(rest);
      long extended = sum + node.weightTo(gpu, chosen);
      if (missing > 1) {
        extend(chosen | 1 << gpu, missing - 1, rest & (rest - 1), extended);
      } else if (extended >= bestSum) {
        consider(chosen | 1 << gpu, extended);
      }
    }
  }

  private void consider(int set, long sum) {
    long nics = 0;
    long touched = 0;
    for (int rest = set; rest != 0; rest &= rest - 1) {
      nics += node.gpus.bestNicWeight[SmallNode.lowest(rest)];
      touched += node.weightTo(SmallNode.lowest(rest), free);
    }
    long shortage = 0;
    int localities = 0;
    for (int locality : node.localities) {
      long wanted = (long) Integer.bitCount(set & locality) * coresPerGpu;
      shortage += Math.max(0, wanted - freeCoresByLocality[SmallNode.lowest(locality)]);
      localities += (set & locality) == 0 ? 0 : 1;
    }
    long lead = sum - bestSum;
    lead = lead != 0 ? lead : bestShortage - shortage;
    lead = lead != 0 ? lead : nics - bestNics;
    lead = lead != 0 ? lead : bestLocalities - localities;
    lead = lead != 0 ? lead : bestTouched - touched;
    if (lead < 0 || (lead == 0 && (Integer.lowestOneBit(set ^ best) & best) != 0)) {
      return;
    }
    int[] ring = partners == null ? null : MaskRings.find(partners, set);
    if (partners == null || ring != null) {
      best = set;
      bestRing = ring;
      bestSum = sum;
      bestShortage = shortage;
      bestNics = nics;
      bestLocalities = localities;
      bestTouched = touched;
    }
  }
}
