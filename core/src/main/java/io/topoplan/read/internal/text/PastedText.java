package io.topoplan.read.internal.text;

import static java.util.Objects.requireNonNull;

import com.google.common.base.CharMatcher;
import io.topoplan.input.InputException;
import io.topoplan.input.internal.Text;
import io.topoplan.input.internal.TextLine;
import io.topoplan.internal.Limits;
import io.topoplan.internal.Plurals;
import io.topoplan.internal.SafeText;
import io.topoplan.model.Diagnostic;
import io.topoplan.read.internal.facts.Facts;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * A source's lines, prepared for the text readers, and the notices about lines they skipped. Tabs
 * and columns do not survive pasting, so white space is trimmed and collapsed to one blank.
 */
public final class PastedText {
  private static final int MAX_NOTICES = 10;
  private static final CharMatcher BLANK = CharMatcher.anyOf(" \t");

  private final String source;
  private final List<Line> lines;
  private final List<String> originals;
  private final boolean endsMidLine;

  /** By line, so that two readers do not both report one. */
  private final SortedMap<Integer, String> notices = new TreeMap<>();

  PastedText(String source, List<Line> lines, List<String> originals, boolean endsMidLine) {
    this.source = source;
    this.lines = lines;
    this.originals = originals;
    this.endsMidLine = endsMidLine;
  }

  public static PastedText of(Text text) throws InputException {
    PastedText pasted =
        new PastedText(text.source(), new ArrayList<>(), new ArrayList<>(), text.endsMidLine());
    for (TextLine each : text.lineList()) {
      String kept = each.text().length() > Limits.LINE_LENGTH ? "" : each.text();
      Line line = new Line(text.source(), each.number(), BLANK.trimAndCollapseFrom(kept, ' '));
      pasted.lines.add(line);
      pasted.originals.add(kept);
      if (kept.length() < each.text().length()) {
        pasted.notice(line, "skipped a line of more than " + Limits.LINE_LENGTH + " characters");
      }
    }
    return pasted;
  }

  List<Line> lines() {
    return lines;
  }

  /** Returns the line at this place in {@link #lines} with its tabs, which CSV needs. */
  String original(int index) {
    return originals.get(index);
  }

  /** Returns whether the text stops on this line with no line end, so that it may be cut short. */
  boolean stopsInside(Line line) {
    return endsMidLine && line.number() == lines.get(lines.size() - 1).number();
  }

  /** Tells the user of input that was not used. The message follows {@code file:line: }. */
  void notice(Line line, String message) {
    notices.putIfAbsent(line.number(), message);
  }

  /** Tells the user of a line inside a tool's output that does not belong to it. */
  void noticeStray(Line line, String output) {
    notice(line, "skipped " + SafeText.quote(line.text()) + ", which is no part of " + output);
  }

  /** Adds the notices to the first facts found. If nothing was found, throws the first notice. */
  void reportTo(List<Facts> found) throws InputException {
    if (notices.isEmpty()) {
      return;
    }
    if (found.isEmpty()) {
      throw new InputException(
          source, notices.firstKey(), requireNonNull(notices.get(notices.firstKey())));
    }
    Facts facts = found.get(0);
    notices.entrySet().stream()
        .limit(MAX_NOTICES)
        .map(notice -> source + ":" + notice.getKey() + ": " + notice.getValue() + ".")
        .forEach(notice -> facts.report(Diagnostic.Kind.SKIPPED, SafeText.printable(notice)));
    if (notices.size() > MAX_NOTICES) {
      String more = Plurals.count(notices.size() - MAX_NOTICES, "more line");
      facts.report(Diagnostic.Kind.SKIPPED, SafeText.printable(source + ": skipped " + more + "."));
    }
  }
}
