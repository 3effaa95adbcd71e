package io.topoplan.plan;

import com.google.auto.value.AutoValue;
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
    TOO_FEW_CORES
  }

  Refusal() {}

  /** Returns a refusal with these values. */
  public static Refusal of(Cause cause, long requested, long available, String message) {
    return new AutoValue_Refusal(cause, requested, available, message);
  }

  /** Returns what is short. */
  public abstract Cause cause();

  /** Returns how many GPUs or cores the job needs. */
  public abstract long requested();

  /** Returns how many it could have; for {@link Cause#BELOW_FLOOR}, how many GPUs are free. */
  public abstract long available();

  /** Returns the same as a sentence. */
  public abstract String message();

  @Override
  public final GpuChoice choiceOrThrow() {
    throw new NoSuchElementException(message());
  }

  @Override
  public final Plan planOrThrow() {
    throw new NoSuchElementException(message());
  }
}
