package io.topoplan.audit.internal.rules;

import static java.util.Comparator.comparing;

import io.topoplan.audit.Level;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Collects what one rule finds. Faults with the same level, text and fix become one finding. */
public final class Verdict {
  private record Kind(Level level, String text, String fix) {}

  private final Level usualLevel;
  private final Map<Kind, Fault> faults = new LinkedHashMap<>();
  private boolean checked;
  private boolean doubted;

  public Verdict(Level usualLevel) {
    this.usualLevel = usualLevel;
  }

  /** Marks the rule as checked if the argument is true, and returns the argument. */
  public boolean checks(boolean hasEvidence) {
    checked |= hasEvidence;
    return hasEvidence;
  }

  /**
   * Keeps the rule from passing if the argument is true: something was seen that may be the fault,
   * and the evidence that would decide is missing.
   */
  public void doubts(boolean undecided) {
    doubted |= undecided;
  }

  public boolean isChecked() {
    return checked && !doubted;
  }

  /** Reports a fault whose fix is some advice and one line to paste. */
  public Fault fire(String text, String advice, String line) {
    return fire(text, Fix.of(advice, line));
  }

  /** Reports a fault at the rule's default level, with a fix from {@link Fix}. */
  public Fault fire(String text, String fix) {
    return fire(usualLevel, text, fix);
  }

  /** Reports a fault at another level than the rule's default. */
  public Fault fire(Level level, String text, String fix) {
    return faults.computeIfAbsent(
        new Kind(level, text, fix), unused -> new Fault(level, text, fix));
  }

  /** Returns the faults, the worst first. */
  public List<Fault> faults() {
    return faults.values().stream().sorted(comparing(fault -> fault.level)).toList();
  }
}
