package io.topoplan.plan;

import com.google.auto.value.AutoValue;
import java.util.List;
import java.util.NoSuchElementException;

/** The job does not fit in what is free. This is an answer, not an error. */
@AutoValue
public abstract non-sealed class Refusal implements Selection, Placement {
  /** What is short. */
  public enum Cause {
    /** Fewer GPUs are free than the job needs. */
    TOO_FEW_GPUS,
    /** A GPU that must be included is not free. */
    REQUIRED_GPU_BUSY,
    /** No set of free GPUs was found whose paths reach the floor. */
    BELOW_FLOOR,
    /** Fewer cores are free than the job needs. */
    TOO_FEW_CORES,
    /** Too few of the free GPUs are of the model that was asked for. */
    GPU_MODEL,
    /** Too few of the free GPUs are known to have enough memory. */
    GPU_MEMORY,
    /** Enough GPUs are free, but too few of one vendor and model. */
    MIXED_MODELS,
    /** Too few instances of the profile are free or, for whole GPUs, too many are in MIG mode. */
    MIG,
    /** The hosts with free GPUs have too little free memory. */
    HOST_MEMORY,
    /** Enough is free, but no switch joins it. */
    NETWORK
  }

  Refusal() {}

  /** Returns a refusal with these values, which names no host and tells the job to wait. */
  public static Refusal of(Cause cause, long requested, long available, String message) {
    return new AutoValue_Refusal(cause, requested, available, message, List.of(), true);
  }

  /** Returns what is short. */
  public abstract Cause cause();

  /** Returns how many GPUs, instances, cores or bytes the job needs. */
  public abstract long requested();

  /** Returns how many it could have; for {@link Cause#BELOW_FLOOR}, how many GPUs are free. */
  public abstract long available();

  /** Returns the same as a sentence. */
  public abstract String message();

  /** Returns the hosts that have free GPUs, and on which the cause keeps the job from some. */
  public abstract List<String> hosts();

  /**
   * Returns whether the job would fit if nothing were taken, drained or lost, so that it can wait.
   */
  public abstract boolean canEverFit();

  /** Returns a copy with these {@link #hosts}. */
  public final Refusal on(List<String> hosts) {
    return new AutoValue_Refusal(
        cause(), requested(), available(), message(), List.copyOf(hosts), canEverFit());
  }

  /** Returns a copy for which {@link #canEverFit} is false. */
  public final Refusal forEver() {
    return new AutoValue_Refusal(cause(), requested(), available(), message(), hosts(), false);
  }

  @Override
  public final GpuChoice choiceOrThrow() {
    throw new NoSuchElementException(message());
  }

  @Override
  public final Plan planOrThrow() {
    throw new NoSuchElementException(message());
  }
}
