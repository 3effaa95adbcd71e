package io.topoplan.slurm;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.auto.value.AutoValue;
import io.topoplan.slurm.internal.SlurmFeature;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The choices in generating Slurm's configuration, and facts that the sources may lack. */
@AutoValue
public abstract class SlurmOptions {
  /** When to write {@code Links=}. */
  public enum Links {
    /** Only where links are unequal and Slurm is known to be older than 24.05. */
    AUTO,
    /**
     * Whenever the links are known. From 24.05, {@code --gres=gpu:2} then takes an unlinked pair.
     */
    ALWAYS,
    /** Never. */
    NEVER
  }

  /** Whether Slurm is to find the GPUs itself, and with which plugin. */
  public enum AutoDetect {
    /** No: gres.conf lists them. A node in MIG mode is left to NVML all the same. */
    OFF,
    /** With NVML, which Slurm must have been built with. */
    NVML,
    /** From procfs, in 24.11 and later. It sees no NVLink and no MIG. */
    NVIDIA,
    /** With AMD's ROCm SMI. */
    RSMI
  }

  SlurmOptions() {}

  /** Starts from the defaults, which every release from 22.05 to 26.05 accepts. */
  public static Builder builder() {
    return new AutoValue_SlurmOptions.Builder()
        .assumeMinors(false)
        .links(Links.AUTO)
        .autoDetect(AutoDetect.OFF)
        .shardsPerGpu(0)
        .numaAsSocket(false)
        .reservedCores(0)
        .reservedMemoryBytes(0)
        .partition("gpu")
        .enforceBinding(false);
  }

  /** Returns the release to write for; if empty, all of them. */
  public abstract Optional<SlurmVersion> version();

  /** Returns the nodes' packages, cores and threads, for sources that lack them. */
  public abstract Optional<SocketLayout> layout();

  /** Returns the memory installed in each node, in place of what the sources say. */
  public abstract Optional<Long> memoryBytes();

  /** Returns whether device minors that were not read are taken to follow PCI order. */
  public abstract boolean assumeMinors();

  /** Returns the {@code Type=} of every GPU; if empty, one made from its model. */
  public abstract Optional<String> gpuType();

  /** Returns when to write {@code Links=}. */
  public abstract Links links();

  /** Returns whether Slurm is to find the GPUs itself. */
  public abstract AutoDetect autoDetect();

  /** Returns how many shards each GPU is also offered as; 0 for none. */
  public abstract int shardsPerGpu();

  /** Returns whether Slurm is to count each NUMA node as a socket, on the whole cluster. */
  public abstract boolean numaAsSocket();

  /** Returns how many cores of each socket are kept for the system. */
  public abstract int reservedCores();

  /** Returns how much of each node's memory is kept for the system. */
  public abstract long reservedMemoryBytes();

  /** Returns the name of the partition. */
  public abstract String partition();

  /**
   * Returns whether every job is to be bound to its GPUs' sockets, which rejects some valid ones.
   */
  public abstract boolean enforceBinding();

  /** Builds {@link SlurmOptions}. Where a setter takes null, null means the default. */
  @AutoValue.Builder
  public abstract static class Builder {
    Builder() {}

    /** Sets {@link SlurmOptions#version}. */
    public abstract Builder version(@Nullable SlurmVersion version);

    /** Sets {@link SlurmOptions#layout}. */
    public abstract Builder layout(@Nullable SocketLayout layout);

    /** Sets {@link SlurmOptions#memoryBytes}. */
    public abstract Builder memoryBytes(@Nullable Long bytes);

    /** Sets {@link SlurmOptions#assumeMinors}. */
    public abstract Builder assumeMinors(boolean assume);

    /** Sets {@link SlurmOptions#gpuType}. */
    public abstract Builder gpuType(@Nullable String type);

    /** Sets {@link SlurmOptions#links}. */
    public abstract Builder links(Links links);

    /** Sets {@link SlurmOptions#autoDetect}. */
    public abstract Builder autoDetect(AutoDetect plugin);

    /** Sets {@link SlurmOptions#shardsPerGpu}. */
    public abstract Builder shardsPerGpu(int shards);

    /** Sets {@link SlurmOptions#numaAsSocket}. */
    public abstract Builder numaAsSocket(boolean asSocket);

    /** Sets {@link SlurmOptions#reservedCores}. */
    public abstract Builder reservedCores(int cores);

    /** Sets {@link SlurmOptions#reservedMemoryBytes}. */
    public abstract Builder reservedMemoryBytes(long bytes);

    /** Sets {@link SlurmOptions#partition}. */
    public abstract Builder partition(String name);

    /** Sets {@link SlurmOptions#enforceBinding}. */
    public abstract Builder enforceBinding(boolean enforce);

    abstract SlurmOptions autoBuild();

    /**
     * Returns the options.
     *
     * @throws IllegalArgumentException if a name is not safe in a file, or the release lacks a
     *     chosen feature
     */
    public final SlurmOptions build() {
      SlurmOptions options = autoBuild();
      HostList.checkName(options.partition());
      options.gpuType().ifPresent(HostList::checkName);
      checkUsage(
          options.gpuType().filter(type -> type.matches("\\d+[kKmMgGtTpP]?")).isEmpty(),
          "Slurm would read that GPU type as a count");
      checkUsage(
          options.shardsPerGpu() >= 0 && options.shardsPerGpu() <= 1024,
          "shards per GPU must be 0 to 1024");
      checkUsage(
          options.reservedCores() >= 0 && options.reservedMemoryBytes() >= 0,
          "reserved cores and memory must not be negative");
      checkUsage(
          !SlurmFeature.SUPPORTED.isMissingFrom(options.version()),
          "Slurm %s is too old; 22.05 is the first that is supported",
          options.version().orElse(null));
      checkUsage(
          !options.enforceBinding() || SlurmFeature.ENFORCE_BINDING.isIn(options.version()),
          "enforced binding for every job needs Slurm 23.11.2 or later, and the release must be"
              + " known");
      checkUsage(
          options.autoDetect() != AutoDetect.NVIDIA
              || SlurmFeature.AUTODETECT_NVIDIA.isIn(options.version()),
          "AutoDetect=nvidia needs Slurm 24.11 or later, and the release must be known");
      return options;
    }
  }
}
