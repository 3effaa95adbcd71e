package io.topoplan.plan;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.auto.value.AutoValue;
import io.topoplan.internal.SafeText;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.PathClass;
import io.topoplan.model.internal.GpuModels;
import io.topoplan.model.internal.MigProfiles;
import io.topoplan.plan.internal.node.Job;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A job to plan: its shape, and what is free on each node. */
@AutoValue
public abstract class PlanRequest {

  private static final int MAX_RANKS_PER_GPU = 64;

  PlanRequest() {}

  /** Returns a request for this many ranks, each with one GPU. */
  public static PlanRequest of(int ranks) {
    return builder().ranks(ranks).build();
  }

  /** Starts a request for one rank on each free GPU. */
  public static Builder builder() {
    return new AutoValue_PlanRequest.Builder()
        .gpusPerRank(1)
        .ranksPerGpu(1)
        .goal(Goal.COLLECTIVE)
        .requiredGpus(List.of())
        .hosts(HostPolicy.best())
        .reservedCores(0)
        .mixesModels(false)
        .useSmt(true);
  }

  /**
   * Returns the number of ranks; if empty, as many as the free GPUs can take. Traffic may imply it.
   */
  public abstract Optional<Integer> ranks();

  /** Returns how many ranks each host must have; if empty, as many as fit. */
  public abstract Optional<Integer> ranksPerNode();

  /** Returns who talks to whom, if ranks are to be mapped by that. */
  public abstract Optional<Traffic> traffic();

  /**
   * Returns how many GPUs each rank drives. With 0, ranks are spread over the cores, by default one
   * on each.
   */
  public abstract int gpusPerRank();

  /** Returns how many ranks may share one GPU, at most 64. */
  public abstract int ranksPerGpu();

  /** Returns the physical cores for each rank; if empty, {@link #cores} decides. */
  public abstract Optional<Integer> coresPerRank();

  /**
   * Returns how cores are shared out. If empty, that is {@link CoreShare#FAIR} in a {@link
   * ClusterState} and with {@linkplain Vacancy vacancies}, and otherwise {@link CoreShare#NEAR}.
   */
  public abstract Optional<CoreShare> cores();

  /**
   * Returns words that the model of each GPU must have, such as {@code h100} or {@code A100 80GB}.
   */
  public abstract Optional<String> gpuModel();

  /** Returns whether the job may get GPUs of several models. They are of one vendor in any case. */
  public abstract boolean mixesModels();

  /**
   * Returns the least memory of each GPU. The driver gives about 80 * 10^9 bytes for one of 80 GB.
   */
  public abstract Optional<Long> gpuMemoryBytes();

  /** Returns the host memory that each rank needs. */
  public abstract Optional<Long> memoryBytesPerRank();

  /**
   * Returns a profile such as {@code 1g.10gb}, if each rank is to get such a MIG instance and no
   * whole GPU.
   */
  public abstract Optional<String> migProfile();

  /** Returns what to optimise. */
  public abstract Goal goal();

  /** Returns the GPUs to choose from; if empty, {@link io.topoplan.model.Topology#jobGpus}. */
  public abstract Optional<List<GpuId>> freeGpus();

  /** Returns the GPUs that the job must get. */
  public abstract List<GpuId> requiredGpus();

  /** Returns the worst acceptable class of path; see {@link GpuRequest#floor}. */
  public abstract Optional<PathClass> floor();

  /** Returns the only CPUs that ranks may get; if empty, all that are allowed. */
  public abstract Optional<CpuSet> freeCpus();

  /** Returns how many cores of each NUMA node, the lowest, are kept for the system. */
  public abstract int reservedCores();

  /** Returns whether ranks get every thread of their cores, or only the first. */
  public abstract boolean useSmt();

  /** Returns how the job's hosts are found; {@link HostPolicy#best} unless set. */
  public abstract HostPolicy hosts();

  final Job toJob() {
    return new Job(this, traffic().map(Traffic::model), Optional.empty(), false);
  }

  /** Returns the job for hosts that it shares with others. */
  final Job toSharingJob() {
    return (cores().isPresent() ? this : toBuilder().cores(CoreShare.FAIR).autoBuild()).toJob();
  }

  /** Returns this request without its {@link #freeGpus} and {@link #freeCpus}. */
  public final PlanRequest withAllFree() {
    return toBuilder().freeGpus(Optional.empty()).freeCpus(null).autoBuild();
  }

  /** Returns a builder that starts from this request. */
  public abstract Builder toBuilder();

  /** Builds a {@link PlanRequest}. Where a setter takes null, null means the default. */
  @AutoValue.Builder
  public abstract static class Builder {
    Builder() {}

    /** Sets {@link PlanRequest#ranks}. */
    public abstract Builder ranks(@Nullable Integer ranks);

    /** Sets {@link PlanRequest#ranksPerNode}. */
    public abstract Builder ranksPerNode(@Nullable Integer ranks);

    /** Sets {@link PlanRequest#traffic}. */
    public abstract Builder traffic(@Nullable Traffic traffic);

    /** Sets {@link PlanRequest#gpusPerRank}. */
    public abstract Builder gpusPerRank(int gpus);

    /** Sets {@link PlanRequest#ranksPerGpu}. */
    public abstract Builder ranksPerGpu(int ranks);

