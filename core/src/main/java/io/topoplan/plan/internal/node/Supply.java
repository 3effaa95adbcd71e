package io.topoplan.plan.internal.node;

import com.google.common.primitives.Ints;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Gpu;
import io.topoplan.model.MigInstance;
import io.topoplan.plan.MigId;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Vacancy;
import io.topoplan.plan.internal.gpu.GpuTable;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What one host has free for a job: what both its vacancy and the request allow. Immutable. */
public final class Supply {
  public final JobOnKind kind;

  /** The job, whose request has just the CPUs that are free here. */
  public final Job job;

  /** The free GPUs, and those of them that pass the job's constraints. */
  public final BitSet offeredGpus;

  public final BitSet gpus;
  public final CpuSet cpus;

  /** The free instances of the job's MIG profile, those of the fullest GPUs first. */
  public final List<MigId> instances;

  /** The same before the constraints on models. */
  private final List<MigId> ofProfile;

  public final Optional<Long> memoryBytes;
  final List<String> busyNics;

  /** Takes the vacancy of a host that the job shares, or null if the request says what is free. */
  public Supply(JobOnKind kind, @Nullable Vacancy vacancy) {
    NodeModel node = kind.node;
    PlanRequest request = kind.job.request();
    this.kind = kind;
    this.job =
        vacancy == null || vacancy.cpus().isEmpty() ? kind.job : within(vacancy.cpus().get());
    this.cpus = node.cores.free(job.request());
    BitSet free = vacancy == null ? named(request) : node.gpus.free(Optional.of(vacancy.gpus()));
    this.offeredGpus = (BitSet) free.clone();
    offeredGpus.and(named(request));
    this.busyNics =
        vacancy != null && vacancy.busyNics().isPresent()
            ? vacancy.busyNics().get()
            : node.nics.loadOfAllBut(offeredGpus);
    Set<MigId> taken = vacancy == null ? Set.of() : vacancy.takenMigInstances();
    if (!job.wantsMig()) {
      taken.forEach(instance -> offeredGpus.clear(node.gpus.position(instance.gpu())));
    }
    this.gpus = kind.passing(GpuConstraint.ONE_TYPE, offeredGpus);
    this.ofProfile = job.wantsMig() ? freeInstances(taken) : List.of();
    this.instances =
        ofProfile.isEmpty()
            ? ofProfile
            : ofProfile.stream().filter(each -> gpus.get(node.gpus.position(each.gpu()))).toList();
    this.memoryBytes =
        vacancy != null && vacancy.memoryBytes().isPresent()
            ? vacancy.memoryBytes()
            : node.memoryBytes;
  }

  private Job within(CpuSet vacant) {
    PlanRequest request = kind.job.request();
    CpuSet free = kind.node.cores.withoutTakenCores(vacant);
    return kind.job.with(
        request.toBuilder().freeCpus(free.intersection(request.freeCpus().orElse(free))).build());
  }

  /**
   * Returns the request's own free GPUs. One that names a model or profile may have any that is
   * usable.
   */
  private BitSet named(PlanRequest request) {
    GpuTable table = kind.node.gpus;
    boolean picks = job.wantsMig() || request.gpuModel().isPresent();
    return table.free(
        Optional.of(
            request.freeGpus().orElse(picks ? table.topology.gpuIds() : kind.node.vendorsGpus)));
  }

  private List<MigId> freeInstances(Set<MigId> taken) {
    List<List<MigId>> byGpu = new ArrayList<>();
    for (int position : kind.passing(GpuConstraint.MIG, offeredGpus).stream().toArray()) {
      Gpu gpu = kind.node.gpus.gpu(position);
      List<MigInstance> all = gpu.migInstances().orElseThrow();
      byGpu.add(
          IntStream.range(0, all.size())
              .filter(
                  index -> job.request().migProfile().equals(Optional.of(all.get(index).profile())))
              .mapToObj(index -> new MigId(gpu.id(), index))
              .filter(instance -> !taken.contains(instance))
              .toList());
    }
    return byGpu.stream()
        .sorted(Comparator.comparingInt(List::size))
        .flatMap(List::stream)
        .toList();
  }

  /** Returns how many of the job's GPUs or instances are free on these GPUs. */
  public int count(BitSet among) {
    return job.wantsMig()
        ? (int)
            ofProfile.stream()
                .filter(each -> among.get(kind.node.gpus.position(each.gpu())))
                .count()
        : among.cardinality();
  }

  /** Returns how many of them are free, and pass a constraint and all before it. */
  public int countPassing(GpuConstraint last) {
    return count(kind.passing(last, offeredGpus));
  }

  /** Returns how many ranks the memory suffices for. Memory of unknown size suffices for none. */
  public int ranksByMemory() {
    Optional<Long> each = job.request().memoryBytesPerRank();
    return each.isEmpty()
        ? Integer.MAX_VALUE
        : Ints.saturatedCast(Math.max(0, memoryBytes.orElse(0L)) / each.get());
  }
}
