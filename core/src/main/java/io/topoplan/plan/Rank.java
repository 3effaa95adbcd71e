package io.topoplan.plan;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.auto.value.AutoValue;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.NumaId;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What one process of the job gets. */
@AutoValue
public abstract class Rank {
  Rank() {}

  /** Starts an unbound rank with no devices, whose local rank is its rank. */
  public static Builder builder(int rank) {
    return new AutoValue_Rank.Builder()
        .rank(rank)
        .localRank(rank)
        .gpus(List.of())
        .gpuUuids(List.of())
        .numaNodes(List.of())
        .nics(List.of());
  }

  /** Returns the rank in the whole job. */
  public abstract int rank();

  /** Returns the name of its host, if that is known. */
  public abstract Optional<String> node();

  /** Returns its rank among those on its host. */
  public abstract int localRank();

  /** Returns its GPUs, in ring order. */
  public abstract List<GpuId> gpus();

  /**
   * Returns the UUIDs of its GPUs, in the same order; none unless its host was read with them. An
   * index passes to another card when a GPU is lost or moved, and a UUID does not.
   */
  public abstract List<String> gpuUuids();

  /** Returns its instance of its one GPU, if it does not have the whole. */
  public abstract Optional<MigId> migInstance();

  /** Returns the UUID of that instance, if its host was read with it. */
  public abstract Optional<String> migUuid();

  /** Returns the host memory that it asked for. */
  public abstract Optional<Long> memoryBytes();

  /** Returns its CPUs; empty if it is left unbound. */
  public abstract Optional<CpuSet> cpus();

  /** Returns the NUMA nodes that its memory should come from, where they are known. */
  public abstract List<NumaId> numaNodes();

  /**
   * Returns the {@linkplain io.topoplan.model.Nic#label labels} of its NICs, one for each GPU at
   * most.
   */
  public abstract List<String> nics();

  /** Returns a builder that starts from this rank. */
  public abstract Builder toBuilder();

  /** Builds a {@link Rank}. */
  @AutoValue.Builder
  public abstract static class Builder {
    Builder() {}

    /** Sets {@link Rank#rank}. */
    public abstract Builder rank(int rank);

    /** Sets {@link Rank#node}; null for unknown. */
    public abstract Builder node(@Nullable String host);

    /** Sets {@link Rank#localRank}. */
    public abstract Builder localRank(int localRank);

    /** Sets {@link Rank#gpus}. */
    public abstract Builder gpus(List<GpuId> gpus);

    /** Sets {@link Rank#gpuUuids}. */
    public abstract Builder gpuUuids(List<String> uuids);

    /** Sets {@link Rank#migInstance}; null for whole GPUs. */
    public abstract Builder migInstance(@Nullable MigId instance);

    /** Sets {@link Rank#migUuid}; null for unknown. */
    public abstract Builder migUuid(@Nullable String uuid);

    /** Sets {@link Rank#memoryBytes}; null for none. */
    public abstract Builder memoryBytes(@Nullable Long bytes);

    /** Sets {@link Rank#cpus}; null for unbound. */
    public abstract Builder cpus(@Nullable CpuSet cpus);

    /** Sets {@link Rank#numaNodes}. */
    public abstract Builder numaNodes(List<NumaId> nodes);

    /** Sets {@link Rank#nics}. */
    public abstract Builder nics(List<String> nics);

    abstract List<GpuId> gpus();

    abstract List<String> gpuUuids();

    abstract List<NumaId> numaNodes();

    abstract List<String> nics();

    abstract Rank autoBuild();

    /** Returns the rank. */
    public final Rank build() {
      Rank given =
          gpus(List.copyOf(gpus()))
              .gpuUuids(List.copyOf(gpuUuids()))
              .numaNodes(List.copyOf(numaNodes()))
              .nics(List.copyOf(nics()))
              .autoBuild();
      checkArgument(given.rank() >= 0 && given.localRank() >= 0, "a rank must not be negative");
      checkArgument(
          given.gpuUuids().isEmpty() || given.gpuUuids().size() == given.gpus().size(),
          "a rank has a UUID for each of its GPUs, or none");
      checkArgument(
          given
              .migInstance()
              .map(own -> own.index() >= 0 && given.gpus().equals(List.of(own.gpu())))
              .orElse(true),
          "a rank with a MIG instance has just the GPU of that");
      checkArgument(given.memoryBytes().orElse(1L) > 0, "a rank's memory must be positive");
      return given;
    }
  }
}
