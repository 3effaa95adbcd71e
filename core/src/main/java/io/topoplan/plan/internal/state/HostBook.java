package io.topoplan.plan.internal.state;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.math.LongMath;
import io.topoplan.model.CpuLayout;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.MigInstance;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Cpus;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.plan.MigId;
import io.topoplan.plan.Outage;
import io.topoplan.plan.Rank;
import io.topoplan.plan.Vacancy;
import io.topoplan.plan.internal.hosts.FreeHosts;
import io.topoplan.plan.internal.node.NodeModel;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** What the jobs hold on one host, and what is out of service there. Immutable. */
record HostBook(List<Holding> holdings, List<Outage> outages) {
  static final HostBook IDLE = new HostBook(List.of(), List.of());

  /** A job's ranks on the host, and all threads of their cores. */
  record Holding(String job, List<Rank> ranks, CpuSet cpus) {
    static Holding of(String job, List<Rank> ranks, NodeModel node) {
      List<CpuSet> cpus = new ArrayList<>();
      ranks.forEach(rank -> rank.cpus().ifPresent(cpus::add));
      return new Holding(job, List.copyOf(ranks), node.cores.wholeCores(CpuSet.unionOf(cpus)));
    }
  }

  HostBook with(Holding holding) {
    return new HostBook(
        ImmutableList.<Holding>builder().addAll(holdings).add(holding).build(), outages);
  }

  HostBook without(Predicate<String> jobs) {
    return new HostBook(
        ImmutableList.copyOf(Iterables.filter(holdings, each -> !jobs.test(each.job))), outages);
  }

  /** Returns whether the host or one of a rank's GPUs has an outage of some kind. */
  boolean isOut(Rank rank, Predicate<Outage> kind) {
    return !outages.isEmpty()
        && outages.stream()
            .filter(kind)
            .anyMatch(outage -> outage.gpu().map(rank.gpus()::contains).orElse(true));
  }

  Vacancy vacancy(NodeModel node) {
    List<GpuId> gpus = new ArrayList<>(node.usableGpus);
    List<MigId> instances = new ArrayList<>();
    List<String> nics = new ArrayList<>();
    CpuSet taken = CpuSet.empty();
    long bytes = 0;
    for (Holding holding : holdings) {
      taken = taken.union(holding.cpus);
      for (Rank rank : holding.ranks) {
        rank.migInstance().ifPresentOrElse(instances::add, () -> gpus.removeAll(rank.gpus()));
        nics.addAll(rank.nics());
        bytes += rank.memoryBytes().orElse(0L);
      }
    }
    if (Iterables.any(outages, outage -> outage.gpu().isEmpty())) {
      return FreeHosts.NOTHING;
    }
    outages.forEach(outage -> outage.gpu().ifPresent(gpus::remove));
    Vacancy vacancy =
        taken.isEmpty()
            ? Vacancy.of(gpus)
            : Vacancy.of(gpus, Cpus.usable(node.gpus.topology.cpus()).minus(taken));
    vacancy = vacancy.withBusyNics(nics).withTakenMigInstances(instances);
    return bytes == 0 ? vacancy : vacancy.withMemory(node.memoryBytes.orElse(0L) - bytes);
  }

  /** Says why a holding cannot join those that are here, if it cannot. */
  Optional<String> conflictWith(Holding wanted, NodeModel node) {
    CpuLayout layout = node.gpus.topology.cpus();
    if (layout.complete() && !layout.online().containsAll(wanted.cpus)) {
      return Optional.of("CPUs " + wanted.cpus.minus(layout.online()) + " are not online");
    }
    long bytes = 0;
    for (Rank rank : wanted.ranks) {
      bytes = LongMath.saturatedAdd(bytes, rank.memoryBytes().orElse(0L));
    }
    for (Holding other : holdings) {
      if (other.cpus.intersects(wanted.cpus)) {
        return Optional.of(
            "the job " + other.job + " has CPUs " + other.cpus.intersection(wanted.cpus));
      }
      for (Rank held : other.ranks) {
        bytes = LongMath.saturatedAdd(bytes, held.memoryBytes().orElse(0L));
        for (Rank rank : wanted.ranks) {
          boolean otherInstance =
              held.migInstance().isPresent()
                  && rank.migInstance().isPresent()
                  && !held.migInstance().equals(rank.migInstance());
          if (!otherInstance && !Collections.disjoint(held.gpus(), rank.gpus())) {
            return Optional.of(
                "the job "
                    + other.job
                    + " has "
                    + held.migInstance()
                        .map(MigId::toString)
                        .orElse(DeviceNumbers.gpus(held.gpus())));
          }
        }
      }
    }
    return bytes > node.memoryBytes.orElse(0L)
        ? Optional.of("too little memory is free")
        : Optional.empty();
  }

  /** Says which of a rank's devices a host lacks, or has other cards in place of. */
  static Optional<String> misfit(Rank rank, Topology host) {
    for (int i = 0; i < rank.gpus().size(); i++) {
      GpuId id = rank.gpus().get(i);
      Gpu gpu = Iterables.find(host.gpus(), each -> each.id().equals(id), null);
      if (gpu == null
          || (!rank.gpuUuids().isEmpty()
              && !gpu.uuid().orElse(rank.gpuUuids().get(i)).equals(rank.gpuUuids().get(i)))) {
        return Optional.of(id + (gpu == null ? " does not exist" : " is another card"));
      }
      List<MigInstance> all = gpu.migInstances().orElse(List.of());
      MigId own = rank.migInstance().orElse(null);
      if (own != null
          && (own.index() >= all.size()
              || (rank.migUuid().isPresent()
                  && !rank.migUuid().equals(all.get(own.index()).uuid())))) {
        return Optional.of(own + " does not exist, or is another instance");
      }
    }
    return Optional.empty();
  }
}
