package io.topoplan.plan.internal.node;

import static java.util.Comparator.comparingInt;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.NicId;
import io.topoplan.model.internal.LinkRates;
import io.topoplan.plan.internal.gpu.GpuTable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;

/** Gives each of a rank's GPUs its nearest NIC, and spreads the load over NICs that are as near. */
final class NicAssignment {
  private record Claim(int rank, int slot, GpuId gpu, List<Nic> nearest) {}

  private NicAssignment() {}

  /** Returns each rank's NICs, in the order of its GPUs. */
  static List<List<String>> assign(GpuTable gpus, List<int[]> gpusByRank) {
    List<Claim> claims = new ArrayList<>();
    List<SortedMap<Integer, String>> given = new ArrayList<>();
    for (int rank = 0; rank < gpusByRank.size(); rank++) {
      given.add(new TreeMap<>());
      for (int slot = 0; slot < gpusByRank.get(rank).length; slot++) {
        int gpu = gpusByRank.get(rank)[slot];
        if (!gpus.nics.isEmpty()) {
          claims.add(new Claim(rank, slot, gpus.id(gpu), gpus.nearestNics.get(gpu)));
        }
      }
    }
    // On a tree the sets of nearest NICs nest, and then serving the narrowest first is optimal.
    claims.sort(comparingInt(claim -> claim.nearest().size()));
    Multiset<NicId> load = HashMultiset.create();
    List<Nic> chosen = new ArrayList<>();
    for (Claim claim : claims) {
      Nic nic = Collections.min(claim.nearest(), comparingInt(each -> load.count(each.id())));
      load.add(nic.id());
      chosen.add(nic);
    }
    for (int i = claims.size() - 1; i >= 0; i--) {
      Claim claim = claims.get(i);
      Nic nic = chosen.get(i);
      Nic own = load.count(nic.id()) == 1 ? nic : idleNic(gpus, claim.gpu(), load).orElse(nic);
      load.remove(nic.id());
      load.add(own.id());
      given.get(claim.rank()).put(claim.slot(), own.label());
    }
    return given.stream().map(nics -> nics.values().stream().distinct().toList()).toList();
  }

  /** Returns an unused NIC that the GPU reaches through PCIe switches alone, and so as fast. */
  private static Optional<Nic> idleNic(GpuTable gpus, GpuId gpu, Multiset<NicId> load) {
    return gpus.nics.stream()
        .filter(nic -> !load.contains(nic.id()))
        .filter(nic -> LinkRates.nicTier(gpus.topology.path(gpu, nic.id()).pathClass()) == 0)
        .findFirst();
  }
}
