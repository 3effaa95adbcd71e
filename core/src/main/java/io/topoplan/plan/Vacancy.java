package io.topoplan.plan;

import com.google.auto.value.AutoValue;
import com.google.common.collect.ImmutableList;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** What is free on one host of a cluster. */
@AutoValue
public abstract class Vacancy {
  Vacancy() {}

  /** Returns these GPUs, with all the host's CPUs and memory. */
  public static Vacancy of(Collection<GpuId> gpus) {
    return new AutoValue_Vacancy(
        List.copyOf(gpus), Optional.empty(), Optional.empty(), Set.of(), Optional.empty());
  }

  /** Returns these GPUs and CPUs, with all the host's memory. */
  public static Vacancy of(Collection<GpuId> gpus, CpuSet cpus) {
    return new AutoValue_Vacancy(
        List.copyOf(gpus), Optional.of(cpus), Optional.empty(), Set.of(), Optional.empty());
  }

  /** Returns the free GPUs, and those in MIG mode that have a free instance. */
  public abstract List<GpuId> gpus();

  /**
   * Returns the free CPUs; if empty, all that are allowed. A core is taken if its first thread is.
   */
  public abstract Optional<CpuSet> cpus();

  /** Returns the free host memory; if empty, all of it. */
  public abstract Optional<Long> memoryBytes();

  /** Returns the instances of {@link #gpus} that are not free. */
  public abstract Set<MigId> takenMigInstances();

  /**
   * Returns the label of a NIC for each rank of another job that uses it. If empty, each GPU that
   * is not free is taken to load the NIC that it gets in a job on the whole host.
   */
  public abstract Optional<List<String>> busyNics();

  /** Returns a copy with this {@link #memoryBytes}. */
  public final Vacancy withMemory(long bytes) {
    return new AutoValue_Vacancy(
        gpus(), cpus(), Optional.of(bytes), takenMigInstances(), busyNics());
  }

  /** Returns a copy with these {@link #takenMigInstances}. */
  public final Vacancy withTakenMigInstances(Collection<MigId> taken) {
    return new AutoValue_Vacancy(gpus(), cpus(), memoryBytes(), Set.copyOf(taken), busyNics());
  }

  /** Returns a copy with these {@link #busyNics}. */
  public final Vacancy withBusyNics(Collection<String> labels) {
    return new AutoValue_Vacancy(
        gpus(),
        cpus(),
        memoryBytes(),
        takenMigInstances(),
        Optional.of(ImmutableList.sortedCopyOf(labels)));
  }
}
