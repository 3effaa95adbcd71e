package io.topoplan.plan;

import static java.util.Comparator.comparingInt;

import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/** Gives each of a rank's GPUs its nearest NIC, and spreads the load over NICs that are as near. */
final class NicAssignment {
  private record Claim(int rank, int slot, List<Integer> nearest) {}

  private NicAssignment() {}

  /** Returns each rank's NICs, in the order of its GPUs. */
  static List<List<String>> assign(GpuTable gpus, List<int[]> gpusByRank) {
    List<Claim> claims = new ArrayList<>();
    List<SortedMap<Integer, String>> given = new ArrayList<>();
    for (int rank = 0; rank < gpusByRank.size(); rank++) {
      given.add(new TreeMap<>());
      for (int slot = 0; slot < gpusByRank.get(rank).length; slot++) {
        int gpu = gpusByRank.get(rank)[slot];
        claims.add(new Claim(rank, slot, gpus.nearestNics(gpu)));
      }
    }
    // On a tree the sets of nearest NICs nest, and then serving the narrowest first is optimal.
    claims.sort(comparingInt(claim -> claim.nearest().size()));
    int[] load = new int[gpus.nics.size()];
    for (Claim claim : claims) {
      claim.nearest().stream()
          .min(comparingInt(nic -> load[nic]))
          .ifPresent(
              nic -> {
                load[nic]++;
                given.get(claim.rank()).put(claim.slot(), gpus.nics.get(nic).label());
              });
    }
    return given.stream().map(nics -> nics.values().stream().distinct().toList()).toList();
  }
}
