package io.topoplan.plan.internal.node;

import static java.util.Comparator.comparingInt;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.topoplan.model.Nic;
import io.topoplan.model.NicId;
import io.topoplan.plan.internal.gpu.GpuTable;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/** Gives each of a rank's GPUs its nearest NIC, and spreads the load over NICs that are as near. */
final class NicAssignment {
  private record Claim(int rank, int slot, List<Nic> nearest) {}

  private NicAssignment() {}

  /** Returns each rank's NICs, in the order of its GPUs. */
  static List<List<String>> assign(GpuTable gpus, List<int[]> gpusByRank) {
    List<Claim> claims = new ArrayList<>();
    List<SortedMap<Integer, String>> given = new ArrayList<>();
    for (int rank = 0; rank < gpusByRank.size(); rank++) {
      given.add(new TreeMap<>());
      for (int slot = 0; slot < gpusByRank.get(rank).length; slot++) {
        int gpu = gpusByRank.get(rank)[slot];
        claims.add(new Claim(rank, slot, gpus.nearestNics.get(gpu)));
      }
    }
    // On a tree the sets of nearest NICs nest, and then serving the narrowest first is optimal.
    claims.sort(comparingInt(claim -> claim.nearest().size()));
    Multiset<NicId> load = HashMultiset.create();
    for (Claim claim : claims) {
      claim.nearest().stream()
          .min(comparingInt(nic -> load.count(nic.id())))
          .ifPresent(
              nic -> {
                load.add(nic.id());
                given.get(claim.rank()).put(claim.slot(), nic.label());
              });
    }
    return given.stream().map(nics -> nics.values().stream().distinct().toList()).toList();
  }
}
