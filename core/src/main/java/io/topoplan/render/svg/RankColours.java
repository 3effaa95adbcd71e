package io.topoplan.render.svg;

import io.topoplan.model.CpuSet;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.plan.Rank;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Colours GPUs, cores and NICs by the ranks that use them. The list may be empty. */
public record RankColours(List<Rank> ranks) {
  List<Integer> on(GpuId gpu) {
    return ranks.stream().filter(rank -> rank.gpus().contains(gpu)).map(Rank::rank).toList();
  }

  String of(Gpu gpu) {
    return ofFirst(rank -> rank.gpus().contains(gpu.id()))
        .orElse(ranks.isEmpty() && gpu.usable() ? Palette.GPU : Palette.UNUSED);
  }

  String ofCore(CpuSet core) {
    return ofFirst(rank -> rank.cpus().filter(core::intersects).isPresent())
        .orElse(ranks.isEmpty() ? Palette.IDLE_CORE : Palette.PAPER);
  }

  private Optional<String> ofFirst(Predicate<Rank> test) {
    return ranks.stream().filter(test).findFirst().map(rank -> Palette.rank(rank.localRank()));
  }

  String of(Nic nic) {
    boolean used =
        ranks.isEmpty() || ranks.stream().anyMatch(rank -> rank.nics().contains(nic.label()));
    return used && !nic.down() ? Palette.NIC : Palette.UNUSED;
  }
}
