package io.topoplan.read.internal.facts;

import io.topoplan.model.DeviceMinor;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuFabric;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.NumaId;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;

/**
 * A field of {@link Gpu} that takes its value unchanged from the most trusted source that has one.
 * A new field needs only a constant here: merging, also with a stored topology, then carries it.
 */
public final class GpuField<T> {
  /** Filled by the constants below, so it must come before them. */
  static final List<GpuField<?>> ALL = new ArrayList<>();

  public static final GpuField<String> MODEL = define(Gpu::model, Gpu.Builder::model);
  public static final GpuField<GpuGeneration> GENERATION =
      define(Gpu::generation, Gpu.Builder::generation);
  public static final GpuField<Long> MEMORY = define(Gpu::memoryBytes, Gpu.Builder::memoryBytes);
  public static final GpuField<String> UUID = define(Gpu::uuid, Gpu.Builder::uuid);
  public static final GpuField<DeviceMinor> MINOR = define(Gpu::minor, Gpu.Builder::minor);
  public static final GpuField<NumaId> MEMORY_NODE =
      define(Gpu::memoryNode, Gpu.Builder::memoryNode);
  public static final GpuField<Boolean> MIG_ENABLED =
      define(Gpu::migEnabled, Gpu.Builder::migEnabled);
  public static final GpuField<List<Integer>> ROCM_NUMBERS =
      define(Gpu::rocmNumbers, Gpu.Builder::rocmNumbers);
  public static final GpuField<Boolean> IN_USE = define(Gpu::inUse, Gpu.Builder::inUse);
  public static final GpuField<GpuFabric> FABRIC = define(Gpu::fabric, Gpu.Builder::fabric);
  public static final GpuField<String> VBIOS = define(Gpu::vbios, Gpu.Builder::vbios);
  public static final GpuField<Boolean> PERSISTENCE_MODE =
      define(Gpu::persistenceMode, Gpu.Builder::persistenceMode);
  public static final GpuField<Integer> ACTIVE_NVLINKS =
      define(Gpu::activeNvlinks, Gpu.Builder::activeNvlinks);

  private final Function<Gpu, Optional<T>> getter;
  private final BiConsumer<Gpu.Builder, T> setter;

  private GpuField(Function<Gpu, Optional<T>> getter, BiConsumer<Gpu.Builder, T> setter) {
    this.getter = getter;
    this.setter = setter;
  }

  private static <T> GpuField<T> define(
      Function<Gpu, Optional<T>> getter, BiConsumer<Gpu.Builder, T> setter) {
    GpuField<T> field = new GpuField<>(getter, setter);
    ALL.add(field);
    return field;
  }

  void copy(Gpu from, DeviceFacts to) {
    to.set(this, getter.apply(from).orElse(null));
  }

  void copy(DeviceFacts from, Gpu.Builder to) {
    T value = from.get(this);
    if (value != null) {
      setter.accept(to, value);
    }
  }
}
