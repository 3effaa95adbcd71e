package io.topoplan.plan.internal.node;

import static java.util.Comparator.comparingInt;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.internal.LinkRates;
import io.topoplan.plan.internal.gpu.GpuTable;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Gives each of a rank's GPUs its nearest NIC, and spreads the load over NICs that are as near. */
public final class NicAssignment {
  private record Claim(int rank, int slot, GpuId gpu, List<Nic> nearest) {}

  private final GpuTable gpus;

  /** Each GPU's NIC in a job on the whole host. It breaks ties, so that a GPU keeps its rail. */
  private final List<List<String>> usual;

  NicAssignment(GpuTable gpus) {
    this.gpus = gpus;
    this.usual =
        assign(
            IntStream.range(0, gpus.size).mapToObj(gpu -> new int[] {gpu}).toList(),
            List.of(),
            Collections.nCopies(gpus.size, List.of()));
  }

  /** Returns the NICs that other jobs would load if they had all but these GPUs. */
  List<String> loadOfAllBut(BitSet free) {
    BitSet busy = (BitSet) gpus.free(Optional.empty()).clone();
    busy.andNot(free);
    return busy.isEmpty()
        ? List.of()
        : busy.stream().mapToObj(usual::get).flatMap(List::stream).toList();
  }

  /** Returns each rank's NICs, in the order of its GPUs, given those that other jobs load. */
  List<List<String>> assign(List<int[]> gpusByRank, List<String> busy) {
    return assign(gpusByRank, busy, usual);
  }

  private List<List<String>> assign(
      List<int[]> gpusByRank, List<String> busy, List<List<String>> preferred) {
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
    Multiset<String> load = HashMultiset.create(busy);
    List<Nic> chosen = new ArrayList<>();
    for (Claim claim : claims) {
      List<String> own = preferred.get(gpus.position(claim.gpu()));
      Nic nic =
          Collections.min(
              claim.nearest(),
              comparingInt(
                  each -> 2 * load.count(each.label()) + (own.contains(each.label()) ? 0 : 1)));
      load.add(nic.label());
      chosen.add(nic);
    }
    for (int i = claims.size() - 1; i >= 0; i--) {
      Claim claim = claims.get(i);
      Nic nic = chosen.get(i);
      Nic own = load.count(nic.label()) == 1 ? nic : idleNic(claim.gpu(), load).orElse(nic);
      load.remove(nic.label());
      load.add(own.label());
      given.get(claim.rank()).put(claim.slot(), own.label());
    }
    return given.stream().map(nics -> nics.values().stream().distinct().toList()).toList();
  }

  /** Returns an unused NIC that the GPU reaches through PCIe switches alone, and so as fast. */
  private Optional<Nic> idleNic(GpuId gpu, Multiset<String> load) {
    return gpus.nics.stream()
        .filter(nic -> !load.contains(nic.label()))
        .filter(nic -> LinkRates.nicTier(gpus.topology.path(gpu, nic.id()).pathClass()) == 0)
        .findFirst();
  }

  /** Returns the NICs that the GPU at a position gets when a job has the whole node. */
  public List<String> usualOf(int gpu) {
    return usual.get(gpu);
  }
}
