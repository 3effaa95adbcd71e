package io.topoplan.plan;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.auto.value.AutoValue;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.PathClass;
import io.topoplan.plan.internal.node.Job;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A request for GPUs alone, as a scheduler that manages CPUs itself would make. */
@AutoValue
public abstract class GpuRequest {

  GpuRequest() {}

  /** Returns a request for this many of an idle node's GPUs, with the default goal. */
  public static GpuRequest of(int count) {
    return builder(count).build();
  }

  /** Starts a request for this many GPUs. */
  public static Builder builder(int count) {
    checkUsage(count > 0, "the number of GPUs must be positive: %s", count);
    return new AutoValue_GpuRequest.Builder()
        .count(count)
        .hosts(1)
        .goal(Goal.COLLECTIVE)
        .requiredGpus(List.of())
        .coresPerGpu(Job.ENOUGH_CORES);
  }

  /** Returns how many GPUs are wanted. */
  public abstract int count();

  /** Returns how many hosts the job has; 1 unless set. With more, the way to the NICs counts. */
  public abstract int hosts();

  /** Returns what to optimise. */
  public abstract Goal goal();

  /** Returns the GPUs to choose from; if empty, {@link io.topoplan.model.Topology#jobGpus}. */
  public abstract Optional<List<GpuId>> freeGpus();

  /** Returns the GPUs that must be among those chosen. */
  public abstract List<GpuId> requiredGpus();

  /**
   * Returns the worst class of path that is acceptable: on the ring or, for {@link Goal#PAIRWISE},
   * between any two. {@link PathClass#NVLINK} means NVLink or nothing. In a {@link PlanRequest}
   * with traffic and the collective goal, it applies to the heaviest flows instead.
   */
  public abstract Optional<PathClass> floor();

  /** Returns the CPUs that are free, which only break ties; if empty, all that are allowed. */
  public abstract Optional<CpuSet> freeCpus();

  /** Returns how many free local cores are enough for one GPU; 2 unless set. */
  public abstract int coresPerGpu();

  /** Returns a builder that starts from this request. */
  public abstract Builder toBuilder();

  /** Builds a {@link GpuRequest}. */
  @AutoValue.Builder
  public abstract static class Builder {
    Builder() {}

    abstract Builder count(int count);

    /** Sets {@link GpuRequest#hosts}. */
    public abstract Builder hosts(int hosts);

    /** Sets {@link GpuRequest#goal}. */
    public abstract Builder goal(Goal goal);

    abstract Builder freeGpus(List<GpuId> gpus);

    /** Sets {@link GpuRequest#freeGpus}. */
    public final Builder freeGpus(Collection<GpuId> gpus) {
      return freeGpus(List.copyOf(gpus));
    }

    abstract Builder requiredGpus(List<GpuId> gpus);

    /** Sets {@link GpuRequest#requiredGpus}. */
    public final Builder requiredGpus(Collection<GpuId> gpus) {
      return requiredGpus(List.copyOf(gpus));
    }

    /** Sets {@link GpuRequest#floor}; null for none. */
    public abstract Builder floor(@Nullable PathClass floor);

    /** Sets {@link GpuRequest#freeCpus}; null for all. */
    public abstract Builder freeCpus(@Nullable CpuSet cpus);

    /** Sets {@link GpuRequest#coresPerGpu}. */
    public abstract Builder coresPerGpu(int cores);

    abstract GpuRequest autoBuild();

    /** Returns the request, after checking its numbers. */
    public final GpuRequest build() {
      GpuRequest request = autoBuild();
      checkUsage(request.hosts() > 0, "the number of hosts must be positive: %s", request.hosts());
      checkUsage(
          request.coresPerGpu() >= 0,
          "cores per GPU must not be negative: %s",
          request.coresPerGpu());
      return request;
    }
  }
}
