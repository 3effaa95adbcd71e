package io.topoplan.model;

import com.google.auto.value.AutoValue;
import io.topoplan.model.internal.Generations;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One GPU or other accelerator. A board with two chips, such as a K80, is two GPUs. */
@AutoValue
public abstract class Gpu implements Device {
  Gpu() {}

  /** Starts a usable NVIDIA GPU of which nothing else is known. */
  public static Builder builder(GpuId id) {
    return new AutoValue_Gpu.Builder()
        .id(id)
        .vendor(Vendor.NVIDIA)
        .cpusComplete(false)
        .usable(true);
  }

  @Override
  public abstract GpuId id();

  /** Returns the vendor. */
  public abstract Vendor vendor();

  /** Returns the product name, such as {@code NVIDIA H100 80GB HBM3}. */
  public abstract Optional<String> model();

  /** Returns the architecture, as a source gave it or as the {@link #model} tells. */
  public abstract Optional<GpuGeneration> generation();

  /** Returns the size of its own memory, as the driver gives it. */
  public abstract Optional<Long> memoryBytes();

  /** Returns the UUID, as {@code CUDA_VISIBLE_DEVICES} takes it. */
  public abstract Optional<String> uuid();

  @Override
  public abstract Optional<PciAddress> pci();

  @Override
  public abstract Optional<PcieLink> pcieLink();

  /**
   * Returns the numbers that ROCm gives it, or each of its partitions. ROCm counts in the order of
   * its kernel driver, and only what the reading process could open.
   */
  public abstract Optional<List<Integer>> rocmNumbers();

  /** Returns the number of the device file. */
  public abstract Optional<DeviceMinor> minor();

  @Override
  public abstract Optional<NumaId> numaNode();

  @Override
  public abstract Optional<CpuSet> cpus();

  /** Returns whether {@link #cpus} has every near CPU. A matrix cuts its list short unmarked. */
  public abstract boolean cpusComplete();

  /** Returns the NUMA node that is this GPU's own memory, as on Grace and POWER9. */
  public abstract Optional<NumaId> memoryNode();

  /** Returns whether the GPU is split into MIG instances. */
  public abstract Optional<Boolean> migEnabled();

  /**
   * Returns its MIG instances. It is empty if they were not read, and an empty list if they were
   * and there are none. A GPU that has instances is {@link #migEnabled}. They are not read where
   * that mode is known to be off.
   */
  public abstract Optional<List<MigInstance>> migInstances();

  /** Returns the version of its firmware. */
  public abstract Optional<String> vbios();

  /** Returns whether the driver stays loaded while it idles. */
  public abstract Optional<Boolean> persistenceMode();

  /** Returns how many of its NVLinks the driver says are up. */
  public abstract Optional<Integer> activeNvlinks();

  /**
   * Returns whether a job was running on it when it was read. A desktop and monitoring daemons do
   * not count. A planner outlives that moment, so it goes only by what each request calls free.
   */
  public abstract Optional<Boolean> inUse();

  /** Returns how it stands with its NVLink fabric, if it needs one and the driver was asked. */
  public abstract Optional<GpuFabric> fabric();

  /** Returns false if the GPU is on the bus but the driver has lost it or hides it from us. */
  public abstract boolean usable();

  /** Returns the device file that grants access to this GPU alone, if its minor is known. */
  public final Optional<String> deviceFile() {
    return minor().map(vendor()::deviceFile);
  }

  /** Returns a builder that starts from this GPU. */
  public abstract Builder toBuilder();

  /** Builds a {@link Gpu}. Where a setter takes null, null means unknown. */
  @AutoValue.Builder
  public abstract static class Builder {
    Builder() {}

    abstract Builder id(GpuId id);

    /** Sets {@link Gpu#vendor}. */
    public abstract Builder vendor(Vendor vendor);

    /** Sets {@link Gpu#model}. */
    public abstract Builder model(@Nullable String model);

    /** Sets {@link Gpu#generation}. */
    public abstract Builder generation(@Nullable GpuGeneration generation);

    /** Sets {@link Gpu#memoryBytes}. */
    public abstract Builder memoryBytes(@Nullable Long bytes);

    /** Sets {@link Gpu#uuid}. */
    public abstract Builder uuid(@Nullable String uuid);

    /** Sets {@link Gpu#pci}. */
    public abstract Builder pci(@Nullable PciAddress pci);

    /** Sets {@link Gpu#pcieLink}. */
    public abstract Builder pcieLink(@Nullable PcieLink link);

    /** Sets {@link Gpu#rocmNumbers}. */
    public abstract Builder rocmNumbers(@Nullable List<Integer> numbers);

    /** Sets {@link Gpu#minor}. */
    public abstract Builder minor(@Nullable DeviceMinor minor);

    /** Sets {@link Gpu#numaNode}. */
    public abstract Builder numaNode(@Nullable NumaId node);

    /** Sets {@link Gpu#cpus}. */
    public abstract Builder cpus(@Nullable CpuSet cpus);

    /** Sets {@link Gpu#cpusComplete}. */
    public abstract Builder cpusComplete(boolean complete);

    /** Sets {@link Gpu#memoryNode}. */
    public abstract Builder memoryNode(@Nullable NumaId node);

    /** Sets {@link Gpu#migEnabled}. */
    public abstract Builder migEnabled(@Nullable Boolean enabled);

    /** Sets {@link Gpu#migInstances}. Any instance turns {@link Gpu#migEnabled} on. */
    public abstract Builder migInstances(@Nullable List<MigInstance> instances);

    /** Sets {@link Gpu#vbios}. */
    public abstract Builder vbios(@Nullable String version);

    /** Sets {@link Gpu#persistenceMode}. */
    public abstract Builder persistenceMode(@Nullable Boolean enabled);

    /** Sets {@link Gpu#activeNvlinks}. */
    public abstract Builder activeNvlinks(@Nullable Integer links);

    /** Sets {@link Gpu#inUse}; null for unknown. */
    public abstract Builder inUse(@Nullable Boolean inUse);

    /** Sets {@link Gpu#fabric}. */
    public abstract Builder fabric(@Nullable GpuFabric fabric);

    /** Sets {@link Gpu#usable}. */
    public abstract Builder usable(boolean usable);

    abstract Gpu autoBuild();

    /** Returns the GPU. */
    public final Gpu build() {
      Gpu gpu = autoBuild();
      Builder complete = gpu.toBuilder();
      if (gpu.generation().isEmpty()) {
        complete.generation(gpu.model().map(Generations::ofName).orElse(null));
      }
      gpu.rocmNumbers().ifPresent(numbers -> complete.rocmNumbers(List.copyOf(numbers)));
      gpu.migInstances().ifPresent(instances -> complete.migInstances(List.copyOf(instances)));
      if (!gpu.migInstances().orElse(List.of()).isEmpty()) {
        complete.migEnabled(true);
      }
      return complete.autoBuild();
    }
  }
}
