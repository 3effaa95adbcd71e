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
import java.util.stream.Stream;

/** A finding under construction, to which a rule adds its subjects and evidence. */
public final class Fault {
  private static final int MAX_QUOTES = 6;

  public final Level level;
  public final String text;
  public final String fix;
  private final Set<Subject> subjects = new LinkedHashSet<>();
  private final Set<String> quotes = new LinkedHashSet<>();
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

  public void quoting(String line) {
    quotes.add(SafeText.printable(line));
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
    int more = quotes.size() - MAX_QUOTES;
    return Stream.concat(
            quotes.stream().limit(MAX_QUOTES),
            more > 0 ? Stream.of("and " + more + " more") : Stream.empty())
        .toList();
  }
}
