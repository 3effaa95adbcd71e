package io.topoplan.slurm;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.auto.value.AutoValue;
import io.topoplan.slurm.internal.SlurmFeature;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The choices in generating Slurm's configuration, and facts that the sources may lack. */
@AutoValue
public abstract class SlurmOptions {
  /** When to use a setting. */
  public enum When {
    /** Where it helps. */
    AUTO,
    /** Wherever the facts for it are known. */
    ALWAYS,
    /** Nowhere. */
    NEVER;

    /** Returns whether to use a setting, given whether it would help. */
    public boolean decide(boolean helps) {
      return this == ALWAYS || (this == AUTO && helps);
    }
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
        .links(When.AUTO)
        .autoDetect(AutoDetect.OFF)
        .shardsPerGpu(0)
        .numaAsSocket(When.AUTO)
        .modelTypes(Map.of())
        .leaveOut(List.of())
        .reservedCores(0)
        .reservedMemoryBytes(0)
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

  /** Returns the {@code Type=} of some models, each by a part of its name in any letter case. */
  public abstract Map<String, String> modelTypes();

  /**
   * Returns the GPUs that jobs must not get, such as a display card: each a part of a model's name,
   * or an index such as {@code GPU0}.
   */
  public abstract List<String> leaveOut();

  /** Returns when to write {@code Links=}. It helps where the links are unequal. */
  public abstract When links();

  /** Returns whether Slurm is to find the GPUs itself. */
  public abstract AutoDetect autoDetect();

  /** Returns how many shards each GPU is also offered as; 0 for none. */
  public abstract int shardsPerGpu();

  /**
   * Returns when Slurm is to count each NUMA node as a socket. It helps where all of a node's NUMA
   * nodes hold equally many GPUs, and no other node is changed for the worse.
   */
  public abstract When numaAsSocket();

  /** Returns how many cores of each socket are kept for the system. */
  public abstract int reservedCores();

  /** Returns how much of each node's memory is kept for the system. */
  public abstract long reservedMemoryBytes();

  /**
   * Returns the name of the partition, or the first part of each name if there are several kinds of
   * node. If empty, it is the name in the earlier files, or else {@code gpu}.
   */
  public abstract Optional<String> partition();

  /** Returns the name of a new cluster, for which a whole slurm.conf is written too. */
  public abstract Optional<String> newCluster();

  /** Returns the host that runs a new cluster's slurmctld; if empty, the first node. */
  public abstract Optional<String> controller();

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
    public abstract Builder links(When when);

    /** Sets {@link SlurmOptions#modelTypes}. */
    public abstract Builder modelTypes(Map<String, String> types);

    /** Sets {@link SlurmOptions#leaveOut}. */
    public abstract Builder leaveOut(List<String> gpus);

    /** Sets {@link SlurmOptions#autoDetect}. */
    public abstract Builder autoDetect(AutoDetect plugin);

    /** Sets {@link SlurmOptions#shardsPerGpu}. */
    public abstract Builder shardsPerGpu(int shards);

    /** Sets {@link SlurmOptions#numaAsSocket}. */
    public abstract Builder numaAsSocket(When when);

    /** Sets {@link SlurmOptions#reservedCores}. */
    public abstract Builder reservedCores(int cores);

    /** Sets {@link SlurmOptions#reservedMemoryBytes}. */
    public abstract Builder reservedMemoryBytes(long bytes);

    /** Sets {@link SlurmOptions#partition}. */
    public abstract Builder partition(@Nullable String name);

    /** Sets {@link SlurmOptions#newCluster}. */
    public abstract Builder newCluster(@Nullable String name);

    /** Sets {@link SlurmOptions#controller}. */
    public abstract Builder controller(@Nullable String host);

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
      options.partition().ifPresent(HostList::checkName);
      options.newCluster().ifPresent(HostList::checkName);
      options.controller().ifPresent(HostList::checkName);
      options.gpuType().ifPresent(Builder::checkType);
      options.modelTypes().values().forEach(Builder::checkType);
      checkUsage(
          Stream.concat(options.leaveOut().stream(), options.modelTypes().keySet().stream())
              .noneMatch(String::isBlank),
          "a GPU's model must not be empty");
      checkUsage(
          options.controller().isEmpty() || options.newCluster().isPresent(),
          "only a new cluster takes a controller");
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

    private static void checkType(String type) {
      HostList.checkName(type);
      checkUsage(
          !type.matches("\\d+[kKmMgGtTpP]?"), "Slurm would read the GPU type %s as a count", type);
    }
  }
}
