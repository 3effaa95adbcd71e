package io.topoplan.plan;

import java.util.NoSuchElementException;

/** The answer to a {@link GpuRequest}: a {@link GpuChoice}, or a {@link Refusal}. */
public sealed interface Selection permits GpuChoice, Refusal {
  /**
   * Returns the choice.
   *
   * @throws NoSuchElementException if this is a refusal, with its message
   */
  GpuChoice choiceOrThrow();
}
