package io.topoplan.json;

import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.json.internal.PlanCodec;
import io.topoplan.plan.Plan;

/** A plan as JSON, in the schema {@code topoplan/plan/1}. Nothing is lost either way. */
public final class PlanJson {
  private PlanJson() {}

  /** Returns the document. The same plan always gives the same text. */
  public static String write(Plan plan) {
    return PlanCodec.write(plan);
  }

  /**
   * Reads a document. Fields that this release does not know are ignored.
   *
   * @throws InputException if it is not a plan
   */
  public static Plan read(Source source) throws InputException {
    return PlanCodec.read(source);
  }
}
