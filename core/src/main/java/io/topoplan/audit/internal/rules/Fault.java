package io.topoplan.audit.internal.rules;

import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.internal.SafeText;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** A finding under construction, to which a rule adds its subjects and evidence. */
public final class Fault {
  private static final int MAX_QUOTES = 100;

  public final Level level;
  public final String text;
  public final String fix;
  private final Set<Subject> subjects = new LinkedHashSet<>();
  private final Set<String> quotes = new LinkedHashSet<>();
  private List<String> causes = List.of();
  private int quotesLeftOut;
  private boolean anyCertain;
  private boolean anyLikely;

  Fault(Level level, String text, String fix) {
    this.level = level;
    this.text = SafeText.printable(text);
    this.fix = fix;
  }

  public Fault of(Subject subject) {
    subjects.add(subject);
    return this;
  }

  public Fault of(Optional<Subject> subject) {
    subject.ifPresent(subjects::add);
    return this;
  }

  /** Adds a rank as a subject. The fault is only likely if its node or GPUs were assumed. */
  public Fault ofPlacement(ObservedRank rank) {
    return of(rank.subject()).likelyIf(rank.inferred());
  }

  public Fault of(Collection<Subject> all) {
    subjects.addAll(all);
    return this;
  }

  /** Adds a rank as a subject, and its quote as evidence. */
  public void shownBy(ObservedRank rank) {
    of(rank.subject()).quoting(rank.quote());
  }

  /** Says whether this occurrence rests on an inference. */
  public Fault likelyIf(boolean inferred) {
    anyLikely |= inferred;
    anyCertain |= !inferred;
    return this;
  }

  /** Names the rules whose faults would explain this one. Their verdicts then make its fix. */
  public Fault causedBy(List<String> rules) {
    causes = rules;
    return this;
  }

  public List<String> causes() {
    return causes;
  }

  public int quotesLeftOut() {
    return quotesLeftOut;
  }

  public void quoting(String line) {
    if (quotes.size() < MAX_QUOTES) {
      quotes.add(SafeText.printable(line));
    } else if (!quotes.contains(line)) {
      quotesLeftOut++;
    }
  }

  public void quoting(SourceLine line) {
    quoting(line.toString());
  }

  public void quoting(Collection<?> lines) {
    lines.forEach(line -> quoting(line.toString()));
  }

  /** Returns whether every occurrence rests on an inference. */
  public boolean isLikely() {
    return anyLikely && !anyCertain;
  }

  public String subject() {
    return SafeText.printable(Subject.list(subjects));
  }

  public List<String> evidence() {
    return List.copyOf(quotes);
  }
}
