package io.topoplan.plan;

import java.util.NoSuchElementException;

/**
 * The job does not fit in what is free. This is an answer, not an error.
 *
 * @param cause what is short
 * @param requested how many GPUs or cores the job needs
 * @param available how many it could have; for {@link Cause#BELOW_FLOOR}, how many GPUs are free
 * @param message the same for a person
 */
public record Refusal(Cause cause, long requested, long available, String message)
    implements Selection, Placement {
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

  @Override
  public GpuChoice choiceOrThrow() {
    throw new NoSuchElementException(message);
  }

  @Override
  public Plan planOrThrow() {
    throw new NoSuchElementException(message);
  }
}
