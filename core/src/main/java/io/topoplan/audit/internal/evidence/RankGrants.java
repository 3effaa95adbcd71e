package io.topoplan.audit.internal.evidence;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Sets;
import io.topoplan.json.internal.Observations;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.PciAddress;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.DeviceNumbers;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Works out what each job owns from the GPUs of its ranks. */
record RankGrants(Evidence evidence) {
  List<Grant> all() {
    List<Grant> grants = new ArrayList<>();
    Set<GpuId> busy = evidence.hardware.node.map(this::busyNow).orElse(Set.of());
    // A log of several communicators may be of one job that has all their GPUs.
    boolean showsOneWholeJob =
        evidence.log.ranksSeen() == evidence.log.statedRanks()
            && evidence.log.communicators().size() < 2;
    for (List<SeenRank> ranks : evidence.localJobs()) {
      SeenRank first = ranks.get(0);
      List<GpuId> gpus =
          ranks.stream().flatMap(rank -> rank.gpus.stream()).distinct().sorted().toList();
      // Programs that merely share a shell are no job.
      boolean together =
          ranks.size() == 1
              || first.origin != SeenRank.Origin.PROCESS
              || ranks.stream().allMatch(rank -> rank.localRank.isPresent())
              || first.runsNccl();
      if (first.node.isPresent()
          && together
          && ranks.stream().noneMatch(rank -> rank.gpus.isEmpty())
          && (first.origin != SeenRank.Origin.LOG || showsOneWholeJob)) {
        grants.add(
            new Grant(
                ranks.stream().map(SeenRank::subject).toList(),
                first.node.get(),
                CpuSet.empty(),
                gpus,
                Sets.difference(busy, Set.copyOf(gpus)),
                ranks.stream().anyMatch(rank -> rank.inferred),
                "the job has "
                    + DeviceNumbers.gpus(gpus)
                    + (first.host.isEmpty() ? "" : " on " + first.host)));
      }
    }
    return grants;
  }

  private Set<GpuId> busyNow(Topology node) {
    Set<PciAddress> used =
        evidence.observations.flatMap(Observations::uses).orElse(List.of()).stream()
            .map(Observations.Use::gpu)
            .collect(toSet());
    return Stream.concat(
            node.gpus().stream()
                .filter(gpu -> gpu.pci().filter(used::contains).isPresent())
                .map(Gpu::id),
            evidence.ranks.stream()
                .filter(rank -> rank.origin == SeenRank.Origin.PROCESS)
                .flatMap(rank -> rank.gpus.stream()))
        .collect(toSet());
  }
}
