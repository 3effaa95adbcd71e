package io.topoplan.audit.internal.rules;

import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.internal.SafeText;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** One fault, to which its rule adds whom it concerns and what shows it. */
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

  public Fault of(Collection<Subject> all) {
    subjects.addAll(all);
    return this;
  }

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

  /** Returns whether every sighting of it rests on an inference. */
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
