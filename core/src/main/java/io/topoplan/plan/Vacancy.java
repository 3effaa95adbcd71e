package io.topoplan.plan;

import com.google.auto.value.AutoValue;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/** What is free on one host of a cluster. */
@AutoValue
public abstract class Vacancy {
  Vacancy() {}

  /** Returns these GPUs, with all the host's CPUs. */
  public static Vacancy of(Collection<GpuId> gpus) {
    return new AutoValue_Vacancy(List.copyOf(gpus), Optional.empty());
  }

  /** Returns these GPUs and CPUs. */
  public static Vacancy of(Collection<GpuId> gpus, CpuSet cpus) {
    return new AutoValue_Vacancy(List.copyOf(gpus), Optional.of(cpus));
  }

  /** Returns the free GPUs. */
  public abstract List<GpuId> gpus();

  /** Returns the free CPUs; if empty, all that are allowed. */
  public abstract Optional<CpuSet> cpus();
}
