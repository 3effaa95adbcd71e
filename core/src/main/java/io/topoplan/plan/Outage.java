package io.topoplan.plan;

import com.google.auto.value.AutoValue;
import io.topoplan.model.GpuId;
import java.util.Optional;

/** A host, or one GPU of it, that gives nothing to new jobs until it is resumed. */
@AutoValue
public abstract class Outage {
  Outage() {}

  /** Returns an outage with these values. */
  public static Outage of(String host, Optional<GpuId> gpu, boolean lost) {
    return new AutoValue_Outage(host, gpu, lost);
  }

  /** Returns the name of the host. */
  public abstract String host();

  /** Returns the GPU; if empty, it is the whole host. */
  public abstract Optional<GpuId> gpu();

  /** Returns whether the ranks on it are dead. Otherwise it is drained, and they run on. */
  public abstract boolean lost();
}
