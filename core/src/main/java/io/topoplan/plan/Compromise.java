package io.topoplan.plan;

import java.util.List;

/**
 * Something that a plan had to give up.
 *
 * @param rule the id of the audit rule that describes it, such as {@code rank-cpu-remote}
 * @param ranks the ranks that it concerns
 * @param text what happened, as a sentence
 */
public record Compromise(String rule, List<Integer> ranks, String text) {
  /** Copies the ranks. */
  public Compromise {
    ranks = List.copyOf(ranks);
  }
}
