package io.topoplan.plan;

import com.google.auto.value.AutoValue;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import java.util.List;
import java.util.Optional;

/** The GPUs chosen for a request. */
@AutoValue
public abstract non-sealed class GpuChoice implements Selection {
  GpuChoice() {}

  /** Returns a choice with these values. */
  public static GpuChoice of(
      List<GpuId> gpus,
      List<GpuId> ring,
      Optional<DevicePath> weakestLink,
      long weightSum,
      boolean optimal) {
    return new AutoValue_GpuChoice(
        List.copyOf(gpus), List.copyOf(ring), weakestLink, weightSum, optimal);
  }

  /** Returns the GPUs in index order. */
  public abstract List<GpuId> gpus();

  /** Returns the GPUs along their best ring, which is index order when that is as good. */
  public abstract List<GpuId> ring();

  /** Returns the weakest link of that ring; one GPU has none. */
  public abstract Optional<DevicePath> weakestLink();

  /** Returns the sum of the weights of all pairs of these GPUs. */
  public abstract long weightSum();

  /** Returns whether no better choice exists; false when the step budget ended the search. */
  public abstract boolean optimal();

  @Override
  public final GpuChoice choiceOrThrow() {
    return this;
  }
}
