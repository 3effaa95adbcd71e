package io.topoplan.plan;

import java.util.NoSuchElementException;

/** The answer to a {@link PlanRequest}: a {@link Plan}, or a {@link Refusal}. */
public sealed interface Placement permits Plan, Refusal {
  /**
   * Returns the plan.
   *
   * @throws NoSuchElementException if this is a refusal, with its message
   */
  Plan planOrThrow();
}
