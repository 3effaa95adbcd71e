package io.topoplan.plan;

import com.google.auto.value.AutoValue;
import java.util.List;

/** Something that a plan had to give up. */
@AutoValue
public abstract class Compromise {

  Compromise() {}

  /** Returns a compromise with these values. */
  public static Compromise of(String rule, List<Integer> ranks, String text) {
    return new AutoValue_Compromise(rule, List.copyOf(ranks), text);
  }

  /** Returns the id of the audit rule that describes it, such as {@code rank-cpu-remote}. */
  public abstract String rule();

  /** Returns the ranks that it concerns. */
  public abstract List<Integer> ranks();

  /** Returns what happened, as a sentence. */
  public abstract String text();
}
