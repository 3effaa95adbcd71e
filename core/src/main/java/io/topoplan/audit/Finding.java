package io.topoplan.audit;

import com.google.auto.value.AutoValue;
import io.topoplan.audit.internal.rules.Fault;
import java.util.List;

/** One fault, for all the ranks, jobs or hosts that have it. */
@AutoValue
public abstract class Finding {
  Finding() {}

  static Finding of(Rule rule, Fault fault, String fix) {
    return new AutoValue_Finding(
        rule.id(),
        fault.level,
        fault.isLikely(),
        fault.subject(),
        fault.text,
        fault.evidence(),
        fault.quotesLeftOut(),
        fix);
  }

  /** Returns the id of the rule that fired, such as {@code rank-cpu-starved}. */
  public abstract String rule();

  /** Returns how much it matters. */
  public abstract Level level();

  /** Returns whether it rests on an inference rather than on direct observation. */
  public abstract boolean likely();

  /** Returns what it concerns, such as {@code ranks 0-3}; empty for a whole job or node. */
  public abstract String subject();

  /** Returns what is wrong, as a sentence. */
  public abstract String text();

  /** Returns the lines that show it, up to a hundred. */
  public abstract List<String> evidence();

  /** Returns how many more there are. */
  public abstract int evidenceLeftOut();

  /** Returns lines to paste into a shell or a configuration file. Advice in them is a comment. */
  public abstract String fix();
}