    /** Sets {@link PlanRequest#coresPerRank}. */
    public abstract Builder coresPerRank(@Nullable Integer cores);

    /** Sets {@link PlanRequest#cores}. */
    public abstract Builder cores(@Nullable CoreShare share);

    /** Sets {@link PlanRequest#gpuModel}. */
    public abstract Builder gpuModel(@Nullable String words);

    /** Sets {@link PlanRequest#mixesModels}. */
    public abstract Builder mixesModels(boolean mixes);

    /** Sets {@link PlanRequest#gpuMemoryBytes}. */
    public abstract Builder gpuMemoryBytes(@Nullable Long bytes);

    /** Sets {@link PlanRequest#memoryBytesPerRank}. */
    public abstract Builder memoryBytesPerRank(@Nullable Long bytes);

    /** Sets {@link PlanRequest#migProfile}. */
    public abstract Builder migProfile(@Nullable String profile);

    /** Sets {@link PlanRequest#goal}. */
    public abstract Builder goal(Goal goal);

    abstract Builder freeGpus(Optional<List<GpuId>> gpus);

    /** Sets {@link PlanRequest#freeGpus}. */
    public final Builder freeGpus(Collection<GpuId> gpus) {
      return freeGpus(Optional.of(List.copyOf(gpus)));
    }

    abstract Builder requiredGpus(List<GpuId> gpus);

    /** Sets {@link PlanRequest#requiredGpus}. */
    public final Builder requiredGpus(Collection<GpuId> gpus) {
      return requiredGpus(List.copyOf(gpus));
    }

    /** Sets {@link PlanRequest#floor}. */
    public abstract Builder floor(@Nullable PathClass floor);

    /** Sets {@link PlanRequest#freeCpus}. */
    public abstract Builder freeCpus(@Nullable CpuSet cpus);

    /** Sets {@link PlanRequest#reservedCores}. */
    public abstract Builder reservedCores(int cores);

    /** Sets {@link PlanRequest#useSmt}. */
    public abstract Builder useSmt(boolean use);

    /** Sets {@link PlanRequest#hosts}. */
    public abstract Builder hosts(HostPolicy policy);

    abstract PlanRequest autoBuild();

    /**
     * Returns the request.
     *
     * @throws IllegalArgumentException if its numbers make no sense on any node
     */
    public final PlanRequest build() {
      PlanRequest request = autoBuild();
      if (request.ranks().isEmpty()) {
        request =
            request.toBuilder()
                .ranks(request.traffic().flatMap(Traffic::ranks).orElse(null))
                .autoBuild();
      }
      checkPositive("ranks", request.ranks().orElse(1));
      checkPositive("ranks per node", request.ranksPerNode().orElse(1));
      checkUsage(
          request.ranks().orElse(0) % request.ranksPerNode().orElse(1) == 0,
          "%s ranks cannot be divided at %s per node",
          request.ranks().orElse(0),
          request.ranksPerNode().orElse(1));
      checkUsage(
          request.gpusPerRank() >= 0,
          "the number of GPUs per rank must not be negative: %s",
          request.gpusPerRank());
      checkPositive("ranks per GPU", request.ranksPerGpu());
      checkPositive("cores per rank", request.coresPerRank().orElse(1));
      checkUsage(
          request.reservedCores() >= 0,
          "reserved cores must not be negative: %s",
          request.reservedCores());
      checkUsage(
          request.ranksPerGpu() <= MAX_RANKS_PER_GPU,
          "ranks per GPU must be at most %s: %s",
          MAX_RANKS_PER_GPU,
          request.ranksPerGpu());
      checkUsage(
          request.gpusPerRank() == 1 || request.ranksPerGpu() == 1,
          "a job has several GPUs per rank or several ranks per GPU, not both");
      checkDevices(request);
      return request;
    }

    private static void checkDevices(PlanRequest request) {
      checkUsage(
          request.gpusPerRank() > 0
              || (request.floor().isEmpty()
                  && request.requiredGpus().isEmpty()
                  && request.gpuModel().isEmpty()
                  && request.gpuMemoryBytes().isEmpty()),
          "a job without GPUs can ask nothing of them");
      checkUsage(
          request.gpuMemoryBytes().orElse(1L) > 0 && request.memoryBytesPerRank().orElse(1L) > 0,
          "an amount of memory must be positive");
      checkUsage(
          request.gpuModel().isEmpty() || !GpuModels.words(request.gpuModel().get()).isEmpty(),
          "a GPU model needs a name, such as h100");
      if (request.migProfile().isPresent()) {
        checkUsage(
            MigProfiles.isName(request.migProfile().get()),
            "%s is no MIG profile, as 1g.10gb is",
            SafeText.quote(request.migProfile().get()));
        checkUsage(
            request.gpusPerRank() == 1
                && request.ranksPerGpu() == 1
                && request.floor().isEmpty()
                && request.requiredGpus().isEmpty()
                && request.gpuMemoryBytes().isEmpty(),
            "each rank gets one MIG instance, so a job with a profile has no floor, required GPUs,"
                + " GPU memory or other ratio of ranks to GPUs");
      }
    }

    private static void checkPositive(String what, int number) {
      checkUsage(number > 0, "the number of %s must be positive: %s", what, number);
    }
  }
}
