package io.topoplan.render.svg;

import io.topoplan.model.CpuSet;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.plan.Rank;
import java.util.List;
import java.util.Optional;

/**
 * Finds which ranks have a GPU, a core or a NIC. With no ranks, the picture is of the bare node.
 */
public record RankColours(List<Rank> ranks) {
  List<Integer> on(GpuId gpu) {
    return ranks.stream().filter(rank -> rank.gpus().contains(gpu)).map(Rank::rank).toList();
  }

  String of(Gpu gpu) {
    Optional<Rank> user = ranks.stream().filter(rank -> rank.gpus().contains(gpu.id())).findFirst();
    if (user.isPresent()) {
      return Palette.rank(user.get().localRank());
    }
    return ranks.isEmpty() && gpu.usable() ? Palette.GPU : Palette.UNUSED;
  }

  String ofCore(CpuSet core) {
    return ranks.stream()
        .filter(rank -> rank.cpus().filter(core::intersects).isPresent())
        .map(rank -> Palette.rank(rank.localRank()))
        .findFirst()
        .orElse(ranks.isEmpty() ? Palette.IDLE_CORE : Palette.PAPER);
  }

  String of(Nic nic) {
    boolean used =
        ranks.isEmpty() || ranks.stream().anyMatch(rank -> rank.nics().contains(nic.label()));
    return used && !nic.down() ? Palette.NIC : Palette.UNUSED;
  }
}
